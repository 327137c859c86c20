//! What a table's description leads to: its copy, the end of the table, or what the sink wants done about a gap.

use std::sync::Arc;

use rowtide_model::{BatchBuilder, Event, Origin, TableName};

use crate::server::Description;
use crate::state::{Phase, Stale, State};
use crate::{Error, OnGap};

/// Forgets a table that the source does not have.
pub(super) fn drop_table(name: &TableName, state: &mut State, events: &mut BatchBuilder) {
    if state.catalog.phase(name).is_some_and(|phase| phase.as_stale().held) {
        tracing::info!("{name} no longer exists");
        events.push(Event::Dropped(name, &Origin::now_at(&state.progress.mark.position)));
    }
    state.catalog.set(name, None);
}

/// Gives the table its described schema. Returns whether its copy has started.
pub(super) fn adopt(
    description: &mut Description,
    on_gap: OnGap,
    state: &mut State,
    events: &mut BatchBuilder,
) -> Result<bool, Error> {
    let misfit = state.catalog.take_misfit(&description.schema.table);
    if misfit.is_some() {
        // The schema is as it was, so the log may have columns that the catalog never shows.
        Arc::make_mut(&mut Arc::make_mut(&mut description.schema).table).hidden.unexplained = true;
    }
    let (schema, table) = (&description.schema, &description.schema.table);
    let (name, origin) = (&table.name, &Origin::now_at(&state.progress.mark.position));
    if misfit.is_some_and(|hidden| hidden.unexplained) {
        let cause = "its rows do not have the columns that information_schema shows";
        return Err(Error::table(name, cause, format!("leave it out with the pattern !{name}")));
    }
    let Stale { held, gap, .. } = state.catalog.phase(name).map(Phase::as_stale).unwrap_or_default();
    let copies = match (&gap, on_gap) {
        (Some(reason), OnGap::Stop) => {
            return Err(Error::Gap { table: name.clone(), reason: reason.clone() });
        }
        (Some(reason), OnGap::Notify) => {
            events.push(Event::Gap { table, reason, origin });
            false
        }
        _ => {
            tracing::info!("copying {name}{}", gap.map(|reason| format!(" again, since {reason}")).unwrap_or_default());
            events.push(Event::CopyStart { table, replaces: held, origin });
            true
        }
    };
    state.know(description, if copies { Phase::Copying(schema.clone()) } else { Phase::Live(schema.clone()) });
    Ok(copies)
}
