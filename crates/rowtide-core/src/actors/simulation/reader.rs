//! A copy's reads from the model. Each takes every liberty that a real server has.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use rowtide_model::{
    BatchBuilder, Column, ColumnType, ForeignKey, Index, IndexPart, Op, Origin, Position, Rule, Table, TableName, Value,
};

use super::world::{CHILD, DATABASE, IDS, KEYLESS, PARENT, Row, TABLES, World};
use crate::Error;
use crate::copy::Key;
use crate::copy::testing::{Fault, News, Paging, Read, SmallTable, Steps, Tables};
use crate::server::Description;
use crate::state::Schema;

pub(super) fn name(table: usize) -> TableName {
    TableName::new(DATABASE, TABLES[table])
}

pub(super) fn number(name: &TableName) -> usize {
    TABLES.iter().position(|table| *table == name.table).unwrap()
}

fn table(number: usize, cascades: bool) -> Table {
    let column = |name| Column::new(name, ColumnType::Integer { bytes: 4, unsigned: false });
    let mut table = Table::new(name(number), ["id", "link", "value"].map(column).into(), Vec::new());
    if number != KEYLESS {
        let parts = vec![IndexPart { column: Some(0), prefix: None, descending: false }];
        table.indexes.push(Index {
            name: "PRIMARY".into(),
            unique: true,
            visible: true,
            method: "BTREE".into(),
            parts,
        });
        table.key.push(0);
    }
    table.foreign_keys.extend((number == CHILD).then(|| ForeignKey {
        name: "link".into(),
        columns: vec![1],
        parent: name(PARENT),
        parent_columns: vec!["id".into()],
        on_delete: if cascades { Rule::Cascade } else { Rule::SetNull },
        on_update: Rule::Restrict,
    }));
    table
}

fn chunk<'a>(table: &Arc<Table>, rows: impl IntoIterator<Item = &'a Row>) -> BatchBuilder {
    let mut chunk = BatchBuilder::default();
    chunk.begin_group(table.clone(), Origin::default());
    for row in rows {
        let first = chunk.values().len();
        row.iter().for_each(|value| chunk.values().push(value.map_or(Value::Null, Value::Int)));
        chunk.push_change(Op::Read, first, 0);
    }
    chunk
}

/// The key of each id.
static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let rows: Vec<_> = (0..IDS as i64).map(|id| [Some(id); 3]).collect();
    chunk(&Arc::new(table(PARENT, false)), &rows).changes().map(|change| Key::of(change.row())).collect()
});

impl World {
    pub(super) fn rank_of_key(&self, key: &Key) -> usize {
        self.order.iter().position(|&id| KEYS[id as usize] == *key).unwrap()
    }

    /// The time that a question takes, in which the connection may break.
    async fn round_trip(&self) -> Result<(), Error> {
        self.pause(3).await;
        if self.fails(150) { Err(Error::Unreachable("a copy's connection broke".into())) } else { Ok(()) }
    }

    /// Returns the version that was the last when it was called.
    async fn wait_until_visible(&self) -> Result<usize, Error> {
        let version = self.past().versions.len() - 1;
        while self.past().visible < version {
            self.round_trip().await?;
        }
        Ok(version)
    }

    /// Several connections read at once, so a later read may be from an earlier view.
    fn select(&self, table: &Arc<Table>, oldest: usize, is_chosen: impl Fn(&&Row) -> bool) -> BatchBuilder {
        let past = self.past();
        let (_, view) = &past.versions[oldest + self.random(past.visible - oldest + 1)];
        chunk(table, view[number(&table.name)].iter().filter(is_chosen))
    }

    async fn read_paged(&self, table: &Arc<Table>, cursor: Option<Key>, steps: &Steps) -> Result<(), Fault> {
        let oldest = self.wait_until_visible().await?;
        let mut first = cursor.map_or(0, |key| self.rank_of_key(&key) + 1);
        loop {
            self.round_trip().await?;
            let last = first + self.random(3);
            let rows = self.select(table, oldest, |row| (first..=last).contains(&self.rank(row)));
            let upto = self.order.get(last).map(|&id| KEYS[id as usize].clone());
            steps.send(Tables::log_end(self).await?, News::Chunk { rows, upto }).await?;
            if last >= IDS {
                return Ok(());
            }
            first = last + 1;
        }
    }

    async fn read_whole(&self, table: &Arc<Table>, steps: &Steps) -> Result<(), Fault> {
        self.round_trip().await?;
        // The momentary lock.
        self.reveal();
        let position = self.log_end();
        steps.send(position.clone(), News::Frozen).await?;
        for part in self.rows_at(number(&table.name), position.offset).chunks(2) {
            self.round_trip().await?;
            steps.send(position.clone(), News::Part { rows: chunk(table, part), is_last: false }).await?;
        }
        Ok(steps.send(position, News::Part { rows: chunk(table, []), is_last: true }).await?)
    }
}

#[async_trait]
impl Tables for World {
    async fn log_end(&self) -> Result<Position, Error> {
        self.round_trip().await.map(|()| World::log_end(self))
    }

    async fn describe(&self, name: &TableName, _keyless: bool) -> Result<Option<Description>, Error> {
        self.round_trip().await?;
        let table = table(number(name), self.cascades);
        let watched = |key: &ForeignKey| (key.parent.clone(), Some(Schema::watched(self::table(PARENT, false), true)));
        let ancestors = table.foreign_keys.iter().map(watched).collect();
        Ok(Some(Description { schema: Schema::new(table, true, false, Vec::new()), ancestors }))
    }

    async fn read(&self, read: Read, steps: &Steps) -> Result<(), Fault> {
        match read.paging {
            Some(_) => self.read_paged(&read.schema.table, read.cursor, steps).await,
            None => self.read_whole(&read.schema.table, steps).await,
        }
    }

    async fn read_group(&self, names: Vec<TableName>) -> Vec<SmallTable> {
        let (Ok(oldest), mut group) = (self.wait_until_visible().await, Vec::new()) else { return Vec::new() };
        for name in names.iter().filter(|name| number(name) != CHILD && self.random(3) == 0) {
            if let Ok(Some(description)) = self.describe(name, false).await {
                group.push(SmallTable { rows: self.select(&description.schema.table, oldest, |_| true), description });
            }
        }
        group
    }

    async fn are_up_to(&self, _: &Paging, keys: &[&Key], bound: &Key) -> Result<Vec<bool>, Error> {
        if !keys.is_empty() {
            self.round_trip().await?;
        }
        Ok(keys.iter().map(|key| self.rank_of_key(key) <= self.rank_of_key(bound)).collect())
    }

    async fn rest(&self) {}
}
