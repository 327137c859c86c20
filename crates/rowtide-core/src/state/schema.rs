//! What the engine knows of one table.

use std::sync::Arc;

use rowtide_model::{Table, TableName};
use serde::{Deserialize, Serialize};

/// What the engine must know of a table to copy and follow it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub(crate) table: Arc<Table>,
    /// Whether its storage engine gives each reader a consistent view.
    pub(crate) has_views: bool,
    /// Whether its key is not used because two keys could convert to the same text.
    pub(crate) keyless: bool,
    /// The positions of the columns that the sinks do not get.
    pub(crate) omitted: Vec<usize>,
}

impl Schema {
    pub(crate) fn new(mut table: Table, has_views: bool, keyless: bool, omitted: Vec<usize>) -> Arc<Self> {
        // A sink stores the schema with its checkpoint, and a default is a value of the column.
        omitted.iter().for_each(|&column| table.columns[column].default = None);
        Arc::new(Self { table: Arc::new(table), has_views, keyless, omitted })
    }

    /// The schema of a table of which the sinks get nothing.
    pub(crate) fn watched(table: Table, has_views: bool) -> Arc<Self> {
        let omitted = (0..table.columns.len()).collect();
        Self::new(table, has_views, false, omitted)
    }
}

/// The tables whose changes can change `table` directly.
pub(crate) fn action_parents(table: &Table) -> impl Iterator<Item = &TableName> {
    table.foreign_keys.iter().filter(|key| key.has_action()).map(|key| &key.parent)
}

/// How far the sinks have a captured table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    /// It waits for its copy, and the sinks get none of its changes.
    Stale(Stale),
    /// At most one table is in this phase.
    Copying(Arc<Schema>),
    Live(Arc<Schema>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stale {
    /// Whether the sinks may hold earlier rows of it.
    pub(crate) held: bool,
    /// As in [`Schema`].
    pub(crate) keyless: bool,
    /// Why the log does not tell what happened to it, if that is why it is stale.
    pub(crate) gap: Option<String>,
}

impl Phase {
    pub(crate) fn schema(&self) -> Option<&Arc<Schema>> {
        if let Self::Copying(schema) | Self::Live(schema) = self { Some(schema) } else { None }
    }

    /// What would be known of the table if its copy were to start now.
    pub(crate) fn as_stale(&self) -> Stale {
        match self {
            Self::Stale(stale) => stale.clone(),
            Self::Copying(schema) | Self::Live(schema) => Stale { held: true, keyless: schema.keyless, gap: None },
        }
    }
}
