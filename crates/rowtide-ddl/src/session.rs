//! What decides the meaning of a statement besides its text.

use rowtide_model::Charset;

/// The settings under which a statement ran.
#[derive(Clone, Copy, Debug)]
pub struct Session<'a> {
    /// The default database.
    pub database: &'a str,
    /// The character set that the statement is written in.
    pub charset: Charset,
    /// The bits of `sql_mode`.
    pub sql_mode: u64,
    /// The server that ran it.
    pub server: Server,
    /// The session's `explicit_defaults_for_timestamp`, if the log tells.
    pub explicit_defaults_for_timestamp: Option<bool>,
}

/// What of a server decides the meaning of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Server {
    /// Whether it is MariaDB rather than MySQL.
    pub is_mariadb: bool,
    /// Its major, minor and patch version.
    pub version: (u16, u16, u16),
    /// Whether it keeps database and table names in lower case.
    pub folds_names: bool,
}

/// A flag of `sql_mode`, as the number of its bit.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    RealAsFloat = 0,
    AnsiQuotes = 2,
    Oracle = 9,
    MaxDb = 12,
    NoBackslashEscapes = 20,
    StrictTransTables = 21,
    StrictAllTables = 22,
    NoZeroInDate = 23,
    NoZeroDate = 24,
    PadCharToFullLength = 31,
    /// MariaDB's. In MySQL this bit is another flag.
    EmptyStringIsNull = 32,
}

impl Server {
    pub(crate) fn is_mysql_since(self, version: (u16, u16, u16)) -> bool {
        !self.is_mariadb && self.version >= version
    }

    pub(crate) fn is_mariadb_since(self, version: (u16, u16, u16)) -> bool {
        self.is_mariadb && self.version >= version
    }
}

impl Session<'_> {
    pub(crate) fn has(&self, mode: Mode) -> bool {
        self.sql_mode >> mode as u8 & 1 == 1
    }

    /// Whether the server fails a statement rather than change a value that does not fit.
    pub(crate) fn is_strict(&self) -> bool {
        self.has(Mode::StrictTransTables) || self.has(Mode::StrictAllTables)
    }

    pub(crate) fn has_foreign_dialect(&self) -> bool {
        self.has(Mode::Oracle) || self.has(Mode::MaxDb) || self.server.is_mariadb && self.has(Mode::EmptyStringIsNull)
    }

    /// Decodes a piece of the statement.
    pub(crate) fn text(&self, bytes: &[u8]) -> String {
        let mut text = String::new();
        self.charset.decode(bytes, &mut text);
        text
    }
}
