//! Each captured table's phase and schema.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::sync::Arc;

use rowtide_decode::DecodeError;
use rowtide_model::{Table, TableName};
use serde::{Deserialize, Serialize};

use crate::{Blob, CheckpointError};

/// Tables are stored in this many blobs, so that the head stays small and a change rewrites few of them.
const BUCKETS: u32 = 64;

/// What the engine must know of a table to copy and follow it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub(crate) table: Arc<Table>,
    /// Whether its storage engine gives each reader a consistent view.
    pub(crate) has_views: bool,
    /// Whether its key is not used because two keys could convert to the same text.
    pub(crate) keyless: bool,
    pub(crate) cascades: Vec<Cascade>,
    /// The positions of the columns that the sinks do not get.
    pub(crate) omitted: Vec<usize>,
}

/// The changes to `parent` that change a table through foreign key actions, directly or by way of others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cascade {
    pub(crate) parent: TableName,
    pub(crate) on_delete: bool,
    /// Positions among the parent's columns.
    pub(crate) on_update: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    /// It waits for its copy, and its events are skipped.
    Stale {
        /// Whether the sinks may hold earlier rows of it.
        held: bool,
        /// As in [`Schema`].
        keyless: bool,
    },
    /// At most one table is in this phase.
    Copying(Arc<Schema>),
    Live(Arc<Schema>),
}

impl Phase {
    pub(crate) fn schema(&self) -> Option<&Arc<Schema>> {
        if let Self::Copying(schema) | Self::Live(schema) = self { Some(schema) } else { None }
    }

    pub(crate) fn is_held(&self) -> bool {
        !matches!(self, Self::Stale { held: false, .. })
    }

    pub(crate) fn is_keyless(&self) -> bool {
        match self {
            Self::Stale { keyless, .. } => *keyless,
            Self::Copying(schema) | Self::Live(schema) => schema.keyless,
        }
    }

    fn cascades(&self) -> impl Iterator<Item = &Cascade> {
        self.schema().into_iter().flat_map(|schema| &schema.cascades)
    }
}

#[derive(Debug, Default)]
struct Bucket {
    tables: BTreeMap<TableName, Phase>,
    blob: Option<Blob>,
}

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    buckets: BTreeMap<u32, Bucket>,
    blobs: Option<Arc<[Blob]>>,
    stale: BTreeSet<TableName>,
    copying: Option<Arc<Schema>>,
    /// For each parent, the tables that its changes reach.
    children: HashMap<TableName, BTreeMap<TableName, Cascade>>,
    /// Schemas that the log's rows did not fit.
    misfits: HashMap<TableName, Arc<Table>>,
    invalidated: Vec<(TableName, String)>,
    generation: u64,
}

fn bucket_of(name: &TableName) -> u32 {
    (crc32fast::hash(name.database.as_bytes()) ^ crc32fast::hash(name.table.as_bytes())) % BUCKETS
}

impl Catalog {
    pub(super) fn restore(blobs: &[Blob]) -> Result<Self, CheckpointError> {
        let mut catalog = Self::default();
        for blob in blobs {
            for (name, phase) in serde_json::from_str::<Vec<(TableName, Phase)>>(blob.text())? {
                catalog.set(&name, Some(phase));
            }
        }
        Ok(catalog)
    }

    pub(super) fn blobs(&mut self) -> Arc<[Blob]> {
        let blob = |Bucket { tables, blob }: &mut Bucket| {
            let text = || serde_json::to_string(&Vec::from_iter(&*tables)).expect("a phase has only string keys");
            blob.get_or_insert_with(|| Blob::new(text())).clone()
        };
        let filled = self.buckets.values_mut().filter(|bucket| !bucket.tables.is_empty());
        self.blobs.get_or_insert_with(|| filled.map(blob).collect()).clone()
    }

    pub(crate) fn phase(&self, name: &TableName) -> Option<&Phase> {
        self.buckets.get(&bucket_of(name))?.tables.get(name)
    }

