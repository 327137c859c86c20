//! Which columns of the captured tables a sink gets.

use std::fmt;

use rowtide_model::{Table, TableName};
use wildmatch::WildMatch;

use super::tables::Pattern;
use crate::Error;

/// Patterns such as `!shop.users.password`. Of a table that an including pattern names, a sink gets only the
/// included columns; of any other, all. Either way it gets none that is excluded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ColumnFilter(Vec<ColumnPattern>);

#[derive(Clone, Debug, PartialEq)]
struct ColumnPattern {
    table: Pattern,
    /// In lower case, since MySQL ignores the case of column names.
    column: WildMatch,
}

impl ColumnPattern {
    fn matches(&self, table: &TableName, column: &str) -> bool {
        self.table.matches(table) && self.column.matches(&column.to_lowercase())
    }
}

impl fmt::Display for ColumnPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.table, self.column.pattern().escape_debug())
    }
}

impl ColumnFilter {
    pub(crate) fn new(patterns: &[String], database: Option<&str>) -> Result<Self, Error> {
        let parse = |text: &String| {
            let (table, column) = text.trim().rsplit_once('.')?;
            Some(ColumnPattern {
                table: Pattern::new(table, database).ok()?,
                column: WildMatch::new(&column.to_lowercase()),
            })
        };
        let malformed =
            |text| format!("the column pattern {text:?} is not DATABASE.TABLE.COLUMN; write it like !shop.users.email");
        patterns
            .iter()
            .map(|text| parse(text).ok_or_else(|| Error::Config(malformed(text))))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub(super) fn to_lowercase(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|old| ColumnPattern { table: old.table.to_lowercase(), column: old.column.clone() })
                .collect(),
        )
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The positions of the columns that are left out.
    pub(crate) fn omitted(&self, table: &Table) -> Vec<usize> {
        let is_listed = self.0.iter().any(|pattern| !pattern.table.excludes && pattern.table.matches(&table.name));
        let is_omitted = |&index: &usize| {
            let any = |excludes| {
                let mut patterns = self.0.iter().filter(|pattern| pattern.table.excludes == excludes);
                patterns.any(|pattern| pattern.matches(&table.name, &table.columns[index].name))
            };
            any(true) || (is_listed && !any(false))
        };
        (0..table.columns.len()).filter(is_omitted).collect()
    }

    /// Refuses a pattern that matches none of `columns`, since a misspelt one would let its column through.
    pub(crate) fn check_all_match(&self, columns: &[(TableName, String)]) -> Result<(), Error> {
        let Some(pattern) =
            self.0.iter().find(|pattern| !columns.iter().any(|(table, name)| pattern.matches(table, name)))
        else {
            return Ok(());
        };
        Err(Error::Config(format!(
            "the pattern {pattern} matches no column of the sink's tables; correct or remove it"
        )))
    }

    /// Refuses a choice that would merge rows, or let a column through that was renamed.
    pub(crate) fn check(&self, table: &Table) -> Result<(), Error> {
        let refuse = |cause: String| Err(Error::table(&table.name, cause, "change the sink's column patterns"));
        let omitted = self.omitted(table);
        if let Some(&index) = table.key.iter().find(|index| omitted.contains(index)) {
            return refuse(format!("its key needs the column {:?}, which is left out", table.columns[index].name));
        }
        if omitted.len() == table.columns.len() {
            return refuse("every column is left out".into());
        }
        let mut own = self.0.iter().filter(|pattern| pattern.table.excludes && pattern.table.names_only(&table.name));
        match own.find(|pattern| !table.columns.iter().any(|column| pattern.matches(&table.name, &column.name))) {
            Some(pattern) => refuse(format!("{pattern} no longer matches a column, which may have another name now")),
            None => Ok(()),
        }
    }
}
