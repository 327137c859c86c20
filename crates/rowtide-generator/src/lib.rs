//! Seeded random tables, writes and DDL, as SQL.
//!
//! Each statement succeeds if all are run in order, in strict mode, from a utf8mb4 client.
//!
//! ```
//! use rowtide_generator::{Flavor, RandomTable};
//!
//! let mut table = RandomTable::new("t", 7, Flavor::Mysql);
//! assert!(table.create().starts_with("CREATE TABLE t"));
//! assert!(table.insert().starts_with("INSERT INTO t"));
//! assert_eq!(table.clone().alter(), table.alter());
//! ```

mod charsets;
mod ddl;
mod kind;
mod literals;
mod table;

pub use ddl::Ddl;
pub use table::RandomTable;

/// The kind of server that the SQL is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// MySQL 5.7.
    Mysql57,
    /// MySQL 8.0 or later.
    Mysql,
    /// MariaDB.
    Mariadb,
}

impl Flavor {
    /// The flavor of the server whose `VERSION()` this is.
    pub fn of(version: &str) -> Self {
        match version {
            _ if version.contains("MariaDB") => Self::Mariadb,
            _ if version.starts_with("5.") => Self::Mysql57,
            _ => Self::Mysql,
        }
    }
}

/// How many statements a random test runs: `ROWTIDE_RANDOM_STATEMENTS`, or else `default`.
pub fn statement_count(default: u64) -> u64 {
    number_in("ROWTIDE_RANDOM_STATEMENTS").unwrap_or(default)
}

/// The seed of a random test: `ROWTIDE_RANDOM_SEED`, or else 1.
pub fn seed() -> u64 {
    number_in("ROWTIDE_RANDOM_SEED").unwrap_or(1)
}

fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

fn pick<T: Copy>(rng: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