    /// Sets a table's phase, or with `None` forgets the table. Returns its last phase.
    pub(crate) fn set(&mut self, name: &TableName, phase: Option<Phase>) -> Option<Phase> {
        let bucket = self.buckets.entry(bucket_of(name)).or_default();
        let old = bucket.tables.remove(name);
        (bucket.blob, self.blobs) = (None, None);
        self.generation += 1;
        self.stale.remove(name);
        self.copying.take_if(|schema| schema.table.name == *name);
        for cascade in old.iter().flat_map(Phase::cascades) {
            self.children.get_mut(&cascade.parent).and_then(|children| children.remove(name));
        }
        if let Some(phase) = phase {
            match &phase {
                Phase::Stale { .. } => _ = self.stale.insert(name.clone()),
                Phase::Copying(schema) => self.copying = Some(schema.clone()),
                Phase::Live(_) => {}
            }
            for cascade in phase.cascades() {
                self.children.entry(cascade.parent.clone()).or_default().insert(name.clone(), cascade.clone());
            }
            bucket.tables.insert(name.clone(), phase);
        }
        old
    }

    /// Makes a table stale, if it is captured, because the log does not tell what happened to it.
    pub(crate) fn invalidate(&mut self, name: &TableName, reason: impl Display) {
        let Some(phase) = self.phase(name) else { return };
        if phase.schema().is_some() {
            tracing::warn!("{name} will be copied again: {reason}");
            self.set(name, Some(Phase::Stale { held: true, keyless: false }));
        }
        if self.invalidated.last().is_none_or(|(last, _)| last != name) {
            self.invalidated.push((name.clone(), reason.to_string()));
        }
    }

    /// Makes each table stale that `chosen` is true of, or that the actions of such a table reach.
    pub(crate) fn invalidate_where(&mut self, chosen: impl Fn(&TableName) -> bool, reason: &str) {
        let parents = self.children.keys().cloned();
        let names: BTreeSet<_> = self.names().into_iter().chain(parents).filter(chosen).collect();
        names.iter().for_each(|name| self.invalidate_with_children(name, reason));
    }

    pub(crate) fn invalidate_with_children(&mut self, name: &TableName, reason: &str) {
        self.invalidate(name, reason);
        for child in self.children(name).map(|(child, _)| child.clone()).collect::<Vec<_>>() {
            self.invalidate(&child, format_args!("its foreign keys lead to {name}, where {reason}"));
        }
    }

    /// The tables that were invalidated since the last call, stale ones included, each with the reason.
    pub(crate) fn take_invalidated(&mut self) -> Vec<(TableName, String)> {
        std::mem::take(&mut self.invalidated)
    }

    /// Makes a table stale whose row could not be decoded, if a new copy gets past that. Returns whether it does.
    pub(crate) fn recover(&mut self, name: &TableName, cause: &DecodeError) -> bool {
        use DecodeError::{AmbiguousKey, PartialRow, SchemaMismatch, UnknownLabel};
        let Some(schema) = self.phase(name).and_then(Phase::schema).cloned() else { return false };
        match cause {
            SchemaMismatch => _ = self.misfits.insert(name.clone(), schema.table.clone()),
            AmbiguousKey | PartialRow | UnknownLabel => {}
            _ => return false,
        }
        self.invalidate(name, cause);
        if *cause == AmbiguousKey {
            tracing::warn!("{name} will be replicated as a table without a key");
            self.set(name, Some(Phase::Stale { held: true, keyless: true }));
        }
        true
    }

    /// Whether the log's rows did not fit this very schema when it was last in use.
    pub(crate) fn take_misfit(&mut self, table: &Table) -> bool {
        self.misfits.remove(&table.name).is_some_and(|misfit| *misfit == *table)
    }

    pub(crate) fn children(&self, parent: &TableName) -> impl Iterator<Item = (&TableName, &Cascade)> {
        self.children.get(parent).into_iter().flatten()
    }

    pub(crate) fn names(&self) -> Vec<TableName> {
        self.buckets.values().flat_map(|bucket| bucket.tables.keys().cloned()).collect()
    }

    pub(crate) fn copying(&self) -> Option<&Arc<Schema>> {
        self.copying.as_ref()
    }

    #[inline]
    pub(crate) fn stale(&self) -> &BTreeSet<TableName> {
        &self.stale
    }

    /// How many tables are live, and how many are not.
    pub(crate) fn counts(&self) -> (usize, usize) {
        let waiting = self.stale.len() + usize::from(self.copying.is_some());
        (self.buckets.values().map(|bucket| bucket.tables.len()).sum::<usize>() - waiting, waiting)
    }

    /// Changes whenever any table's phase does.
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }
}
