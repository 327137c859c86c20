//! Reads a stretch of the log for its statements and its prepared transactions, and delivers nothing.

use std::ops::ControlFlow;

use rowtide_decode::LogReader;
use rowtide_model::Position;

use super::source;
use crate::Error;
use crate::selection::Selection;
use crate::server::Server;
use crate::state::State;
use crate::stream::{Assembly, Outcome, Routes};

/// Calls `visit` at each point between transactions from `start` on, until it breaks.
pub(crate) async fn scan(
    server: &Server,
    start: &Position,
    assembly: &mut Assembly,
    mut visit: impl FnMut(Outcome, &Assembly, &Position) -> ControlFlow<()>,
) -> Result<(), Error> {
    // With no tables, only the rows of XA transactions are kept.
    let (mut routes, mut state) = (Routes::new(Selection::default(), server.names, server.json), State::default());
    state.advance(start);
    let (log, _source) = source::start(server.session().await?, &state.progress).await?;
    let mut reader = LogReader::new(start.clone());
    loop {
        for event in source::next(&log).await?.iter() {
            state.advance(reader.position());
            let event = reader.read(event).map_err(|cause| Error::log(&state.progress.position, cause))?;
            let outcome = assembly.accept(event, state.progress.position.offset, &mut routes, &state)?;
            if outcome != Outcome::Open && visit(outcome, assembly, reader.position()).is_break() {
                return Ok(());
            }
        }
    }
}

/// Reads again the XA transactions that were prepared at the checkpoint. One whose part of the log is gone stays
/// unknown, which makes its commit a gap.
pub(super) async fn recover_prepared(server: &Server, state: &State) -> Result<Assembly, Error> {
    let mut assembly = Assembly::new(server.names, server.dialect);
    for start in &state.progress.prepared {
        let mut session = server.session().await?;
        let is_there = session.has_position(start).await?;
        server.give_back(session);
        if is_there {
            let is_past = |_, _: &Assembly, position: &Position| {
                if position > start { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            scan(server, start, &mut assembly, is_past).await?;
        }
    }
    Ok(assembly)
}
