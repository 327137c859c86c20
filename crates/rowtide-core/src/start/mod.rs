//! The first state of a sink that starts without a copy.
//!
//! The server shows only its present schemas. They hold at an earlier position for each table that no DDL has
//! changed since, which a survey of the log in between tells.

mod gtids;

use std::ops::ControlFlow;

use rowtide_model::{Position, TableName};

use self::gtids::GtidSet;
use crate::actors::scan::scan;
use crate::server::{Server, describe, list_tables};
use crate::state::{Phase, State};
use crate::stream::{Assembly, Outcome, ddl};
use crate::{Error, Start};

/// The state at `start`, whose tables the sink has yet to hear of.
pub(crate) async fn without_copy(server: &Server, start: &Start) -> Result<State, Error> {
    let mut session = server.session().await?;
    let (position, passed) = match start {
        Start::Copy | Start::Now => (session.log_end().await?, GtidSet::default()),
        Start::Position(position) if session.has_position(position).await? => (position.clone(), GtidSet::default()),
        Start::Position(position) => {
            let cause = format!("the source's log does not have the start position {position}");
            return Err(Error::setup(cause, "choose one from SHOW BINARY LOGS, or start with a copy"));
        }
        Start::AfterGtids(set) => gtids::find_file(&mut session, set).await?,
    };
    let mut state = State::default();
    state.start_over(&server.uuid, position);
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
        Error::Log { cause, .. } | Error::Source { message: cause, .. } => {
            let fix = "choose the end of a transaction, as SHOW BINLOG EVENTS gives it, or start with a copy";
            Error::setup(format!("the log cannot be read from the start position: {cause}"), fix)
        }
        error => error,
    })?;

    state.progress.unannounced_from = Some(TableName::new("", ""));
    Ok(state)
}

/// Moves the state past the leading transactions that are in `passed`, and makes stale each table that a statement
/// changes from there to `end`.
async fn survey(server: &Server, state: &mut State, passed: &GtidSet, end: &Position) -> Result<(), Error> {
    let (start, mut has_started) = (state.progress.position.clone(), passed.is_empty());
    let visit = |outcome, assembly: &Assembly, position: &Position| {
        let transaction = &assembly.transaction;
        has_started |= transaction.origin.gtid.as_ref().is_some_and(|gtid| !passed.contains(gtid));
        if !has_started {
            state.advance(position);
            state.progress.prepared = assembly.prepared();
        } else if outcome == Outcome::Committed {
            ddl::apply_gaps(transaction, &server.selection, state);
            if let Some(statement) = &transaction.ddl {
                ddl::invalidate(
                    &statement.table,
                    "a DDL statement changed it after the start",
                    &server.selection,
                    state,
                );
            }
        }
        if position < end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    scan(server, &start, &mut Assembly::new(server.names, server.dialect), visit).await
}
