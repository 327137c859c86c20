//! Reads all that the engine must know to follow a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use rowtide_model::TableName;

use super::describe::describe_table;
use super::{Server, Session};
use crate::Error;
use crate::state::{Schema, action_parents};

/// A table's schema, and those of the tables whose foreign key actions reach it, through every level.
#[derive(Debug)]
pub(crate) struct Description {
    pub(crate) schema: Arc<Schema>,
    /// `None` for a parent that a foreign key names, but that does not exist.
    pub(crate) ancestors: BTreeMap<TableName, Option<Arc<Schema>>>,
}

/// `None` if there is no such table. With `keyless`, its rows are taken as a multiset.
pub(crate) async fn describe(
    server: &Server,
    session: &mut Session,
    name: &TableName,
    keyless: bool,
) -> Result<Option<Description>, Error> {
    let Some((mut table, has_views)) = describe_table(server, session, name).await? else { return Ok(None) };
    if keyless {
        table.key.clear();
    }
    server.selection.columns.check(&table)?;

    let mut ancestors = BTreeMap::new();
    let mut open: Vec<_> = action_parents(&table).cloned().collect();
    while let Some(parent) = open.pop() {
        if parent != *name && !ancestors.contains_key(&parent) {
            let described = describe_table(server, session, &parent).await?;
            open.extend(described.iter().flat_map(|(table, _)| action_parents(table)).cloned());
            ancestors.insert(parent, described.map(|(table, has_views)| Schema::watched(table, has_views)));
        }
    }
    let omitted = server.selection.columns.omitted(&table);
    Ok(Some(Description { schema: Schema::new(table, has_views, keyless, omitted), ancestors }))
}
