//! Reads a stretch of the log for its statements and its prepared transactions, and delivers nothing.

use std::ops::ControlFlow;
use std::sync::Arc;

use rowtide_model::Position;

use super::Log;
use crate::Error;
use crate::selection::Selection;
use crate::server::Server;
use crate::state::{Mark, State};
use crate::stream::{Assembly, Outcome, Routes};

/// Calls `visit` at each point between transactions from `start` on, until it breaks.
pub(crate) async fn scan(
    server: &Arc<Server>,
    start: &Position,
    assembly: &mut Assembly,
    mut visit: impl FnMut(Outcome, &Assembly, &Mark) -> ControlFlow<()>,
) -> Result<(), Error> {
    // With no tables, only the rows of XA transactions are kept.
    let (mut routes, mut state) = (Routes::new(Selection::default(), server.names, server.json), State::default());
    let mut log = Log::open_unmarked(server, server.session().await?, start.clone()).await?;
    state.advance(&log.reader);
    if visit(Outcome::Between, assembly, &state.progress.mark).is_break() {
        return Ok(());
    }
    loop {
        for event in log.next().await?.iter() {
            let offset = log.reader.position().offset;
            let event = log.reader.read(event).map_err(|cause| Error::log(log.reader.position(), cause))?;
            let outcome = assembly.accept(event, offset, &mut routes, &state)?;
            if outcome != Outcome::Open
                && state.advance(&log.reader)
                && visit(outcome, assembly, &state.progress.mark).is_break()
            {
                return Ok(());
            }
        }
    }
}

/// Reads again the XA transactions that were prepared at the checkpoint. One whose part of the log is gone stays
/// unknown, which makes its commit a gap.
pub(super) async fn recover_prepared(server: &Arc<Server>, state: &State) -> Result<Assembly, Error> {
    let mut assembly = Assembly::new(server.names, server.dialect);
    for start in &state.progress.prepared {
        let mut session = server.session().await?;
        let is_there = session.has_position(start).await?;
        server.give_back(session);
        if is_there {
            let is_past = |_, _: &Assembly, mark: &Mark| {
                if mark.position > *start { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            scan(server, start, &mut assembly, is_past).await?;
        }
    }
    Ok(assembly)
}
