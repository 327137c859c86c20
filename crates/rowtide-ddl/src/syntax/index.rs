//! The definitions of indexes, foreign keys and checks.

use rowtide_model::{Rule, TableName};

use super::{IndexEdit, Parser};
use crate::cursor::Cursor;

const MOST_PARTS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IndexKind {
    Primary,
    Unique,
    Plain,
    Fulltext,
    Spatial,
    /// The index that the server adds for a foreign key, unless another serves it.
    Implied,
}

pub(crate) struct IndexDefinition {
    pub(crate) kind: IndexKind,
    pub(crate) name: Option<String>,
    pub(crate) parts: Vec<PartDefinition>,
    pub(crate) visible: bool,
}

pub(crate) struct PartDefinition {
    /// `None` for an expression.
    pub(crate) column: Option<String>,
    pub(crate) prefix: Option<u32>,
    pub(crate) descending: bool,
}

/// A new foreign key.
pub(crate) struct Reference {
    pub(crate) name: Option<String>,
    pub(crate) columns: Vec<String>,
    pub(crate) parent: TableName,
    pub(crate) parent_columns: Vec<String>,
    pub(crate) on_delete: Rule,
    pub(crate) on_update: Rule,
}

impl IndexDefinition {
    pub(super) fn new(kind: IndexKind, name: Option<String>, parts: Vec<PartDefinition>) -> Self {
        Self {
            kind,
            name: if kind == IndexKind::Primary { Some("PRIMARY".into()) } else { name },
            parts,
            visible: true,
        }
    }
}

impl PartDefinition {
    pub(super) fn whole(column: &str) -> Self {
        Self { column: Some(column.to_owned()), prefix: None, descending: false }
    }
}

