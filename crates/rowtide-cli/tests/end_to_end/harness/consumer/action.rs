//! Applies the `message` of an `m` line, as `docs/stdout.md` says.

use std::collections::HashMap;

use serde_json::Value;

use super::{Held, JsonRow};

/// Applies `step` to the rows of `table` that have the `selected` values, and then the steps that follow.
pub fn apply(
    tables: &mut HashMap<String, Held>,
    table: &str,
    step: &Value,
    selected: &JsonRow,
    set: Option<&JsonRow>,
    steps: &Value,
) {
    let held = tables.entry(table.into()).or_default();
    let changed =
        |before: JsonRow| (set.map(|set| JsonRow::from_iter(before.clone().into_iter().chain(set.clone()))), before);
    let rows: Vec<_> = held.take_where(selected).into_iter().map(changed).collect();
    rows.iter().filter_map(|(after, _)| after.clone()).for_each(|after| assert!(held.add(after)));

    for ((after, before), next) in
        rows.iter().flat_map(|row| step["then"].as_array().unwrap().iter().map(move |next| (row, next)))
    {
        let step = &steps[next["step"].as_u64().unwrap() as usize];
        let names = |list: &Value| {
            Vec::from_iter(list.as_array().unwrap().iter().map(|name| name.as_str().unwrap().to_owned()))
        };
        let values = |row: &JsonRow| {
            JsonRow::from_iter(
                names(&step["columns"]).into_iter().zip(names(&next["from"]).iter().map(|name| row[name].clone())),
            )
        };
        let (old, new) = (values(before), after.as_ref().map(values));
        if new.as_ref() != Some(&old) {
            let set = match step["action"].as_str().unwrap() {
                "delete" => None,
                "set_null" => Some(old.keys().map(|name| (name.clone(), "null".into())).collect()),
                _ => new,
            };
            apply(tables, step["table"].as_str().unwrap(), step, &old, set.as_ref(), steps);
        }
    }
}
