//! The five source servers that the tests run on, and what each can do.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error};

use crate::mysqld::Mysqld;

/// The environment variable that chooses the server, by a [`Release`]'s name.
pub const RELEASE_VARIABLE: &str = "ROWTIDE_TEST_SERVER";

/// A release of MySQL or MariaDB. It is parsed from its name, and printed as it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// `5.7`.
    Mysql57,
    /// `8.0`.
    Mysql80,
    /// `8.4`, the default.
    Mysql84,
    /// `9.6`.
    Mysql96,
    /// `mariadb`: 10.11 on Debian 12.
    MariaDb,
}

use Release::{MariaDb, Mysql57, Mysql80, Mysql84, Mysql96};

const MYSQL: &[Release] = &[Mysql57, Mysql80, Mysql84, Mysql96];
const FROM_8_0: &[Release] = &[Mysql80, Mysql84, Mysql96];
const ALL_BUT_5_7: &[Release] = &[Mysql80, Mysql84, Mysql96, MariaDb];

/// What only some releases have.
const FEATURES: &[(&str, &[Release])] = &[
    ("binary-json", MYSQL),
    ("gtid-mode", MYSQL),
    ("gb18030", MYSQL),
    ("compressed-transactions", FROM_8_0),
    ("expression-indexes", FROM_8_0),
    ("partial-json", FROM_8_0),
    ("wide-labels", FROM_8_0),
    ("chosen-file-numbers", ALL_BUT_5_7),
    ("invisible-columns", ALL_BUT_5_7),
    ("row-metadata", ALL_BUT_5_7),
    ("tagged-gtids", &[Mysql84, Mysql96]),
    // 9.6.0 refuses an update that cascades through two levels of a composite key.
    ("deep-update-cascades", &[Mysql57, Mysql80, Mysql84, MariaDb]),
    ("logged-cascades", &[Mysql96]),
    ("vector", &[Mysql96]),
    ("compressed-columns", &[MariaDb]),
    ("compressed-events", &[MariaDb]),
    ("hashed-unique-keys", &[MariaDb]),
    ("old-temporal-formats", &[MariaDb]),
    ("sequences", &[MariaDb]),
    ("system-versioning", &[MariaDb]),
    ("uuid-and-inet", &[MariaDb]),
];

impl Release {
    /// Every release.
    pub const ALL: [Self; 5] = [Mysql57, Mysql80, Mysql84, Mysql96, MariaDb];

    /// The release that [`MysqlServer::start`](crate::MysqlServer::start) starts, and that the shared server is.
    ///
    /// # Panics
    ///
    /// If there is no server to be had.
    pub fn under_test() -> Self {
        Mysqld::under_test().unwrap_or_else(|error| panic!("{error:#}")).release
    }

    /// Whether it has a feature, such as `partial-json`.
    ///
    /// # Panics
    ///
    /// If the feature is unknown, so that a misspelt one leaves out no test.
    pub fn has(self, feature: &str) -> bool {
        let known = FEATURES.iter().find(|(name, _)| *name == feature);
        known.unwrap_or_else(|| panic!("the testbed lists no feature {feature:?}")).1.contains(&self)
    }

    /// The nearest release to the one that printed this for `--version`.
    pub(crate) fn of_version(output: &str) -> Option<Self> {
        let mut numbers = output.split_once(" Ver ")?.1.split('.').map(|number| number.parse::<u16>().ok());
        Some(match (numbers.next()??, numbers.next()??) {
            _ if output.contains("MariaDB") => MariaDb,
            (..8, _) => Mysql57,
            (8, ..3) => Mysql80,
            (8, _) | (9, ..6) => Mysql84,
            _ => Mysql96,
        })
    }

    pub(crate) fn conda_package(self) -> Option<&'static str> {
        match self {
            Mysql57 => Some("mysql=5.7.20"),
            Mysql80 => Some("mysql-server=8.0.33"),
            Mysql84 => Some("mysql-server=8.4"),
            Mysql96 => Some("mysql-server=9.6.0"),
            MariaDb => None,
        }
    }
}

/// Whether the server under test lacks `feature`, in which case it says that the calling test is left out.
pub fn left_out_without(feature: &str) -> bool {
    use std::io::Write;
    let (release, thread) = (Release::under_test(), std::thread::current());
    if !release.has(feature) {
        // Not `eprintln!`, which is swallowed when a test passes.
        let line = format!("left out: {}, as {release} lacks {feature}\n", thread.name().unwrap_or("a test"));
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
    !release.has(feature)
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Mysql57 => "5.7",
            Mysql80 => "8.0",
            Mysql84 => "8.4",
            Mysql96 => "9.6",
            MariaDb => "mariadb",
        })
    }
}

impl FromStr for Release {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let release = Self::ALL.into_iter().find(|release| release.to_string() == name);
        let names = || Self::ALL.map(|release| release.to_string()).join(", ");
        release.with_context(|| format!("there is no server {name:?}: choose one of {}", names()))
    }
}
