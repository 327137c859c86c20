//! Reads a table in one view, for lack of a key to read it by.

use std::time::Duration;

use rowtide_decode::ResultPlan;
use rowtide_model::TableName;
use tokio::time::timeout;

use super::select::{new_chunk, push_row, select};
use super::step::{Fault, News, Steps};
use crate::Error;
use crate::server::{Readers, Server, Session, code, lock_briefly, wait_until_visible};
use crate::spool::Spool;
use crate::state::Schema;

const PART_BYTES: usize = 1 << 20;
/// Under the lock, for a transaction that may itself be waiting for that lock, as a replica's applier can.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Sends every row as it was at one position. A spool keeps the view or the lock short, however slow the sinks.
pub(super) async fn read(
    server: &Server,
    schema: &Schema,
    ancestors: &[TableName],
    steps: &Steps,
) -> Result<(), Fault> {
    let mut viewer = if schema.has_views { Some(server.session().await?) } else { None };
    let mut locker = server.session().await?;
    // Before 8.0 a foreign key action takes no lock on the table that it changes.
    let awaits_ancestors = server.dialect.version < (8, 0, 0) && !ancestors.is_empty();
    // Otherwise the lock lasts long, and through a trigger it could keep out the viewer itself.
    let readers = if schema.has_views && !awaits_ancestors { Readers::MayWait } else { Readers::GoOn };
    lock_briefly(&mut locker, &schema.table.name, readers).await?;
    let position = locker.log_end().await?;
    // Sent under the lock, so that the assembler hears of it before any later change to the table is logged.
    steps.send(position.clone(), News::Frozen).await?;

    let (spool, plan) = match &mut viewer {
        Some(viewer) => {
            if awaits_ancestors {
                let visible = timeout(LONGEST_WAIT, wait_until_visible(server, viewer, ancestors)).await;
                visible.map_err(|_| {
                    let message = format!("the copy of {} gave up its lock for a write to go on", schema.table.name);
                    Error::Source { code: Some(code::DEADLOCK), message }
                })??;
            }
            viewer.query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY").await?;
            locker.query("UNLOCK TABLES").await?;
            let spooled = spool_rows(viewer, schema).await?;
            viewer.query("COMMIT").await?;
            spooled
        }
        None => {
            let spooled = spool_rows(&mut locker, schema).await?;
            locker.query("UNLOCK TABLES").await?;
            spooled
        }
    };
    viewer.into_iter().chain([locker]).for_each(|session| server.give_back(session));

    let (mut records, mut rows) = (spool.records()?, new_chunk(&schema.table));
    while let Some(row) = records.next()? {
        push_row(&plan, row, &mut rows)?;
        if rows.size() > PART_BYTES {
            let rows = std::mem::replace(&mut rows, new_chunk(&schema.table));
            steps.send(position.clone(), News::Part { rows, is_last: false }).await?;
        }
    }
    Ok(steps.send(position, News::Part { rows, is_last: true }).await?)
}

async fn spool_rows(session: &mut Session, schema: &Schema) -> Result<(Spool, ResultPlan), Fault> {
    let (mut rows, plan) = select(session, &schema.table, "").await?;
    let mut spool = Spool::default();
    while let Some(packets) = rows.next().await? {
        packets.iter().try_for_each(|row| spool.push(&[], row))?;
    }
    Ok((spool, plan))
}
