//! Writes a lane's batches to one sink, and decides when it flushes.

use std::time::Duration;

use rowtide_model::{Batch, Event};
use tokio::sync::watch;
use tokio::time::Instant;

use super::keeper::Keeper;
use super::outlet::Delivery;
use super::queue::Receiver;
use super::report::{Reached, Report};
use crate::{Sink, SinkError};

/// A sink that is behind, or that only the position has passed, flushes this often.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// If flushes are slow, it works this many times as long as the last one took, for up to as many intervals.
const WORK_TO_FLUSH: u32 = 8;
/// A batch this large means that more is on its way, which is worth a short wait.
const LARGE_BATCH_BYTES: usize = 64 << 10;
/// A database holds locks on each table that it makes, alters or drops until it commits, and has room for only so many.
const MOST_TABLES_PER_FLUSH: usize = 64;
const LINGER: Duration = Duration::from_millis(20);

pub(super) struct Feed {
    pub(super) sink: Box<dyn Sink>,
    pub(super) keeper: Option<Keeper>,
    pub(super) report: watch::Sender<Report>,
    /// Whether the sink was given events since its last flush.
    pub(super) has_unflushed: bool,
    /// How many tables began, changed or ended in those. A batch with such events starts with one.
    unflushed_tables: usize,
    interval: Duration,
    /// The batch that the sink is writing, or has failed at.
    pub(super) unaccepted: Option<Batch>,
}

impl Feed {
    pub(super) fn new(sink: Box<dyn Sink>) -> Self {
        let report = watch::Sender::default();
        Self {
            sink,
            keeper: None,
            report,
            has_unflushed: false,
            unflushed_tables: 0,
            interval: FLUSH_INTERVAL,
            unaccepted: None,
        }
    }

    /// Writes until the lane ends.
    pub(super) async fn consume(&mut self, mut deliveries: Receiver<Delivery>) -> Result<(), SinkError> {
        // Where the sink stands, unless that is inside a transaction or is flushed.
        let mut to_flush: Option<Reached> = None;
        let (mut flush_at, mut flush_by) = (Instant::now(), None);
        loop {
            let delivery = match &to_flush {
                Some(reached) => match tokio::time::timeout_at(flush_at, deliveries.receive()).await {
                    Ok(Some(delivery)) => delivery,
                    Ok(None) => return self.flush(reached).await,
                    Err(_) => {
                        self.flush(reached).await?;
                        (to_flush, flush_by) = (None, None);
                        continue;
                    }
                },
                None => match deliveries.receive().await {
                    Some(delivery) => delivery,
                    None => return Ok(()),
                },
            };
            let deadline = *flush_by.get_or_insert_with(|| Instant::now() + self.interval);
            match (self.write(&delivery.batch).await, &to_flush) {
                // What came before this batch need not come again. A sink with its own checkpoint would commit a part.
                (Err(SinkError::Closed), Some(reached)) if self.keeper.is_some() => {
                    let _ = self.flush(reached).await;
                    self.has_unflushed = true;
                    return Err(SinkError::Closed);
                }
                (written, _) => written?,
            }
            to_flush = delivery.reached;
            let Some(reached) = &to_flush else { continue };

            let is_idle = deliveries.is_empty() && delivery.batch.size() < LARGE_BATCH_BYTES;
            if Instant::now() >= deadline
                || self.unflushed_tables >= MOST_TABLES_PER_FLUSH
                || (self.has_unflushed && is_idle)
            {
                self.flush(reached).await?;
                (to_flush, flush_by) = (None, None);
            } else if self.has_unflushed {
                flush_at = deadline.min(Instant::now() + LINGER);
            } else {
                self.report_durable(reached);
                flush_at = deadline;
            }
        }
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        if batch.is_empty() {
            return Ok(());
        }
        self.has_unflushed = true;
        let is_ddl =
            |event: &Event<'_>| matches!(event, Event::CopyStart { .. } | Event::SchemaChange(_) | Event::Dropped(..));
        if batch.events().next().as_ref().is_some_and(is_ddl) {
            self.unflushed_tables += batch.events().filter(is_ddl).count();
        }
        // Nobody waits for this, so nobody is woken.
        self.report.send_if_modified(|report| {
            report.note_written(batch);
            false
        });
        self.sink.write(self.unaccepted.insert(batch.for_reader())).await?;
        self.unaccepted = None;
        Ok(())
    }

    pub(super) async fn flush(&mut self, reached: &Reached) -> Result<(), SinkError> {
        let started = Instant::now();
        self.sink.flush(&reached.checkpoint).await?;
        self.interval = FLUSH_INTERVAL.max(WORK_TO_FLUSH * started.elapsed().min(FLUSH_INTERVAL));
        (self.has_unflushed, self.unflushed_tables) = (false, 0);
        self.keeper.iter().for_each(|keeper| keeper.after_flush(&reached.checkpoint));
        self.report.send_modify(|report| (report.unflushed_since, report.sink_error) = (None, None));
        self.report_durable(reached);
        Ok(())
    }

    fn report_durable(&self, reached: &Reached) {
        self.report.send_modify(|report| report.reached = Some(reached.clone()));
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.report.send_modify(|report| report.has_ended = true);
    }
}
