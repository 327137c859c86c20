//! Reads a table's foreign keys from SHOW CREATE TABLE.
//!
//! MariaDB hides `REFERENTIAL_CONSTRAINTS` from an account that has only SELECT, and shows no rows rather than fail.

use rowtide_model::{ForeignKey, Rule, Table, TableName};

use super::NameCase;
use crate::Error;

/// The keys in order of their names.
pub(super) fn read(statement: &str, names: NameCase, table: &Table) -> Result<Vec<ForeignKey>, Error> {
    let cause = "its foreign keys in SHOW CREATE TABLE are not understood";
    parse(statement, names, table)
        .ok_or_else(|| Error::table(&table.name, cause, format!("leave it out with the pattern !{}", table.name)))
}

fn parse(statement: &str, names: NameCase, table: &Table) -> Option<Vec<ForeignKey>> {
    let mut keys = Vec::new();
    // Inside a string the server escapes a line break, and inside a name it doubles a backtick.
    for (start, marker) in statement.match_indices("\n  CONSTRAINT ") {
        let mut text = Text(&statement[start + marker.len()..]);
        if let Some(name) = text.name()
            && text.accept(" FOREIGN KEY ")
        {
            keys.push(text.foreign_key(name, names, table)?);
        }
    }
    keys.sort_by(|a, b| a.name.cmp(&b.name));
    Some(keys)
}

/// The rest of the statement.
struct Text<'a>(&'a str);

impl Text<'_> {
    fn foreign_key(&mut self, name: String, names: NameCase, table: &Table) -> Option<ForeignKey> {
        let position =
            |name: &String| table.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase());
        let columns = self.names()?.iter().filter_map(position).collect();
        let first = self.accept(" REFERENCES ").then(|| self.name())??;
        let parent = match self.accept(".") {
            true => TableName::new(first, self.name()?),
            false => TableName::new(&table.name.database, first),
        };
        let parent_columns = self.accept(" ").then(|| self.names())??;
        let rules = self.0.lines().next().unwrap_or_default();
        let rule = |event: &str| match rules.split_once(event) {
            Some((_, action)) if action.starts_with("CASCADE") => Rule::Cascade,
            Some((_, action)) if action.starts_with("SET NULL") => Rule::SetNull,
            _ => Rule::Restrict,
        };
        let (on_delete, on_update) = (rule(" ON DELETE "), rule(" ON UPDATE "));
        Some(ForeignKey { name, columns, parent: names.table(parent), parent_columns, on_delete, on_update })
    }

    /// A list in parentheses.
    fn names(&mut self) -> Option<Vec<String>> {
        let mut names = Vec::new();
        while self.accept(if names.is_empty() { "(" } else { ", " }) || self.accept(",") {
            names.push(self.name()?);
        }
        self.accept(")").then_some(names)
    }

    fn name(&mut self) -> Option<String> {
        let mut parts = Vec::new();
        while self.accept("`") {
            let (part, rest) = self.0.split_once('`')?;
            parts.push(part);
            self.0 = rest;
        }
        (!parts.is_empty()).then(|| parts.join("`"))
    }

    fn accept(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start).inspect(|rest| self.0 = rest).is_some()
    }
}
