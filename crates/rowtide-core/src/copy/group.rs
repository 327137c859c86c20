//! Reads many small tables at once, for the sake of those that nobody writes to meanwhile.
//!
//! It is only a shortcut. A table that it leaves out, for whatever reason, gets a copy of its own, which also reports
//! any error.

use std::future::ready;

use futures_util::{StreamExt, stream};
use rowtide_model::{BatchBuilder, TableName};

use super::paging::Paging;
use super::select::{Head, head};
use super::tables::{ServerTables, Tables};
use crate::server::{Description, Server, readily_visible};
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
    let at_once = tables.limits.connections;
    let descriptions = stream::iter(names).map(|name| describe(tables, name)).buffered(at_once);
    let mut descriptions: Vec<_> = descriptions.filter_map(ready).collect().await;

    let names = descriptions.iter().map(|it| it.schema.table.name.clone()).collect();
    let mut session = tables.server.session().await.ok()?;
    let visible = readily_visible(&tables.server, &mut session, names).await.ok()?;
    tables.server.give_back(session);
    descriptions.retain(|it| visible.contains(&it.schema.table.name));

    let reads = stream::iter(descriptions).map(|it| read_rows(&tables.server, it)).buffered(at_once);
    Some(reads.filter_map(ready).collect().await)
}

async fn describe(tables: &ServerTables, name: TableName) -> Option<Description> {
    // The log would not show that others were written to: not in time without views, and not at all by an action.
    let is_shown = |it: &Description| it.schema.has_views && action_parents(&it.schema.table).next().is_none();
    tables.describe(&name, false).await.ok()?.filter(is_shown)
}

async fn read_rows(server: &Server, description: Description) -> Option<SmallTable> {
    let order = Paging::of(&description.schema).map(|paging| paging.range(None, None)).unwrap_or_default();
    let Head { rows, is_whole, .. } = head(server, &description.schema.table, &order, 0..=MOST_ROWS).await.ok()?;
    (is_whole && rows.size() <= MOST_BYTES).then_some(SmallTable { description, rows })
}