impl Parser<'_> {
    pub(super) fn create_index(&mut self) -> Option<()> {
        let replaces = self.cursor.accept("OR REPLACE");
        let kind = self.index_kind()?;
        let if_missing = self.cursor.accept("IF NOT EXISTS");
        let name = self.cursor.name()?;
        self.index_method()?;
        self.cursor.expect("ON")?;
        self.cursor.table()?;
        if replaces && self.has_index(&name) {
            self.alteration.index_edits.push((name.clone(), IndexEdit::Drop));
        }
        self.index_body(kind, Some(name), if_missing)
    }

    pub(super) fn add_constraint(&mut self) -> Option<()> {
        let constraint = self.constraint_name()?;
        if self.cursor.sees("CHECK") {
            return self.check();
        }
        let kind = self.index_kind()?;
        let if_missing = self.cursor.accept("IF NOT EXISTS");
        let name = if self.cursor.sees("USING") { None } else { self.cursor.name() };
        if kind == IndexKind::Implied {
            return self.foreign_key(constraint, name, if_missing);
        }
        self.index_method()?;
        self.index_body(kind, name.or(constraint), if_missing)
    }

    pub(super) fn constraint_name(&mut self) -> Option<Option<String>> {
        let cursor = &mut self.cursor;
        if !cursor.accept("CONSTRAINT")
            || ["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"].iter().any(|word| cursor.sees(word))
        {
            return Some(None);
        }
        let is_conditional = cursor.accept("IF NOT EXISTS");
        let name = cursor.name()?;
        (!is_conditional || cursor.sees("CHECK")).then_some(Some(name))
    }

    /// The statement fails if a row breaks the check.
    pub(super) fn check(&mut self) -> Option<()> {
        self.cursor.expect("CHECK")?;
        self.cursor.skip_parentheses()?;
        self.enforcement();
        self.alteration.may_copy_rows = true;
        Some(())
    }

    fn index_kind(&mut self) -> Option<IndexKind> {
        let kind = match self.cursor.keyword()?.as_str() {
            "INDEX" | "KEY" => return Some(IndexKind::Plain),
            "PRIMARY" => IndexKind::Primary,
            "UNIQUE" => IndexKind::Unique,
            "FULLTEXT" => IndexKind::Fulltext,
            "SPATIAL" => IndexKind::Spatial,
            "FOREIGN" => IndexKind::Implied,
            _ => return None,
        };
        self.cursor.accept_any(&["INDEX", "KEY"]);
        Some(kind)
    }

    /// Whether there was one. MySQL's InnoDB makes a B-tree when it is asked for a hash.
    fn index_method(&mut self) -> Option<bool> {
        if !self.cursor.accept_any(&["USING", "TYPE"]) {
            return Some(false);
        }
        (self.cursor.accept("BTREE") || !self.cursor.session.server.is_mariadb && self.cursor.accept("HASH"))
            .then_some(true)
    }

    pub(super) fn index_visibility(&mut self) -> Option<bool> {
        let is_hidden = self.cursor.accept_any(&["INVISIBLE", "IGNORED"]);
        (is_hidden || self.cursor.accept_any(&["VISIBLE", "NOT IGNORED"])).then_some(!is_hidden)
    }

    fn index_body(&mut self, kind: IndexKind, name: Option<String>, if_missing: bool) -> Option<()> {
        let mut index = IndexDefinition::new(kind, name, self.cursor.list(MOST_PARTS, part)?);
        self.cursor.skip_wait();
        loop {
            if let Some(visible) = self.index_visibility() {
                index.visible = visible;
            } else if self.cursor.accept_any(&["COMMENT", "KEY_BLOCK_SIZE =", "KEY_BLOCK_SIZE", "WITH PARSER"]) {
                self.cursor.next()?;
            } else if !self.index_method()? {
                return self.add_index(index, if_missing);
            }
        }
    }

    fn add_index(&mut self, index: IndexDefinition, if_missing: bool) -> Option<()> {
        let counts = !if_missing || !self.has_index(index.name.as_ref()?);
        if self.note(index.name.as_deref().unwrap_or_default(), counts)? {
            self.alteration.new_indexes.push(index);
        }
        Some(())
    }

    fn foreign_key(&mut self, constraint: Option<String>, index: Option<String>, if_missing: bool) -> Option<()> {
        let columns = self.cursor.list(MOST_PARTS, Cursor::name)?;
        self.cursor.expect("REFERENCES")?;
        let parent = self.cursor.table_in(&self.before.name.database)?;
        let parent_columns = self.cursor.list(MOST_PARTS, Cursor::name)?;
        let (mut on_delete, mut on_update) = (Rule::Restrict, Rule::Restrict);
        while self.cursor.accept("ON") {
            match self.cursor.keyword()?.as_str() {
                "DELETE" => on_delete = self.rule()?,
                "UPDATE" => on_update = self.rule()?,
                _ => return None,
            }
        }
        let index = constraint.clone().or(index);
        let server = self.cursor.session.server;
        let takes_index_name = server.is_mariadb || ((8, 0, 0)..(8, 0, 16)).contains(&server.version);
        let name = if takes_index_name { index.clone() } else { constraint };
        let parts = columns.iter().map(|column| PartDefinition::whole(column)).collect();
        self.add_index(IndexDefinition::new(IndexKind::Implied, index, parts), if_missing)?;
        let counts = !if_missing || !self.has_foreign_key(name.as_ref()?);
        if self.note(name.as_deref().unwrap_or_default(), counts)? {
            self.alteration.new_foreign_keys.push(Reference {
                name,
                columns,
                parent,
                parent_columns,
                on_delete,
                on_update,
            });
        }
        self.alteration.may_copy_rows = true;
        Some(())
    }

    fn rule(&mut self) -> Option<Rule> {
        let rules = [("CASCADE", Rule::Cascade), ("SET NULL", Rule::SetNull)];
        let action = rules.into_iter().find(|(phrase, _)| self.cursor.accept(phrase)).map(|(_, rule)| rule);
        action.or_else(|| self.cursor.accept_any(&["RESTRICT", "NO ACTION", "SET DEFAULT"]).then_some(Rule::Restrict))
    }
}

fn part(cursor: &mut Cursor<'_>) -> Option<PartDefinition> {
    let column = cursor.name();
    let mut prefix = None;
    if column.is_none() {
        cursor.skip_parentheses()?;
    } else if cursor.sees("(") {
        prefix = cursor.list(1, Cursor::number)?.pop();
    }
    Some(PartDefinition { column, prefix, descending: !cursor.accept("ASC") && cursor.accept("DESC") })
}
