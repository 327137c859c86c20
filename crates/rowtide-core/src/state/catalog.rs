//! Each captured table's phase, and the schemas of the tables that are only watched for their foreign key actions.
//!
//! A table is **known** if its schema at the present position is. Every parent whose actions reach a known table is
//! known too, or does not exist.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rowtide_model::TableName;
use serde::{Deserialize, Serialize};

use super::gaps::Gaps;
use super::{Phase, Schema, action_parents};
use crate::{Blob, CheckpointError};

/// Tables are stored in this many blobs, so that the head stays small and a change rewrites few of them.
const BUCKETS: u32 = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Entry {
    /// `None` if the table is not captured.
    phase: Option<Phase>,
    /// Its schema, if its phase has none and it has known children.
    watched: Option<Arc<Schema>>,
}

impl Entry {
    fn known(&self) -> Option<&Arc<Schema>> {
        self.phase.as_ref().and_then(Phase::schema).or(self.watched.as_ref())
    }

    fn parents(&self) -> impl Iterator<Item = &TableName> {
        self.known().into_iter().flat_map(|schema| action_parents(&schema.table))
    }
}

#[derive(Debug, Default)]
struct Bucket {
    tables: BTreeMap<TableName, Entry>,
    blob: Option<Blob>,
}

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    buckets: BTreeMap<u32, Bucket>,
    blobs: Option<Arc<[Blob]>>,
    stale: BTreeSet<TableName>,
    copying: Option<Arc<Schema>>,
    live: usize,
    /// For each parent, the known tables that its actions change directly.
    children: HashMap<TableName, BTreeSet<TableName>>,
    pub(super) gaps: Gaps,
    generation: u64,
}

fn bucket_of(name: &TableName) -> u32 {
    (crc32fast::hash(name.database.as_bytes()) ^ crc32fast::hash(name.table.as_bytes())) % BUCKETS
}

impl Catalog {
    pub(super) fn restore(blobs: &[Blob]) -> Result<Self, CheckpointError> {
        let mut catalog = Self::default();
        for blob in blobs {
            for (name, entry) in serde_json::from_str::<Vec<(TableName, Entry)>>(blob.text())? {
                catalog.replace(&name, entry);
            }
        }
        Ok(catalog)
    }

    pub(super) fn blobs(&mut self) -> Arc<[Blob]> {
        let blob = |Bucket { tables, blob }: &mut Bucket| {
            let text = || serde_json::to_string(&Vec::from_iter(&*tables)).expect("an entry has only string keys");
            blob.get_or_insert_with(|| Blob::new(text())).clone()
        };
        let filled = self.buckets.values_mut().filter(|bucket| !bucket.tables.is_empty());
        self.blobs.get_or_insert_with(|| filled.map(blob).collect()).clone()
    }

    fn entry(&self, name: &TableName) -> Option<&Entry> {
        self.buckets.get(&bucket_of(name))?.tables.get(name)
    }

    pub(crate) fn phase(&self, name: &TableName) -> Option<&Phase> {
        self.entry(name)?.phase.as_ref()
    }

    pub(crate) fn known(&self, name: &TableName) -> Option<&Arc<Schema>> {
        self.entry(name)?.known()
    }

    /// Sets a table's phase; `None` if it is not captured. Unless the phase has a schema, the one that was known stays
    /// for the sake of the table's children.
    pub(crate) fn set(&mut self, name: &TableName, phase: Option<Phase>) {
        let keeps_schema = phase.as_ref().and_then(Phase::schema).is_none() && self.has_other_children(name);
        let known = self.known(name).filter(|_| keeps_schema);
        let watched = known.map(|schema| Schema::watched((*schema.table).clone(), schema.has_views));
        self.put(name, Entry { phase, watched });
    }

    /// Sets the schema of a table that the sinks do not get now; `None` if it is no longer known.
    pub(crate) fn watch(&mut self, name: &TableName, watched: Option<Arc<Schema>>) {
        let phase = self.phase(name).map(|phase| Phase::Stale(phase.as_stale()));
        self.put(name, Entry { phase, watched });
    }

