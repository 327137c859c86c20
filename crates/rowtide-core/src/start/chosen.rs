//! The first state of a sink that starts without a copy.
//!
//! The server shows only its present schemas. They hold at an earlier position for each table that no DDL has
//! changed since, which a survey of the log in between tells.

use std::ops::ControlFlow;
use std::sync::Arc;

use rowtide_model::{Position, TableName};

use super::gtids;
use crate::actors::scan::scan;
use crate::server::{Server, describe, list_tables, wait_until_listed};
use crate::state::{GtidSet, Mark, Phase, State};
use crate::stream::{Assembly, Outcome, ddl};
use crate::{Error, Start};

/// The state at `start`, whose tables the sink has yet to hear of.
pub(crate) async fn without_copy(server: &Arc<Server>, start: &Start) -> Result<State, Error> {
    let mut session = server.session().await?;
    let (position, passed) = match start {
        Start::Copy | Start::Now => (session.log_end().await?, GtidSet::default()),
        Start::Position(position) if session.has_position(position).await? => (position.clone(), GtidSet::default()),
        Start::Position(position) => {
            let cause = format!("the source's log does not have the start position {position}");
            return Err(Error::setup(cause, "choose one from SHOW BINARY LOGS, or start with a copy"));
        }
        Start::AfterGtids(set) => gtids::find_file(server, &mut session, set).await?,
    };
    wait_until_listed(server, &mut session).await?;
    let mut state = State::default();
    state.start_over(&server.uuid, Mark::at(position), server.history(&mut session).await?);
    for name in list_tables(&mut session, server.names).await? {
        if server.selection.tables.matches(&name)
            && let Some(description) = describe(server, &mut session, &name, false).await?
        {
            state.know(&description, Phase::Live(description.schema.clone()));
        }
    }
    let described_at = session.log_end().await?;
    server.give_back(session);
    survey(server, &mut state, &passed, &described_at).await.map_err(|error| match error {
        Error::Log { cause, .. } | Error::LogLost(cause) | Error::Source { message: cause, .. } => {
            let fix = "choose the end of a transaction, as SHOW BINLOG EVENTS gives it, or start with a copy";
            Error::setup(format!("the log cannot be read from the start position: {cause}"), fix)
        }
        error => error,
    })?;

    state.progress.unannounced_from = Some(TableName::new("", ""));
    Ok(state)
}

/// Moves the state past the leading transactions that are in `passed`. The later ones, up to `end`, leave its
/// history, and make stale each table that their statements change.
async fn survey(server: &Arc<Server>, state: &mut State, passed: &GtidSet, end: &Position) -> Result<(), Error> {
    let (start, mut has_started) = (state.progress.mark.position.clone(), false);
    let visit = |outcome, assembly: &Assembly, mark: &Mark| {
        let (transaction, gtid) = (&assembly.transaction, assembly.transaction.origin.gtid.as_ref());
        if outcome != Outcome::Between {
            has_started |= !gtid.is_some_and(|gtid| passed.contains(&gtid.source, gtid.number));
        }
        if !has_started {
            (state.progress.mark, state.progress.prepared) = (mark.clone(), assembly.prepared());
        } else if outcome != Outcome::Between {
            gtid.into_iter().for_each(|gtid| state.progress.history.gtids.remove(gtid));
            let reason = "a DDL statement changed it after the start";
            ddl::invalidate_changed(transaction, reason, &server.selection, state);
        }
        if mark.position < *end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    scan(server, &start, &mut Assembly::new(server.names, server.dialect), visit).await
}
