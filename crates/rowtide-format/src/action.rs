//! The `message` of an `m` line: a foreign key action.

use std::iter::repeat;

use rowtide_model::{Effect, Match, Step, Value};

use crate::json::Json;
use crate::value;

pub(crate) fn write(steps: &[Step], found: &Match<'_>, out: &mut Vec<u8>) {
    let first = &steps[0];
    write_values(first, found.old.iter().copied(), effect(first, out.raw("{")).raw(",\"where\":"));
    match first.effect {
        Effect::Delete => _ = out.raw(",\"set\":null"),
        Effect::SetNull => write_values(first, repeat(Value::Null), out.raw(",\"set\":")),
        Effect::Set => write_values(first, found.new.iter().copied(), out.raw(",\"set\":")),
    }
    write_then(first, out);
    let later_steps = if first.then.is_empty() { &[] } else { steps };
    out.raw(",\"steps\":").list(later_steps, |out, step| {
        out.raw("{\"db\":").string(&step.table.name.database).raw(",\"table\":").string(&step.table.name.table);
        write_names(step, &step.columns, effect(step, out.raw(",")).raw(",\"columns\":"));
        write_then(step, out);
        out.raw("}");
    });
    out.raw("}");
}

fn effect<'a>(step: &Step, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    out.raw("\"action\":").string(match step.effect {
        Effect::Delete => "delete",
        Effect::SetNull => "set_null",
        Effect::Set => "set",
    })
}

fn write_values<'a>(step: &Step, values: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
    for (number, (&index, value)) in step.columns.iter().zip(values).enumerate() {
        let column = &step.table.columns[index];
        out.raw(if number == 0 { "{" } else { "," }).string(&column.name).raw(":");
        value::write(value, &column.ty, step.table.key.contains(&index), out);
    }
    out.raw("}");
}

fn write_then(step: &Step, out: &mut Vec<u8>) {
    out.raw(",\"then\":").list(&step.then, |out, next| {
        write_names(step, &next.columns, out.raw("{\"step\":").integer(next.step).raw(",\"from\":"));
        out.raw("}");
    });
}

fn write_names(step: &Step, columns: &[usize], out: &mut Vec<u8>) {
    out.list(columns, |out, &column| _ = out.string(&step.table.columns[column].name));
}
