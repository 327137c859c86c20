//! The assembler actor: turns the log and the copy's chunks into one ordered stream of batches.

use std::sync::Arc;

use rowtide_decode::{LogEvent, LogReader};
use rowtide_model::{BatchBuilder, Event, Origin};
use rowtide_mysql::Packets;
use tokio_util::sync::CancellationToken;

use super::outlet::Outlet;
use super::queue::Receiver;
use super::runtime::Runtime;
use super::source::{self, Events};
use crate::Error;
use crate::copy::Copier;
use crate::server::Server;
use crate::state::State;
use crate::stream::{Assembly, Outcome, Routes};

/// A batch is sent at the first transaction end past this size, or earlier when the log has no more.
const BATCH_BYTES: usize = 256 << 10;
/// Past this size it is sent even inside a transaction.
const MOST_BATCH_BYTES: usize = 1 << 20;

pub(super) struct Assembler<'a> {
    reader: LogReader,
    assembly: Assembly,
    routes: Routes,
    copier: Copier,
    state: State,
    batch: BatchBuilder,
    /// Whether the state or the batch has changed since the last batch was sent.
    has_news: bool,
    outlet: &'a mut Outlet,
    stop: &'a CancellationToken,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(
        runtime: &'a Runtime,
        server: Arc<Server>,
        assembly: Assembly,
        state: State,
        batch: BatchBuilder,
        outlet: &'a mut Outlet,
    ) -> Self {
        Self {
            reader: LogReader::new(state.progress.position.clone()),
            assembly,
            routes: Routes::new(server.selection.clone(), server.names, server.json),
            copier: Copier::new(server, runtime.config.copy, &state),
            state,
            batch,
            has_news: true,
            outlet,
            stop: &runtime.stop,
        }
    }

    /// Runs until the pipeline stops or the sinks have gone.
    pub(super) async fn run(mut self, log: Receiver<Events>) -> Result<(), Error> {
        self.announce().await?;
        let mut events = None;
        while self.outlet.has_sinks() {
            // A step that came before these events has to be seen before them.
            self.advance_copy().await?;
            if let Some(events) = events.take() {
                self.read(&events).await?;
            }
            if log.is_empty() {
                self.deliver().await?;
            }
            tokio::select! {
                biased;
                () = self.stop.cancelled() => break,
                received = source::next(&log) => events = Some(received?),
                arrived = self.copier.step_arrives() => arrived?,
            }
        }
        self.deliver().await
    }

    /// Gives each table of a start without a copy one that has no rows.
    async fn announce(&mut self) -> Result<(), Error> {
        for table in self.state.unannounced() {
            self.state.progress.unannounced_from = Some(table.name.clone());
            self.deliver().await?;
            let origin = &Origin::now_at(&self.state.progress.position);
            self.batch.push(Event::CopyStart { table: &table, replaces: false, origin });
            self.batch.push(Event::CopyEnd(&table));
            self.has_news = true;
        }
        self.state.progress.unannounced_from = None;
        Ok(())
    }

    async fn read(&mut self, events: &Packets) -> Result<(), Error> {
        for event in events.iter() {
            let offset = self.reader.position().offset;
            let (header, event) = match self.reader.read(event) {
                Ok(event) => event,
                Err(cause) => return self.deliver().await.and(Err(Error::log(self.reader.position(), cause))),
            };
            if let LogEvent::FileStart = event {
                self.state.progress.file_created = Some(header.unix_seconds);
                self.has_news = true;
            }
            match self.assembly.accept((header, event), offset, &mut self.routes, &self.state)? {
                Outcome::Open => continue,
                Outcome::Committed => self.commit().await?,
                Outcome::Between if self.state.progress.position == *self.reader.position() => continue,
                Outcome::Between => self.advance(),
            }
            self.advance_copy().await?;
        }
        Ok(())
    }

    async fn commit(&mut self) -> Result<(), Error> {
        let has_statements = self.assembly.transaction.has_statements();
        if has_statements {
            // So a table's event starts a batch, and the sinks can count those cheaply.
            self.deliver().await?;
            self.copier.note_statements(&self.assembly.transaction);
        }
        let transaction = &self.assembly.transaction;
        self.routes.apply_statements(transaction, &mut self.state, &mut self.batch);
        let size_before = self.batch.size();
        let mut records = transaction.events().records()?;
        while let Some(record) = records.next()? {
            self.routes.apply(record, transaction, &mut self.state, &mut self.batch)?;
            if self.batch.size() > MOST_BATCH_BYTES {
                self.copier.sift(&mut self.batch, &self.state.progress.cursor).await?;
                self.outlet.send(self.batch.take(), None).await;
                if !self.outlet.has_sinks() {
                    return Err(Error::Stopped);
                }
            }
        }
        if self.outlet.inside_transaction || self.batch.size() > size_before {
            self.batch.push(Event::Commit);
        }
        self.advance();

        let invalidated = self.state.catalog.take_invalidated();
        if self.outlet.inside_transaction
            || self.batch.size() > BATCH_BYTES
            || has_statements
            || !invalidated.is_empty()
        {
            self.deliver().await?;
            self.copier.abandon(&invalidated, &mut self.state)?;
        }
        Ok(())
    }

    fn advance(&mut self) {
        self.state.advance(self.reader.position());
        self.state.progress.prepared = self.assembly.prepared();
        self.has_news = true;
    }

    /// Takes the copy's steps that are due. Phases change only between transactions.
    async fn advance_copy(&mut self) -> Result<(), Error> {
        while self.assembly.is_between_transactions() {
            match self.copier.due_step(&self.state) {
                Some(_) if self.stop.is_cancelled() => return self.deliver().await.and(Err(Error::Stopped)),
                Some(step) => {
                    self.deliver().await?;
                    let events = self.copier.take(step, &mut self.state).await?;
                    self.outlet.send(events, Some(&mut self.state)).await;
                    if !self.outlet.has_sinks() {
                        return Err(Error::Stopped);
                    }
                }
                None if self.copier.holds_stream() => {
                    self.stop.run_until_cancelled(self.copier.step_arrives()).await.ok_or(Error::Stopped)??;
                }
                None => break,
            }
        }
        Ok(())
    }

    /// Sends the batch, which ends between transactions, with its checkpoint.
    async fn deliver(&mut self) -> Result<(), Error> {
        if self.has_news {
            self.copier.sift(&mut self.batch, &self.state.progress.cursor).await?;
            self.outlet.send(self.batch.take(), Some(&mut self.state)).await;
            self.has_news = false;
        }
        Ok(())
    }
}
