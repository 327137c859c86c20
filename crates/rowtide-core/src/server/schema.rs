//! Reads all that the engine must know to follow a table.

use std::sync::Arc;

use rowtide_model::TableName;

use super::describe::describe_table;
use super::{Server, Session, cascades};
use crate::Error;
use crate::state::Schema;

/// The table's schema, or `None` if there is no such table. With `keyless`, its rows are taken as a multiset.
pub(crate) async fn describe(
    server: &Server,
    session: &mut Session,
    name: &TableName,
    keyless: bool,
) -> Result<Option<Schema>, Error> {
    let Some((mut table, has_views)) = describe_table(session, server.names, name).await? else { return Ok(None) };
    if keyless {
        table.key.clear();
    }
    let cascades = cascades::read(session, server.names, name).await?;
    server.selection.columns.check(&table)?;
    let omitted = server.selection.columns.omitted(&table);
    // A sink stores the schema with its checkpoint, and a default is a value of the column.
    omitted.iter().for_each(|&column| table.columns[column].default = None);
    Ok(Some(Schema { table: Arc::new(table), has_views, keyless, cascades, omitted }))
}
