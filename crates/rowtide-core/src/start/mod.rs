//! The first state of a sink that starts without a copy.
//!
//! The server shows only its present schemas. They hold at an earlier position for each table that no DDL has
//! changed since, which a survey of the log in between tells.

mod gtids;

use std::sync::Arc;

use rowtide_decode::LogReader;
use rowtide_model::{Position, TableName};

use self::gtids::GtidSet;
use crate::actors::source;
use crate::selection::TableFilter;
use crate::server::{Server, Session, describe, list_tables};
use crate::state::{Phase, State};
use crate::stream::{Assembly, Outcome, Routes};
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
            && let Some(schema) = describe(server, &mut session, &name, false).await?
        {
            state.catalog.set(&name, Some(Phase::Live(Arc::new(schema))));
        }
    }
    let described_at = session.log_end().await?;
    survey(server, session, &mut state, &passed, &described_at).await.map_err(|error| match error {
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
async fn survey(
    server: &Server,
    session: Session,
    state: &mut State,
    passed: &GtidSet,
    end: &Position,
) -> Result<(), Error> {
    let (log, _source) = source::start(session, &state.progress).await?;
    let mut reader = LogReader::new(state.progress.position.clone());
    let mut assembly = Assembly::new(server.names);
    // With no tables, no rows are kept.
    let (mut routes, mut scout) = (Routes::new(TableFilter::default(), server.names), State::default());
    let mut has_started = passed.is_empty();
    while reader.position() < end {
        for event in source::next(&log).await?.iter() {
            scout.advance(reader.position());
            let event = reader.read(event).map_err(|cause| Error::log(&scout.progress.position, cause))?;
            let outcome = assembly.accept(event, scout.progress.position.offset, &mut routes, &scout)?;
            let transaction = &assembly.transaction;
            has_started |= transaction.origin.gtid.as_ref().is_some_and(|gtid| !passed.contains(gtid));
            match outcome {
                Outcome::Committed if has_started => routes.apply_gaps(transaction, state),
                Outcome::Committed | Outcome::Between if !has_started => state.advance(reader.position()),
                _ => {}
            }
        }
    }
    Ok(())
}
