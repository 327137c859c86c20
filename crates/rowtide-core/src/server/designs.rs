//! Remembers schemas by the text of SHOW CREATE TABLE.
//!
//! A server with thousands of tables mostly has many of one design, and answers that statement thirty times sooner
//! than the questions to `information_schema`.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use rowtide_model::{Table, TableName};

use super::sql;

const MOST_DESIGNS: usize = 1000;

/// The statement without the table's name and its counter.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Design(String);

impl Design {
    /// `None` if the statement may have lost characters, so that different tables could look alike.
    pub(super) fn of(name: &TableName, statement: &str) -> Option<Self> {
        let rest = statement.strip_prefix(&format!("CREATE TABLE {}", sql::identifier(&name.table)))?;
        let (definitions, options) = rest.split_once("\n) ENGINE=InnoDB ")?;
        let options =
            options.strip_prefix("AUTO_INCREMENT=").map_or(Some(options), |it| Some(it.split_once(' ')?.1))?;
        (!rest.contains(['?', '\u{FFFD}'])).then(|| Self(format!("{definitions}\n{options}")))
    }
}

/// A table of each design.
#[derive(Debug, Default)]
pub(crate) struct Designs(Mutex<HashMap<Design, Table>>);

impl Designs {
    pub(super) fn find(&self, design: &Design) -> Option<Table> {
        self.tables().get(design).cloned()
    }

    pub(super) fn remember(&self, design: Design, table: &Table) {
        let mut tables = self.tables();
        if tables.len() < MOST_DESIGNS {
            tables.insert(design, table.clone());
        }
    }

    pub(crate) fn clear(&self) {
        *self.tables() = HashMap::new();
    }

    fn tables(&self) -> MutexGuard<'_, HashMap<Design, Table>> {
        self.0.lock().expect("nothing panics with the designs locked")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn design(name: &str, column: &str, options: &str) -> Option<Design> {
        let statement = format!("CREATE TABLE `{name}` (\n  {column}\n) ENGINE={options}DEFAULT CHARSET=utf8mb4");
        Design::of(&TableName::new("d", name), &statement)
    }

    #[test]
    fn only_the_name_and_the_counter_may_differ() {
        let plain = design("a", "`id` int", "InnoDB ").unwrap();
        assert_eq!(design("b", "`id` int", "InnoDB AUTO_INCREMENT=7 ").unwrap(), plain);
        assert_ne!(design("a", "`id` bigint", "InnoDB ").unwrap(), plain);
        assert_eq!([design("a", "`id` int", "MyISAM "), design("a", "`e` enum('?')", "InnoDB ")], [None, None]);
    }
}
