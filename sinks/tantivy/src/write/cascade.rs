//! Carries out a foreign key action, one level after another.

use std::path::Path;
use std::sync::Arc;

use rowtide_core::{Action, Effect, Row, Step, Table, Value};
use serde::{Deserialize, Serialize};

use super::records::{Backlog, Cell};
use crate::error::Result;

/// What one match of a step does to its table's rows.
#[derive(Serialize, Deserialize)]
pub struct Sweep<'a> {
    pub columns: Vec<usize>,
    /// The values in `columns` that select rows.
    #[serde(borrow)]
    pub old: Vec<Cell<'a>>,
    /// The values that those rows get, or `None` if they are deleted.
    pub new: Option<Vec<Cell<'a>>>,
}

/// Is told of each row that a sweep reaches, as it was and, unless it is deleted, as it is.
pub type OnRow<'a> = &'a mut dyn FnMut(Row<'_>, Option<Row<'_>>) -> Result<()>;

impl<'a> Sweep<'a> {
    fn new(step: &Step, old: Vec<Value<'a>>, new: Vec<Value<'a>>) -> Self {
        let cells = |values: Vec<_>| values.into_iter().map(Cell).collect();
        let new = match step.effect {
            Effect::Delete => None,
            Effect::SetNull => Some(cells(vec![Value::Null; old.len()])),
            Effect::Set => Some(cells(new)),
        };
        Self { columns: step.columns.clone(), old: cells(old), new }
    }

    /// The values that a selected row gets, unless it is deleted.
    pub fn values_after<'b>(&'b self, row: Row<'b>) -> Option<Vec<Value<'b>>> {
        let (new, mut values) = (self.new.as_ref()?, Vec::from_iter(row.values()));
        self.columns.iter().zip(new).for_each(|(&column, cell)| values[column] = cell.0);
        Some(values)
    }
}

/// Calls `apply` for each sweep that follows from `action`. Those of the next level wait in `folder`.
pub fn run(
    action: &Action,
    folder: &Path,
    mut apply: impl FnMut(&Arc<Table>, Sweep<'_>, OnRow<'_>) -> Result<()>,
) -> Result<()> {
    let push = |level: &mut Backlog, step: usize, old: Vec<Value<'_>>, new: Vec<Value<'_>>| -> Result<()> {
        level.push(&postcard::to_vec(&(step, Sweep::new(&action.steps[step], old, new)))?)
    };
    let mut level = Backlog::new(folder);
    action.matches().try_for_each(|found| push(&mut level, 0, found.old, found.new))?;
    while !level.is_empty() {
        std::mem::replace(&mut level, Backlog::new(folder)).drain(|record| {
            let (step, sweep): (usize, Sweep<'_>) = postcard::from_bytes(record)?;
            let step = &action.steps[step];
            apply(&step.table, sweep, &mut |before, after| {
                for next in &step.then {
                    let old = values_in(before, &next.columns);
                    let new = after.map_or(Vec::new(), |after| values_in(after, &next.columns));
                    if old != new && !old.contains(&Value::Null) {
                        push(&mut level, next.step, old, new)?;
                    }
                }
                Ok(())
            })
        })?;
    }
    Ok(())
}

fn values_in<'a>(row: Row<'a>, columns: &[usize]) -> Vec<Value<'a>> {
    columns.iter().map(|&column| row.value(column)).collect()
}
