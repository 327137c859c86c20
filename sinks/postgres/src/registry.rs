//! `rowtide.tables`: the tables that each sink created, and the state of their copies.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rowtide_core::TableName;

use crate::error::{Error, Result};
use crate::layout::{Column, Layout};
use crate::names::Relation;
use crate::session::Session;

/// Where a source table's rows go at present.
pub struct Target {
    pub id: i64,
    pub source: TableName,
    pub relation: Relation,
    pub layout: Layout,
    /// Whether `relation` is the staging table of a re-copy.
    pub staged: bool,
    pub has_stand_ins: AtomicBool,
    /// The foreign keys' columns that an action has found or given an index.
    pub indexed: Mutex<Vec<Vec<usize>>>,
}

impl Target {
    /// The same table with other columns.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self {
            source: self.source.clone(),
            relation: self.relation.clone(),
            layout,
            has_stand_ins: self.has_stand_ins.load(Ordering::Relaxed).into(),
            indexed: Mutex::default(),
            ..*self
        }
    }
}

/// The columns and key that the sink gave a table.
#[derive(PartialEq)]
pub struct Shape {
    pub columns: Vec<String>,
    pub types: Vec<String>,
    pub key: Vec<String>,
    /// The columns that its index is on: the key, or else those that are stored.
    pub identity: Vec<String>,
}

impl Shape {
    pub fn of(layout: &Layout) -> Self {
        let names = |columns: &[Column]| columns.iter().map(|column| column.name.clone()).collect();
        let types = layout.columns.iter().map(|column| column.ty.to_string()).collect();
        Self { columns: names(&layout.columns), types, key: names(&layout.key), identity: names(layout.identity()) }
    }

    pub fn type_of(&self, column: &str) -> Option<&str> {
        self.columns.iter().position(|name| name == column).map(|index| self.types[index].as_str())
    }
}

/// What the registry says of a source table.
pub struct Entry {
    pub id: i64,
    /// Whether the table that the sink created is still there under its name.
    pub exists: bool,
    pub recopying: bool,
    pub deselected: bool,
    pub has_stand_ins: bool,
    pub shape: Shape,
}

impl Entry {
    pub fn target(&self, source: &TableName, layout: Layout) -> Target {
        Target {
            id: self.id,
            source: source.clone(),
            relation: if self.recopying { Relation::staging(self.id) } else { Relation::live(source) },
            layout,
            staged: self.recopying,
            has_stand_ins: self.has_stand_ins.into(),
            indexed: Mutex::default(),
        }
    }
}

/// One sink's part of the registry.
pub struct Registry {
    pub sink: String,
}

impl Registry {
    pub async fn find(&self, session: &mut Session, source: &TableName) -> Result<Option<Entry>> {
        let row = sqlx::query_as(
            "SELECT id, (relation = to_regclass($4)) IS TRUE, recopying, deselected, has_stand_ins,
                    columns, types, key_columns, identity_columns
             FROM rowtide.tables WHERE sink = $1 AND source_database = $2 AND source_table = $3",
        )
        .bind(&self.sink)
        .bind(&source.database)
        .bind(&source.table)
        .bind(Relation::live(source).to_string())
        .fetch_optional(session.connection())
        .await?;
        Ok(row.map(|(id, exists, recopying, deselected, has_stand_ins, columns, types, key, identity)| Entry {
            id,
            exists,
            recopying,
            deselected,
            has_stand_ins,
            shape: Shape { columns, types, key, identity },
        }))
    }

    /// Fails if a crash would empty one of the tables. Every crash is followed by this check.
    pub async fn check_logged(&self, session: &mut Session) -> Result<()> {
        let unlogged = sqlx::query_scalar(
            "SELECT relation::text FROM rowtide.tables
             WHERE sink = $1 AND NOT deselected AND (SELECT relpersistence FROM pg_class WHERE oid = relation) = 'u'",
        );
        let unlogged: Option<String> = unlogged.bind(&self.sink).fetch_optional(session.connection()).await?;
        let Some(table) = unlogged else { return Ok(()) };
        Err(Error::fatal(
            format!("table {table} was made UNLOGGED, so a crash of Postgres empties it"),
            "make it LOGGED; if there was a crash, delete this sink's row of rowtide.checkpoints to copy every table again",
        ))
    }

    /// Records that the live table of `source` is this sink's, has `shape`, and gets the changes.
    pub async fn register(&self, session: &mut Session, source: &TableName, shape: &Shape) -> Result<()> {
        sqlx::query(
            "INSERT INTO rowtide.tables
                 (sink, source_database, source_table, relation, columns, types, key_columns, identity_columns)
             VALUES ($1, $2, $3, $4::regclass, $5, $6, $7, $8)
             ON CONFLICT (sink, source_database, source_table) DO UPDATE SET relation = excluded.relation,
                 columns = $5, types = $6, key_columns = $7, identity_columns = $8, recopying = false, deselected = false",
        )
        .bind(&self.sink)
        .bind(&source.database)
        .bind(&source.table)
        .bind(Relation::live(source).to_string())
        .bind(&shape.columns)
        .bind(&shape.types)
        .bind(&shape.key)
.bind(&shape.identity)
        .execute(session.connection())
        .await?;
        Ok(())
    }
}

pub async fn set_state(session: &mut Session, id: i64, recopying: bool, deselected: bool) -> Result<()> {
    session
        .run(format!("UPDATE rowtide.tables SET recopying = {recopying}, deselected = {deselected} WHERE id = {id}"))
        .await
}

pub async fn remove(session: &mut Session, id: i64) -> Result<()> {
    session.run(format!("DELETE FROM rowtide.tables WHERE id = {id}")).await
}

/// Fails, and says whose it is, if something has the name of `relation`.
pub async fn check_vacant(session: &mut Session, relation: &Relation) -> Result<()> {
    let owner: Option<Option<String>> = sqlx::query_scalar(
        "SELECT (SELECT min(sink) FROM rowtide.tables WHERE relation = found) FROM to_regclass($1) found
         WHERE found IS NOT NULL",
    )
    .bind(relation.to_string())
    .fetch_optional(session.connection())
    .await?;
    match owner {
        None => Ok(()),
        Some(None) => Err(Error::fatal(
            format!("{relation} already exists in Postgres, and Rowtide did not create it"),
            "rename or drop it, or leave the table out",
        )),
        Some(Some(sink)) => Err(Error::fatal(
            format!("{relation} belongs to the sink {sink:?}"),
            "give this sink that name, or drop the table, or leave the table out",
        )),
    }
}

/// Whether a foreign key points at `relation`, so that deleting a row only to insert it again may do harm.
pub async fn is_referenced(session: &mut Session, relation: &Relation) -> Result<bool> {
    // No index finds constraints by the table that they point at, but each has triggers there.
    let query = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = $1::regclass
                        AND (SELECT confrelid FROM pg_constraint WHERE oid = tgconstraint) = tgrelid)",
    );
    Ok(query.bind(relation.to_string()).fetch_one(session.connection()).await?)
}
