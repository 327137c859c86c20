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
    AnsiQuotes = 2,
    NoBackslashEscapes = 20,
}

impl Session<'_> {
    pub(crate) fn has(&self, mode: Mode) -> bool {
        self.sql_mode >> mode as u8 & 1 == 1
    }

    /// Decodes a piece of the statement.
    pub(crate) fn text(&self, bytes: &[u8]) -> String {
        let mut text = String::new();
        self.charset.decode(bytes, &mut text);
        text
    }
}
