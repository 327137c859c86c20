//! Applies a committed transaction's statements: to the catalog, and as events where a sink can follow them.

use std::sync::Arc;

use rowtide_model::{BatchBuilder, ColumnSource, Event, Origin, SchemaChange, Table, TableName};

use super::reactions::parent_columns;
use super::transaction::{Ddl, DdlKind, Gap, Transaction};
use crate::selection::Selection;
use crate::state::{Phase, Schema, State, action_parents};

/// Makes stale each table of which the transaction's events do not tell the whole story.
pub(crate) fn apply_gaps(transaction: &Transaction, selection: &Selection, state: &mut State) {
    for (gap, reason) in &transaction.gaps {
        match gap {
            Gap::Table(name) => invalidate(name, reason, selection, state),
            Gap::Database(_) | Gap::Everything => state.catalog.invalidate_where(|name| gap.covers(name), reason),
        }
    }
}

/// Makes stale each table that the transaction's statements change, also where that could be followed.
pub(crate) fn invalidate_changed(transaction: &Transaction, reason: &str, selection: &Selection, state: &mut State) {
    apply_gaps(transaction, selection, state);
    transaction.ddl.iter().for_each(|statement| invalidate(&statement.table, reason, selection, state));
}

/// Invalidates a table, which may be new.
pub(super) fn invalidate(name: &TableName, reason: &str, selection: &Selection, state: &mut State) {
    if selection.tables.matches(name) {
        state.discover(name);
    }
    state.catalog.invalidate(name, reason);
}

/// Follows a statement on one table, or else invalidates that.
pub(crate) fn follow(ddl: &Ddl, origin: &Origin, selection: &Selection, state: &mut State, batch: &mut BatchBuilder) {
    let known = state.catalog.known(&ddl.table).cloned();
    let outcome = match (known, state.catalog.phase(&ddl.table), ddl.kind) {
        // It said IF NOT EXISTS.
        (Some(_), _, DdlKind::Create) => Ok(()),
        (None, ..) | (_, Some(Phase::Copying(_)), _) => Err("a DDL statement changed it".to_owned()),
        (Some(schema), Some(Phase::Live(_)), DdlKind::Truncate) => {
            batch.push(Event::CopyStart { table: &schema.table, replaces: true, origin });
            batch.push(Event::CopyEnd(&schema.table));
            Ok(())
        }
        (Some(_), _, DdlKind::Truncate) => Ok(()),
        (Some(schema), _, DdlKind::Alter) => alter(ddl, &schema, selection, state).map(|change| {
            change.into_iter().for_each(|mut change| {
                change.origin = origin.clone();
                batch.push(Event::SchemaChange(&Arc::new(change)));
            });
        }),
    };
    if let Err(reason) = outcome {
        invalidate(&ddl.table, &reason, selection, state);
    }
}

/// Gives the table its new schema, and returns the change if the sinks must hear of it.
fn alter(ddl: &Ddl, old: &Schema, selection: &Selection, state: &mut State) -> Result<Option<SchemaChange>, String> {
    let name = &ddl.table;
    let change = rowtide_ddl::alter(&ddl.sql, &ddl.session(), &old.table).map_err(|reason| reason.to_string())?;
    let after = (*change.after).clone();
    check_foreign_keys(old, &change, state)?;
    if !matches!(state.catalog.phase(name), Some(Phase::Live(_))) {
        state.catalog.watch(name, Some(Schema::watched(after, old.has_views)));
        return Ok(None);
    }

    selection.columns.check(&after).map_err(|_| "a DDL statement changed the columns that are chosen")?;
    let new = Schema::new(after, old.has_views, old.keyless, selection.columns.omitted(&change.after));
    let keeps_choice = |(column, source): (usize, ColumnSource<'_>)| match source {
        ColumnSource::Kept(was) => old.omitted.contains(&was) == new.omitted.contains(&column),
        ColumnSource::Added(_) => true,
    };
    if !change.sources().enumerate().all(keeps_choice) {
        return Err("a DDL statement renamed a column into or out of those that are chosen".into());
    }
    let keeps_rows = has_same_rows(&change);
    if keeps_rows && new.table == old.table {
        return Ok(None);
    }
    if !keeps_rows && !selection.follows.schema_changes {
        return Err("a DDL statement changed its columns, and the sink does not follow schema changes".into());
    }
    if !keeps_rows && state.may_repeat() {
        return Err("a DDL statement changed its columns, which the sink may have heard of before a crash".into());
    }
    state.catalog.set(name, Some(Phase::Live(new.clone())));
    Ok(selection
        .follows
        .schema_changes
        .then(|| SchemaChange::new(old.table.clone(), new.table.clone(), change.sources())))
}

/// Whether a row is the same before and after, as when only indexes or defaults change.
fn has_same_rows(change: &SchemaChange) -> bool {
    let shape =
        |table: &Table| table.columns.iter().map(|column| (column.name.clone(), column.ty.clone())).collect::<Vec<_>>();
    shape(&change.before) == shape(&change.after)
        && change.sources().enumerate().all(|(column, source)| source == ColumnSource::Kept(column))
}

/// Fails if the catalog would no longer know all that the actions to and from this table need.
fn check_foreign_keys(old: &Schema, change: &SchemaChange, state: &State) -> Result<(), &'static str> {
    let (catalog, before, after) = (&state.catalog, &change.before, &change.after);
    let is_followed = |parent| catalog.known(parent).is_some() || action_parents(before).any(|known| known == parent);
    // Other engines accept a foreign key, and ignore it.
    if !action_parents(after).all(is_followed) || (!old.has_views && after.foreign_keys != before.foreign_keys) {
        return Err("a DDL statement gave it a foreign key to a table that is not followed");
    }
    let sources: Vec<_> = change.sources().collect();
    let children =
        catalog.children(&before.name).filter(|&child| *child != before.name).filter_map(|child| catalog.known(child));
    let mut keys = children
        .flat_map(|child| &child.table.foreign_keys)
        .filter(|key| key.parent == before.name && key.has_action());
    let still_refers = |key| {
        let now = parent_columns(after, key)
            .map(|columns| columns.into_iter().map(|column| sources[column]).collect::<Vec<_>>());
        now == parent_columns(before, key).map(|columns| columns.into_iter().map(ColumnSource::Kept).collect())
    };
    if keys.all(still_refers) {
        Ok(())
    } else {
        Err("a DDL statement renamed a column that foreign key actions depend on")
    }
}
