//! Reads ALTER TABLE, CREATE INDEX and DROP INDEX into what they ask for.
//!
//! A function here gives `None` for anything that it does not know.

mod clauses;
mod column;
mod data_type;
mod index;
mod literal;
mod options;
mod partitions;

use rowtide_model::Table;

pub(crate) use column::{ColumnDefinition, Place};
pub(crate) use data_type::{DataType, TypeKind};
pub(crate) use index::{IndexDefinition, IndexKind, PartDefinition, Reference};
pub(crate) use literal::{DefaultClause, Literal};

use crate::collation::CollationChoice;
use crate::cursor::Cursor;
use crate::{NOT_UNDERSTOOD, NotReplayable, Session, require, same_name};

/// Twice the columns that a table can have. It bounds the work of matching clauses with each other.
const MOST_NAMES: usize = 2048;

/// The variables that MariaDB's SET STATEMENT can set without changing what the statement means.
const NEUTRAL_VARIABLES: &[&str] =
    &["ALTER_ALGORITHM", "FOREIGN_KEY_CHECKS", "INNODB_LOCK_WAIT_TIMEOUT", "LOCK_WAIT_TIMEOUT", "MAX_STATEMENT_TIME"];

/// All that one statement asks for. The server applies it by kind, not in the order in which it is written.
#[derive(Default)]
pub(crate) struct Alteration {
    /// In the order in which they are written.
    pub(crate) defined_columns: Vec<ColumnDefinition>,
    pub(crate) column_edits: Vec<(String, ColumnEdit)>,
    /// In the order in which they are written, with one for each new foreign key.
    pub(crate) new_indexes: Vec<IndexDefinition>,
    pub(crate) index_edits: Vec<(String, IndexEdit)>,
    pub(crate) new_foreign_keys: Vec<Reference>,
    pub(crate) dropped_foreign_keys: Vec<String>,
    /// The table's new default.
    pub(crate) collation: CollationChoice,
    /// What CONVERT TO names.
    pub(crate) conversion: Option<CollationChoice>,
    /// Whether a clause other than a column's can make the server write each row anew.
    pub(crate) may_copy_rows: bool,
}

/// What a clause does to a column without defining it.
pub(crate) enum ColumnEdit {
    Drop,
    Rename(String),
    Default(Option<DefaultClause>),
}

pub(crate) enum IndexEdit {
    Drop,
    Rename(String),
    Visible(bool),
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    before: &'a Table,
    alteration: Alteration,
    /// The names in the clauses that count.
    named: Vec<String>,
    /// The names in the clauses that IF EXISTS or IF NOT EXISTS took out.
    passed_over: Vec<String>,
    /// Why a clause that is known cannot be followed.
    refusal: Option<&'static str>,
}

pub(crate) fn parse(sql: &[u8], session: &Session<'_>, before: &Table) -> Result<Alteration, NotReplayable> {
    let (cursor, alteration) = (Cursor::new(sql, session), Alteration::default());
    let mut parser = Parser { cursor, before, alteration, named: Vec::new(), passed_over: Vec::new(), refusal: None };
    parser.statement().ok_or(parser.refusal.map_or(NOT_UNDERSTOOD, NotReplayable))?;
    let is_named = |name: &String| parser.named.iter().any(|other| same_name(name, other));
    require(!parser.passed_over.iter().any(is_named), "a conditional clause depends on another clause")?;
    Ok(parser.alteration)
}

impl Parser<'_> {
    fn statement(&mut self) -> Option<()> {
        if self.cursor.accept("SET STATEMENT") {
            self.statement_variables()?;
        }
        match self.cursor.keyword()?.as_str() {
            "ALTER" => self.alter_table()?,
            "CREATE" => self.create_index()?,
            "DROP" => {
                self.cursor.expect("INDEX")?;
                self.drop_index()?;
                self.cursor.expect("ON")?;
                self.target()?;
            }
            _ => return None,
        }
        while self.cursor.sees("ALGORITHM") || self.cursor.sees("LOCK") {
            self.option()?;
        }
        while self.cursor.accept(";") {}
        self.cursor.peek(0).is_none().then_some(())
    }

    fn statement_variables(&mut self) -> Option<()> {
        while !self.cursor.accept("FOR") {
            self.cursor.accept_any(NEUTRAL_VARIABLES).then_some(())?;
            self.cursor.expect("=")?;
            self.cursor.next();
            self.cursor.accept(",");
            self.alteration.may_copy_rows = true;
        }
        Some(())
    }

    fn alter_table(&mut self) -> Option<()> {
        self.cursor.accept("ONLINE");
        if self.cursor.accept("IGNORE") {
            return self.refuse("ALTER IGNORE can remove rows and change values");
        }
        self.cursor.expect("TABLE")?;
        self.cursor.accept("IF EXISTS");
        self.target()?;
        // Table options and partitioning need no comma before them.
        while self.cursor.peek(0).is_some() && !self.cursor.sees(";") {
            self.clause()?;
            self.cursor.accept(",");
        }
        Some(())
    }

    fn target(&mut self) -> Option<()> {
        self.cursor.table()?;
        self.cursor.skip_wait();
        Some(())
    }

    /// Notes a name that a clause is about, and whether that clause counts.
    fn note(&mut self, name: &str, counts: bool) -> Option<bool> {
        if counts { &mut self.named } else { &mut self.passed_over }.push(name.to_owned());
        (self.named.len() + self.passed_over.len() <= MOST_NAMES).then_some(counts)
    }

    fn refuse<T>(&mut self, reason: &'static str) -> Option<T> {
        self.refusal = Some(reason);
        None
    }

    fn has_column(&self, name: &str) -> bool {
        self.before.columns.iter().any(|column| same_name(&column.name, name))
    }

    fn has_index(&self, name: &str) -> bool {
        self.before.indexes.iter().any(|index| same_name(&index.name, name))
    }

    fn has_foreign_key(&self, name: &str) -> bool {
        self.before.foreign_keys.iter().any(|key| same_name(&key.name, name))
    }
}
