//! Reads a table in ranges of its key, on several connections, each range in a short view of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rowtide_model::{Table, TableName, ValueBuffer};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::paging::Paging;
use super::select::{new_chunk, push_row, select};
use super::step::{Fault, HEAVY_BYTES, News, Step, Steps};
use super::{CopyLimits, Key};
use crate::Error;
use crate::server::{Server, Session, wait_until_visible};
use crate::state::Schema;

const CHUNK_BYTES: usize = 2 << 20;
/// Rows can be far larger than those before them.
const MOST_CHUNK_BYTES: usize = 2 * CHUNK_BYTES;
const FIRST_CHUNK_ROWS: usize = 1000;

struct Reader {
    server: Arc<Server>,
    table: Arc<Table>,
    paging: Arc<Paging>,
    limits: CopyLimits,
    /// How many rows make about [`CHUNK_BYTES`], going by the last chunk.
    chunk_rows: AtomicUsize,
    /// Whether the last chunk was heavy, or there has been none. Ranges are then read one at a time.
    is_heavy: AtomicBool,
}

/// A range that is being read, as one chunk or several.
struct Range {
    chunks: flume::Receiver<Step>,
    task: AbortOnDropHandle<Result<(), Fault>>,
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

    let chunk_rows = AtomicUsize::new(FIRST_CHUNK_ROWS.min(limits.chunk_rows));
    let (table, is_heavy) = (schema.table.clone(), AtomicBool::new(true));
    let reader = Arc::new(Reader { server, table, paging, limits, chunk_rows, is_heavy });
    let (ranges, in_order) = flume::bounded::<Range>(limits.connections);
    let forward = async {
        while let Ok(range) = in_order.recv_async().await {
            while let Ok(chunk) = range.chunks.recv_async().await {
                steps.pass_on(chunk).await?;
            }
            range.task.await.map_err(|_| Error::Panicked("a copy's reader".into()))??;
        }
        Ok(())
    };
    tokio::try_join!(reader.split(cursor, ranges), forward).map(drop)
}

impl Reader {
    /// Cuts the table into ranges, and starts a task for each. Counting rows suits sparse and skewed keys alike.
    async fn split(self: &Arc<Self>, mut after: Option<Key>, ranges: flume::Sender<Range>) -> Result<(), Fault> {
        let key_columns = self.table.key.iter().map(|&column| self.table.columns[column].clone()).collect();
        let keys = Arc::new(Table::new(self.table.name.clone(), key_columns, (0..self.table.key.len()).collect()));
        let connections = Arc::new(Semaphore::new(self.limits.connections));
        loop {
            let share = if self.is_heavy.load(Relaxed) { self.limits.connections } else { 1 };
            let permit = connections.clone().acquire_many_owned(share as u32).await;
            let mut session = self.server.session().await?;
            let rows = self.chunk_rows.load(Relaxed);
            let upto = self.nth_key(&mut session, &keys, after.as_ref(), rows).await?;

            let (reader, (steps, chunks), bounds) = (self.clone(), Steps::channel(), (after, upto.clone()));
            let task = AbortOnDropHandle::new(tokio::spawn(async move {
                let _permit = permit;
                reader.read_range(session, bounds, rows, steps).await
            }));
            ranges.send_async(Range { chunks, task }).await.map_err(|_| Error::Stopped)?;
            after = upto;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    async fn nth_key(
        &self,
        session: &mut Session,
        keys: &Arc<Table>,
        after: Option<&Key>,
        n: usize,
    ) -> Result<Option<Key>, Fault> {
        let rest = format!("{} LIMIT 1 OFFSET {}", self.paging.range(after, None), n - 1);
        let (mut rows, plan) = select(session, keys, &rest).await?;
        let mut values = ValueBuffer::default();
        while let Some(packets) = rows.next().await? {
            packets.iter().try_for_each(|row| plan.decode(row, &mut values))?;
        }
        Ok((!values.is_empty()).then(|| Key::of(values.row(keys, 0))))
    }

    async fn read_range(
        &self,
        mut session: Session,
        (mut after, upto): (Option<Key>, Option<Key>),
        expected_rows: usize,
        steps: Steps,
    ) -> Result<(), Fault> {
        // Writers may have added rows since the range was counted.
        let mut limit = expected_rows + expected_rows.div_ceil(4);
        loop {
            let rest = format!("{} LIMIT {limit}", self.paging.range(after.as_ref(), upto.as_ref()));
            let (mut rows, plan) = select(&mut session, &self.table, &rest).await?;
            let (mut chunk, mut count, mut cut_short) = (new_chunk(&self.table), 0, false);
            while let Some(packets) = rows.next().await? {
                cut_short = chunk.size() > MOST_CHUNK_BYTES && count < limit;
                if cut_short {
                    break;
                }
                for row in packets.iter() {
                    push_row(&plan, row, &mut chunk)?;
                    count += 1;
                }
            }
            if cut_short {
                // Hanging up is the only way not to receive the rest.
                drop(session);
                session = self.server.session().await?;
            }
            let due = session.log_end().await?;

            let is_whole = !cut_short && count < limit;
            if count > 0 {
                limit = (count * CHUNK_BYTES / chunk.size()).clamp(1, self.limits.chunk_rows);
                self.chunk_rows.store(limit, Relaxed);
                self.is_heavy.store(chunk.size() > HEAVY_BYTES, Relaxed);
            }
            if is_whole {
                self.server.give_back(session);
                return Ok(steps.send(due, News::Chunk { rows: chunk, upto }).await?);
            }
            after = chunk.changes().last().map(|last| Key::of(last.row()));
            steps.send(due, News::Chunk { rows: chunk, upto: after.clone() }).await?;
        }
    }
}