    /// Replaces an entry, and stops watching the ancestors that only the old one needed.
    fn put(&mut self, name: &TableName, entry: Entry) {
        let mut parents: Vec<_> = self.replace(name, entry).parents().cloned().collect();
        while let Some(parent) = parents.pop() {
            if let Some(Entry { phase, watched: Some(_) }) = self.entry(&parent).cloned()
                && !self.has_other_children(&parent)
            {
                parents.extend(self.replace(&parent, Entry { phase, watched: None }).parents().cloned());
            }
        }
    }

    fn replace(&mut self, name: &TableName, entry: Entry) -> Entry {
        let bucket = self.buckets.entry(bucket_of(name)).or_default();
        let old = bucket.tables.remove(name).unwrap_or_default();
        (bucket.blob, self.blobs) = (None, None);
        self.generation += 1;
        match old.phase {
            Some(Phase::Stale(_)) => _ = self.stale.remove(name),
            Some(Phase::Copying(_)) => self.copying = None,
            Some(Phase::Live(_)) => self.live -= 1,
            None => {}
        }
        match &entry.phase {
            Some(Phase::Stale(_)) => _ = self.stale.insert(name.clone()),
            Some(Phase::Copying(schema)) => self.copying = Some(schema.clone()),
            Some(Phase::Live(_)) => self.live += 1,
            None => {}
        }
        for parent in old.parents() {
            self.children.get_mut(parent).map(|children| children.remove(name));
        }
        for parent in entry.parents() {
            self.children.entry(parent.clone()).or_default().insert(name.clone());
        }
        if entry.phase.is_some() || entry.watched.is_some() {
            bucket.tables.insert(name.clone(), entry);
        }
        old
    }

    pub(crate) fn children(&self, parent: &TableName) -> impl Iterator<Item = &TableName> {
        self.children.get(parent).into_iter().flatten()
    }

    fn has_other_children(&self, parent: &TableName) -> bool {
        self.children(parent).any(|child| child != parent)
    }

    /// The tables whose actions reach a known table, through every level.
    pub(crate) fn ancestors(&self, name: &TableName) -> Vec<TableName> {
        let (mut found, mut open) = (BTreeSet::new(), vec![name]);
        while let Some(child) = open.pop() {
            open.extend(self.entry(child).into_iter().flat_map(Entry::parents).filter(|&parent| found.insert(parent)));
        }
        found.into_iter().filter(|&ancestor| ancestor != name).cloned().collect()
    }

    /// The captured tables.
    pub(crate) fn names(&self) -> Vec<TableName> {
        self.captured().cloned().collect()
    }

    pub(super) fn captured(&self) -> impl Iterator<Item = &TableName> {
        let entries = self.buckets.values().flat_map(|bucket| &bucket.tables);
        entries.filter(|(_, entry)| entry.phase.is_some()).map(|(name, _)| name)
    }

    /// The tables that known ones name as parents.
    pub(super) fn parents(&self) -> impl Iterator<Item = &TableName> {
        self.children.keys()
    }

    pub(crate) fn copying(&self) -> Option<&Arc<Schema>> {
        self.copying.as_ref()
    }

    #[inline]
    pub(crate) fn stale(&self) -> &BTreeSet<TableName> {
        &self.stale
    }

    /// In an order in which neighbours are stored together, so that a checkpoint after some has few new blobs.
    pub(crate) fn stale_by_blob(&self) -> Vec<TableName> {
        self.captured().filter(|name| self.stale.contains(name)).cloned().collect()
    }

    /// How many tables are live, and how many are not.
    pub(crate) fn counts(&self) -> (usize, usize) {
        (self.live, self.stale.len() + usize::from(self.copying.is_some()))
    }

    /// Changes whenever any table's phase or schema does.
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }
}
