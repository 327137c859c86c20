//! Reads a table in ranges of its key, on several connections, each range in a short view of its own.

use std::sync::Arc;

use rowtide_model::{Table, TableName, ValueBuffer};
use tokio::sync::{Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;

use super::paging::Paging;
use super::select::{Head, MOST_HEAD_BYTES, head, select};
use super::step::{Fault, HEAVY_BYTES, News, Step, Steps};
use super::{CopyLimits, Key};
use crate::Error;
use crate::server::{Server, wait_until_visible};
use crate::state::Schema;

/// Rows can be far larger than those before them.
const CHUNK_BYTES: usize = MOST_HEAD_BYTES / 2;
const FIRST_CHUNK_ROWS: usize = 1000;
/// Sparser keys are counted. So a range that is guessed never holds more than this many chunks.
const MOST_KEYS_A_ROW: usize = 16;

struct Reader {
    server: Arc<Server>,
    table: Arc<Table>,
    paging: Arc<Paging>,
    limits: CopyLimits,
    pace: watch::Sender<Pace>,
}

/// What the last chunk suggests for the next.
#[derive(Clone, Copy)]
struct Pace {
    /// How many rows make about [`CHUNK_BYTES`].
    rows: usize,
    /// Over how many integer keys that many lie, if those are dense.
    keys: Option<usize>,
    /// Whether it was heavy, or there has been none. The next is then read alone.
    is_heavy: bool,
}

/// A range that is being read, as one chunk or several.
struct Range {
    chunks: flume::Receiver<Step>,
    task: Option<AbortOnDropHandle<Result<(), Fault>>>,
}

/// Sends the rows after `cursor` in key order.
pub(super) async fn read(
    server: Arc<Server>,
    schema: Arc<Schema>,
    paging: Arc<Paging>,
    cursor: Option<Key>,
    ancestors: Vec<TableName>,
    limits: CopyLimits,
    steps: &Steps,
) -> Result<(), Fault> {
    let mut session = server.session().await?;
    wait_until_visible(&server, &mut session, &[ancestors, vec![schema.table.name.clone()]].concat()).await?;
    server.give_back(session);

    let pace = watch::Sender::new(Pace { rows: FIRST_CHUNK_ROWS.min(limits.chunk_rows), keys: None, is_heavy: true });
    let reader = Arc::new(Reader { server, table: schema.table.clone(), paging, limits, pace });
    let (ranges, in_order) = flume::bounded::<Range>(limits.connections);
    let forward = async {
        while let Ok(range) = in_order.recv_async().await {
            while let Ok(chunk) = range.chunks.recv_async().await {
                steps.pass_on(chunk).await?;
            }
            if let Some(task) = range.task {
                task.await.map_err(|_| Error::Panicked("a copy's reader".into()))??;
            }
        }
        Ok(())
    };
    tokio::try_join!(reader.split(cursor, ranges), forward).map(drop)
}

impl Reader {
    /// Cuts the table into ranges, and starts a task for each.
    async fn split(self: &Arc<Self>, mut after: Option<Key>, ranges: flume::Sender<Range>) -> Result<(), Fault> {
        let connections = Arc::new(Semaphore::new(self.limits.connections));
        let enqueue = async |range| ranges.send_async(range).await.map_err(|_| Error::Stopped);
        loop {
            let permit = connections.clone().acquire_owned().await;
            let (pace, (steps, chunks)) = (*self.pace.borrow(), Steps::channel());
            after = if pace.is_heavy {
                let _others = connections.acquire_many(self.limits.connections as u32 - 1).await;
                enqueue(Range { chunks, task: None }).await?;
                self.read_chunk(after.as_ref(), None, pace.rows, &steps).await?
            } else {
                let guess = after.as_ref().zip(pace.keys).and_then(|(after, keys)| self.paging.skip(after, keys));
                let upto = if guess.is_some() { guess } else { self.nth_key(after.as_ref(), pace.rows).await? };
                let (reader, bounds) = (self.clone(), (after, upto.clone()));
                let task = AbortOnDropHandle::new(tokio::spawn(async move {
                    let _permit = permit;
                    reader.read_range(bounds, pace.rows, steps).await
                }));
                enqueue(Range { chunks, task: Some(task) }).await?;
                upto
            };
            if after.is_none() {
                return Ok(());
            }
        }
    }

    /// Counting rows suits any keys, but makes the server read each row twice.
    async fn nth_key(&self, after: Option<&Key>, n: usize) -> Result<Option<Key>, Fault> {
        let key_columns = self.table.key.iter().map(|&column| self.table.columns[column].clone()).collect();
        let keys = Arc::new(Table::new(self.table.name.clone(), key_columns, (0..self.table.key.len()).collect()));
        let rest = format!("{} LIMIT 1 OFFSET {}", self.paging.range(after, None), n - 1);
        let (mut session, mut values) = (self.server.session().await?, ValueBuffer::default());
        let (mut rows, plan) = select(&mut session, &keys, &rest).await?;
        while let Some(packets) = rows.next().await? {
            packets.iter().try_for_each(|row| plan.decode(row, &mut values))?;
        }
        self.server.give_back(session);
        Ok((!values.is_empty()).then(|| Key::of(values.row(&keys, 0))))
    }

    async fn read_range(
        &self,
        (mut after, upto): (Option<Key>, Option<Key>),
        expected_rows: usize,
        steps: Steps,
    ) -> Result<(), Fault> {
        // Writers may have added rows since the range was cut.
        let mut limit = expected_rows + expected_rows.div_ceil(4);
        while let Some(last) = self.read_chunk(after.as_ref(), upto.as_ref(), limit, &steps).await? {
            (after, limit) = (Some(last), self.pace.borrow().rows);
        }
        Ok(())
    }

    /// Sends the first rows of a range. Unless that is all of them, it returns the last one's key.
    async fn read_chunk(
        &self,
        after: Option<&Key>,
        upto: Option<&Key>,
        limit: usize,
        steps: &Steps,
    ) -> Result<Option<Key>, Fault> {
        let Head { rows, count, is_whole } =
            head(&self.server, &self.table, &self.paging.range(after, upto), 1..=limit).await?;
        let mut session = self.server.session().await?;
        let due = session.log_end().await?;
        self.server.give_back(session);

        let last = if is_whole { None } else { rows.changes().last().map(|last| Key::of(last.row())) };
        let upto = last.as_ref().or(upto);
        let keys = after.zip(upto).and_then(|(after, upto)| self.paging.distance(after, upto));
        self.pace.send_modify(|pace| {
            if count > 0 {
                pace.rows = (count * CHUNK_BYTES / rows.size()).clamp(1, self.limits.chunk_rows);
                pace.is_heavy = rows.size() > HEAVY_BYTES;
            }
            pace.keys =
                keys.filter(|keys| (1..=count * MOST_KEYS_A_ROW).contains(keys)).map(|it| it * pace.rows / count);
        });
        steps.send(due, News::Chunk { rows, upto: upto.cloned() }).await?;
        Ok(last)
    }
}
