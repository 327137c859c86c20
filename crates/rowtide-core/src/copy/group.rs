//! Reads many small tables at once, for the sake of those that nobody writes to meanwhile.
//!
//! It is only a shortcut. A table that it leaves out, for whatever reason, gets a copy of its own, which also reports
//! any error.

use futures_util::{StreamExt, stream};
use rowtide_model::{BatchBuilder, TableName};

use super::paging::Paging;
use super::select::head;
use super::tables::{ServerTables, Tables};
use crate::server::{Description, wait_until_visible};
use crate::state::action_parents;

pub(super) const MOST_TABLES: usize = 32;
/// Fewer are not worth that a large one's first rows are read twice.
const FEWEST_TABLES: usize = 8;
const MOST_ROWS: usize = 1000;
const MOST_BYTES: usize = 256 << 10;

/// A table's schema and all its rows.
#[derive(Debug)]
pub(crate) struct SmallTable {
    pub(crate) description: Description,
    pub(crate) rows: BatchBuilder,
}

/// Each read sees all that was logged before this call.
pub(super) async fn read(tables: &ServerTables, names: Vec<TableName>) -> Option<Vec<SmallTable>> {
    if names.len() < FEWEST_TABLES {
        return None;
    }
    let mut session = tables.server.session().await.ok()?;
    wait_until_visible(&tables.server, &mut session, &names).await.ok()?;
    tables.server.give_back(session);
    let reads = stream::iter(names).map(|name| read_table(tables, name)).buffered(tables.limits.connections);
    Some(reads.filter_map(std::future::ready).collect().await)
}

async fn read_table(tables: &ServerTables, name: TableName) -> Option<SmallTable> {
    let description = tables.describe(&name, false).await.ok()??;
    let schema = &description.schema;
    // The log would not show that these were written to: not in time without views, and not at all by an action.
    if !schema.has_views || action_parents(&schema.table).next().is_some() {
        return None;
    }
    let order = Paging::of(schema).map(|paging| paging.range(None, None)).unwrap_or_default();
    let head = head(&tables.server, &schema.table, &order, MOST_ROWS).await.ok()?;
    (head.is_whole && head.rows.size() <= MOST_BYTES).then_some(SmallTable { description, rows: head.rows })
}
