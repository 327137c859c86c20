//! The assembler actor: turns the log and the copy's chunks into one ordered stream of batches.

use std::time::Duration;

use rowtide_model::{BatchBuilder, Event, Origin};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::log::{Events, Log};
use super::outlet::{Inside, Outlet};
use crate::Error;
use crate::copy::Copier;
use crate::state::State;
use crate::stream::{Assembly, Outcome, Routes};

/// A batch is sent at the first transaction end past this size, or earlier when the log has no more.
const BATCH_BYTES: usize = 256 << 10;
/// A long stretch of uncaptured changes fills no batch, and must not hold the checkpoint back.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

pub(super) struct Assembler<'a> {
    log: Log,
    assembly: Assembly,
    routes: Routes,
    copier: Copier,
    state: State,
    batch: BatchBuilder,
    /// Past four times this size a batch is sent even inside a transaction.
    pub(super) batch_bytes: usize,
    /// Whether the state or the batch has changed since the last batch was sent.
    has_news: bool,
    outlet: &'a mut Outlet,
    stop: &'a CancellationToken,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(
        log: Log,
        assembly: Assembly,
        routes: Routes,
        copier: Copier,
        (state, batch): (State, BatchBuilder),
        outlet: &'a mut Outlet,
        stop: &'a CancellationToken,
    ) -> Self {
        Self { log, assembly, routes, copier, state, batch, batch_bytes: BATCH_BYTES, has_news: true, outlet, stop }
    }

    /// Runs until the pipeline stops, or the sinks have gone or moved to another lane.
    pub(super) async fn run(mut self) -> Result<(), Error> {
        self.announce().await?;
        let (mut events, mut delivered_at) = (None, Instant::now());
        loop {
            // A step that came before these events has to be seen before them.
            self.advance_copy().await?;
            if let Some(events) = events.take() {
                self.read(&events).await?;
            }
            let is_idle = self.log.is_empty();
            if is_idle || delivered_at.elapsed() > LONGEST_HOLD {
                self.deliver().await?;
                delivered_at = Instant::now();
                if is_idle && self.state.catalog.counts().1 == 0 {
                    self.outlet.meet_others();
                }
            }
            if !self.outlet.has_sinks() {
                return Ok(());
            }
            tokio::select! {
                biased;
                () = self.stop.cancelled(), if !self.outlet.is_inside_transaction() => return self.deliver().await,
                received = self.log.next() => match received {
                    Ok(received) => events = Some(received),
                    Err(error) => return self.deliver().await.and(Err(error)),
                },
                arrived = self.copier.step_arrives() => arrived?,
            }
        }
    }

    /// Gives each table of a start without a copy one that has no rows.
    async fn announce(&mut self) -> Result<(), Error> {
        for table in self.state.unannounced() {
            self.state.progress.unannounced_from = Some(table.name.clone());
            self.deliver().await?;
            let origin = &Origin::now_at(&self.state.progress.mark.position);
            self.batch.push(Event::CopyStart { table: &table, replaces: false, origin });
            self.batch.push(Event::CopyEnd(&table));
            self.has_news = true;
        }
        self.state.progress.unannounced_from = None;
        Ok(())
    }

    async fn read(&mut self, events: &Events) -> Result<(), Error> {
        for event in events.iter() {
            let reader = &mut self.log.reader;
            let offset = reader.position().offset;
            let outcome = match reader.read(event) {
                Ok(event) => self.assembly.accept(event, offset, &mut self.routes, &self.state),
                Err(cause) => Err(Error::log(reader.position(), cause)),
            };
            match outcome {
                Ok(Outcome::Open) => continue,
                Ok(Outcome::Between) => self.has_news |= self.state.advance(reader),
                Ok(Outcome::Prepared) => self.pass_transaction(),
                Ok(Outcome::Committed) => self.commit().await?,
                Err(error) => return self.deliver().await.and(Err(error)),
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
        }
        self.copier.note(&self.assembly.transaction);
        let (transaction, end) = (&self.assembly.transaction, self.log.reader.position());
        self.routes.apply_statements(transaction, &mut self.state, &mut self.batch);
        let bytes = transaction.events().len();
        let (size_before, replayed) = (self.batch.size(), self.outlet.replays(end, bytes)?);
        let (mut records, mut count) = (transaction.events().records()?, 0);
        while let Some(record) = records.next()? {
            self.routes.apply(record, transaction, &mut self.state, &mut self.batch)?;
            count += 1;
            if self.batch.size() > 4 * self.batch_bytes || replayed == Some(count) {
                self.copier.sift(&mut self.batch, &self.state.progress.cursor).await?;
                self.outlet.send_part(self.batch.take(), Inside { end: end.clone(), bytes, records: count }).await;
                if !self.outlet.has_sinks() {
                    return Err(Error::Stopped);
                }
            }
        }
        let is_split = self.outlet.is_inside_transaction();
        if is_split || self.batch.size() > size_before {
            self.batch.push(Event::Commit);
        }
        self.pass_transaction();

        let invalidated = self.state.catalog.take_invalidated();
        if is_split || self.batch.size() > self.batch_bytes || has_statements || !invalidated.is_empty() {
            self.deliver().await?;
            self.copier.abandon(&invalidated, &mut self.state)?;
        }
        Ok(())
    }

    #[inline]
    fn pass_transaction(&mut self) {
        let (transaction, progress) = (&self.assembly.transaction, &mut self.state.progress);
        progress.history.add(transaction.origin.gtid.as_ref(), transaction.unix_seconds);
        progress.prepared = self.assembly.prepared();
        self.state.advance(&self.log.reader);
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
                    self.outlet.send(events, &mut self.state).await;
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
        self.assembly.notes_tables = self.copier.minds_rows();
        Ok(())
    }

    /// Sends the batch, which ends between transactions, with its checkpoint.
    async fn deliver(&mut self) -> Result<(), Error> {
        if self.has_news {
            self.copier.sift(&mut self.batch, &self.state.progress.cursor).await?;
            self.outlet.send(self.batch.take(), &mut self.state).await;
            self.has_news = false;
        }
        Ok(())
    }
}
