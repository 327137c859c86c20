//! Puts the actions that a row event sets off among its changes.

use std::sync::Arc;

use rowtide_model::{Action, BatchBuilder, Effect, Event, Op, Origin, Row, TableName, Value};

use super::reactions::Reaction;
use crate::state::State;

/// A row event of a parent table, decoded.
pub(super) struct ParentRows<'a> {
    pub(super) table: &'a TableName,
    pub(super) op: Op,
    pub(super) rows: &'a BatchBuilder,
    /// Whether the sinks get its changes.
    pub(super) is_captured: bool,
    pub(super) sinks_follow: bool,
}

/// Adds the changes and their actions to `batch`, and invalidates each table that no action serves.
pub(super) fn apply(parent: &ParentRows<'_>, reactions: &[Reaction], state: &mut State, batch: &mut BatchBuilder) {
    let mut open: Vec<_> =
        reactions.iter().filter(|reaction| reaction.on == parent.op).map(|reaction| (reaction, None)).collect();
    // Deletes go together, unless one can change the rows of those after it.
    let comes_back = |(reaction, _): &(&Reaction, _)| {
        reaction.steps.iter().flat_map(|steps| steps.iter()).any(|step| step.table.name == *parent.table)
    };
    let goes_by_row = parent.op == Op::Update || open.iter().any(comes_back);

    let mut moved_from = None;
    for change in parent.rows.changes() {
        if parent.is_captured {
            batch.push(Event::Change(change));
        }
        // An update of the key has become a delete and a create.
        if parent.op == Op::Update && change.op == Op::Delete {
            moved_from = change.before;
            continue;
        }
        let Some(before) = change.before.or(moved_from.take()) else { continue };
        open.retain_mut(|(reaction, action)| {
            match note(reaction, action, (before, change.after), change.origin, parent, state) {
                Ok(()) => true,
                Err(why) => {
                    let reason = format!(
                        "a change to {} set off a foreign key action, whose rows the log omits, and {why}",
                        parent.table
                    );
                    state.catalog.invalidate(&reaction.child, &reason);
                    false
                }
            }
        });
        if goes_by_row {
            emit(&mut open, batch);
        }
    }
    emit(&mut open, batch);
}

/// Adds the row to the reaction's action, if it sets that off.
fn note(
    reaction: &Reaction,
    action: &mut Option<Action>,
    (before, after): (Row<'_>, Option<Row<'_>>),
    origin: &Origin,
    parent: &ParentRows<'_>,
    state: &State,
) -> Result<(), &'static str> {
    let values = |row| reaction.columns.iter().map(move |&column| Row::value(row, column));
    if after.is_some_and(|after| values(before).eq(values(after))) {
        return Ok(());
    }
    let steps = reaction.steps.clone()?;
    if !parent.sinks_follow {
        return Err("the sink does not follow such actions");
    }
    // Applied twice, it can hit rows that got the old values in between. Only a row's own change would mend that.
    if state.may_repeat() && steps.iter().any(|step| step.effect == Effect::Set || !step.then.is_empty()) {
        return Err("the sink may have applied it before a crash");
    }
    if values(before).all(|value| value != Value::Null) {
        action
            .get_or_insert_with(|| Action::new(steps, origin.clone()))
            .push(values(before), after.into_iter().flat_map(values));
    }
    Ok(())
}

fn emit(open: &mut [(&Reaction, Option<Action>)], batch: &mut BatchBuilder) {
    for action in open.iter_mut().filter_map(|(_, action)| action.take()) {
        batch.push(Event::Action(&Arc::new(action)));
    }
}
