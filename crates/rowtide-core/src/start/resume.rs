//! Fits a checkpoint to the server and the patterns as they are now, and opens the log there.

use std::sync::Arc;

use rowtide_model::BatchBuilder;

use super::failover;
use crate::actors::Log;
use crate::server::{Server, list_tables, wait_until_listed};
use crate::state::{Mark, Phase, State};
use crate::{Checkpoint, Error, OnGap};

pub(crate) struct Resumed {
    pub(crate) state: State,
    pub(crate) log: Log,
    /// The events that the new patterns give.
    pub(crate) batch: BatchBuilder,
    /// Whether the log goes on anywhere but at the checkpoint's position.
    pub(crate) has_moved: bool,
}

pub(crate) async fn resume(server: &Arc<Server>, checkpoint: Option<&Checkpoint>) -> Result<Resumed, Error> {
    let restored = checkpoint.map(State::restore).transpose();
    let mut state = restored.map_err(|cause| Error::Checkpoint { place: "a sink".into(), cause })?.unwrap_or_default();
    let is_sink_ahead = checkpoint.is_some_and(Checkpoint::is_sink_ahead);
    let is_same_server = state.progress.server == server.uuid;
    let continued = match state.has_started() {
        true => go_on(server, &mut state, is_sink_ahead).await.map(Some),
        false => Ok(None),
    };
    let (log, has_moved) = match continued {
        Ok(Some(log)) => (log, !is_same_server),
        Ok(None) => (start_over(server, &mut state).await?, true),
        Err(lost @ Error::LogLost(_)) => {
            let is_live = |name: &_| matches!(state.catalog.phase(name), Some(Phase::Live(_)));
            let mut live = state.catalog.names().into_iter().filter(is_live);
            // The checkpoint stays, since the right server or its log may come back.
            if server.selection.on_gap == OnGap::Stop
                && let Some(table) = live.find(|name| server.selection.tables.matches(name))
            {
                return Err(Error::Gap { table, reason: lost.to_string() });
            }
            tracing::warn!("{lost}");
            (start_over(server, &mut state).await?, true)
        }
        Err(error) => return Err(error),
    };

    let mut session = server.session().await?;
    if is_sink_ahead {
        state.expect_repeats(session.log_end().await?);
    }
    let mut batch = BatchBuilder::default();
    state.select(&server.selection, &list_tables(&mut session, server.names).await?, &mut batch);
    server.give_back(session);
    // No copy is under way that these could end.
    state.catalog.take_invalidated();
    Ok(Resumed { state, log, batch, has_moved })
}

/// Opens the log where it continues the state, or fails with [`Error::LogLost`].
async fn go_on(server: &Arc<Server>, state: &mut State, is_sink_ahead: bool) -> Result<Log, Error> {
    if state.progress.server != server.uuid {
        if is_sink_ahead || state.may_repeat() {
            let cause = "it is from another server, and before a crash the sink may have been sent what this one lacks";
            return Err(Error::LogLost(cause.into()));
        }
        failover::relocate(server, state).await?;
    }
    let (mark, mut session) = (&state.progress.mark, server.session().await?);
    if !session.has_position(&mark.position).await? {
        return Err(Error::LogLost(format!("{} was purged or reset", mark.position)));
    }
    // Positions are ordered by their files' numbers, which begin anew under another name.
    let stem = |file: &str| file.rsplit_once('.').map(|(stem, _)| stem.to_owned());
    if stem(&session.log_end().await?.file) != stem(&mark.position.file) {
        return Err(Error::LogLost("the log's files have another name now".into()));
    }
    Log::open(server, session, mark).await
}

/// Opens the log at its end, with every table stale.
async fn start_over(server: &Arc<Server>, state: &mut State) -> Result<Log, Error> {
    let mut session = server.session().await?;
    let end = session.log_end().await?;
    wait_until_listed(server, &mut session).await?;
    // It may hold some transactions past the end too. They change only stale tables, so none of them is missed.
    let history = server.history(&mut session).await?;
    let log = Log::open_unmarked(server, session, end).await?;
    state.start_over(&server.uuid, Mark::of(&log.reader), history);
    Ok(log)
}
