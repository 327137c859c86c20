//! Which tables are captured.

use std::fmt;

use rowtide_model::TableName;
use wildmatch::WildMatch;

use crate::Error;

/// A wildcard does not match these databases; a pattern must name them.
const SYSTEM_DATABASES: [&str; 4] = ["information_schema", "mysql", "performance_schema", "sys"];

/// Patterns such as `shop.*` and `!shop.tmp_*`. A table is captured if one includes it and none excludes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TableFilter(Vec<Pattern>);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pattern {
    pub(super) excludes: bool,
    database: WildMatch,
    table: WildMatch,
}

impl TableFilter {
    /// A pattern without a database is in `database`. With no pattern that includes, all of `database` is.
    pub(crate) fn new(patterns: &[String], database: Option<&str>) -> Result<Self, Error> {
        let patterns = patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty());
        let mut patterns = patterns.map(|pattern| Pattern::new(pattern, database)).collect::<Result<Vec<_>, _>>()?;
        if patterns.iter().all(|pattern| pattern.excludes) {
            let none = |_| "no tables are chosen; give a pattern such as shop.*, or a database in the source URL";
            patterns.push(Pattern::new("*", database).map_err(|error| Error::Config(none(error).into()))?);
        }
        Ok(Self(patterns))
    }

    pub(crate) fn to_lowercase(&self) -> Self {
        Self(self.0.iter().map(Pattern::to_lowercase).collect())
    }

    pub(crate) fn matches(&self, name: &TableName) -> bool {
        let any = |excludes| self.0.iter().any(|pattern| pattern.excludes == excludes && pattern.matches(name));
        any(false) && !any(true)
    }

    /// The including patterns that match none of `names`.
    pub(crate) fn unmatched(&self, names: &[TableName]) -> impl Iterator<Item = impl fmt::Display> {
        self.0.iter().filter(|pattern| !pattern.excludes && !names.iter().any(|name| pattern.matches(name)))
    }
}

impl Pattern {
    pub(super) fn new(text: &str, default_database: Option<&str>) -> Result<Self, Error> {
        // It is not quoted, since it may hold a password.
        if text.contains("://") {
            return Err(Error::Config("a table pattern is a URL; write it like shop.*".into()));
        }
        let names = text.strip_prefix('!').unwrap_or(text);
        match names.split_once('.').or(default_database.map(|database| (database, names))) {
            Some((database, table)) if !database.is_empty() && !table.is_empty() => {
                Ok(Self { excludes: names != text, database: WildMatch::new(database), table: WildMatch::new(table) })
            }
            _ => Err(Error::Config(format!("the table pattern {text:?} is not DATABASE.TABLE; write it like shop.*"))),
        }
    }

    pub(super) fn to_lowercase(&self) -> Self {
        let lower = |pattern: &WildMatch| WildMatch::new(&pattern.pattern().to_lowercase());
        Self { database: lower(&self.database), table: lower(&self.table), ..*self }
    }

    /// Whether it spells out this name, with no wildcard.
    pub(super) fn names_only(&self, name: &TableName) -> bool {
        self.database.pattern() == name.database && self.table.pattern() == name.table
    }

    pub(super) fn matches(&self, name: &TableName) -> bool {
        self.database.matches(&name.database)
            && self.table.matches(&name.table)
            && (!SYSTEM_DATABASES.contains(&name.database.as_str()) || self.database.pattern() == name.database)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = TableName::new(self.database.pattern(), self.table.pattern());
        write!(f, "{}{name}", if self.excludes { "!" } else { "" })
    }
}

impl fmt::Display for TableFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Pattern::to_string).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter(patterns: &str, database: Option<&str>) -> Result<TableFilter, Error> {
        TableFilter::new(&patterns.split(',').map(String::from).collect::<Vec<_>>(), database)
    }

    #[test]
    fn includes_and_excludes_in_any_order() {
        let filter = filter("!shop.tmp_*, shop.*,*.user,mysql.db,notes,", Some("app")).unwrap();
        let captured = |database, table| filter.matches(&TableName::new(database, table));
        assert!(
            captured("shop", "a.b") && captured("crm", "user") && captured("mysql", "db") && captured("app", "notes")
        );
        assert!(!captured("shop", "tmp_1") && !captured("Shop", "a") && !captured("mysql", "user"));
    }

    #[test]
    fn needs_a_database() {
        assert_eq!(filter("!tmp", Some("app")).unwrap().to_string(), "!app.tmp,app.*");
        assert!(filter("orders", None).unwrap_err().to_string().contains("DATABASE.TABLE"));
        assert!(filter("", None).unwrap_err().to_string().contains("no tables are chosen"));
    }
}
