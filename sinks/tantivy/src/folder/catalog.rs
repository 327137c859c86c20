//! The index's tables and their columns, in shards, so that a change to one table writes few of the others.

use std::collections::BTreeMap;
use std::path::Path;

use rowtide_core::{Table, TableName};
use sha2::{Digest, Sha256};

use super::SideFiles;
use crate::error::Result;
use crate::layout::automatic::Kind;
use crate::layout::identity;

const SHARDS: usize = 32;

type Columns = Vec<(String, Kind)>;

#[derive(Default)]
struct Shard {
    tables: BTreeMap<TableName, Columns>,
    /// The side file that holds `tables`, unless they are none or have changed.
    file: Option<String>,
}

#[derive(Default)]
pub struct Catalog([Shard; SHARDS]);

impl Catalog {
    pub fn load(index: &Path, files: &[Option<String>]) -> Result<Self> {
        let mut catalog = Self::default();
        for (shard, file) in catalog.0.iter_mut().zip(files) {
            if let Some(name) = file {
                let tables: Vec<_> = serde_json::from_str(&SideFiles::read(index, name)?)
                    .map_err(|error| SideFiles::damaged(name, error))?;
                *shard = Shard { tables: tables.into_iter().collect(), file: file.clone() };
            }
        }
        Ok(catalog)
    }

    /// Writes the shards that have changed, and gives the files of all.
    pub fn save(&mut self, files: &mut SideFiles) -> Result<Vec<Option<String>>> {
        for shard in self.0.iter_mut().filter(|shard| shard.file.is_none() && !shard.tables.is_empty()) {
            let text = serde_json::to_string(&Vec::from_iter(&shard.tables))?;
            let name = format!("tables-{}", hex::encode(&Sha256::digest(&text)[..12]));
            files.put(&name, &text)?;
            shard.file = Some(name);
        }
        Ok(self.0.iter().map(|shard| shard.file.clone()).collect())
    }

    pub fn tables(&self) -> impl Iterator<Item = (&TableName, &Columns)> {
        self.0.iter().flat_map(|shard| &shard.tables)
    }

    pub fn columns(&self, name: &TableName) -> Option<&Columns> {
        self.0[shard_of(name)].tables.get(name)
    }

    pub fn contains(&self, name: &TableName) -> bool {
        self.columns(name).is_some()
    }

    pub fn set(&mut self, table: &Table) {
        let columns: Columns = table.columns.iter().map(|column| (column.name.clone(), Kind::of(&column.ty))).collect();
        let shard = &mut self.0[shard_of(&table.name)];
        if shard.tables.get(&table.name) != Some(&columns) {
            shard.tables.insert(table.name.clone(), columns);
            shard.file = None;
        }
    }

    pub fn remove(&mut self, name: &TableName) {
        let shard = &mut self.0[shard_of(name)];
        if shard.tables.remove(name).is_some() {
            shard.file = None;
        }
    }
}

fn shard_of(name: &TableName) -> usize {
    usize::from(Sha256::digest(identity::of_table(name))[0]) % SHARDS
}
