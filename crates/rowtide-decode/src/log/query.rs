//! A logged statement, and the session that ran it.

use std::borrow::Cow;

use crate::DecodeError;
use crate::cursor::Cursor;
use crate::packed::zlib;

/// A logged statement.
#[derive(Clone, Debug)]
pub struct Query<'a> {
    /// The connection that ran it.
    pub thread: u32,
    /// The session's default database, in UTF-8; empty if it had none.
    pub database: &'a [u8],
    /// The statement, in the client's character set.
    pub sql: Cow<'a, [u8]>,
    variables: Cursor<'a>,
}

const OPTIONS: u8 = 0;
const SQL_MODE: u8 = 1;
const CHARSETS: u8 = 4;
const UPDATED_DATABASES: u8 = 12;
const TOO_MANY_DATABASES: u8 = 254;

impl<'a> Query<'a> {
    #[inline]
    pub(super) fn parse(mut data: Cursor<'a>, extra_fields: usize) -> Result<Self, DecodeError> {
        let (thread, _duration) = (data.number(4)? as u32, data.take(4)?);
        let (database_length, _error, variables_length) = (data.byte()?, data.take(2)?, data.number(2)?);
        data.take(extra_fields)?;
        let variables = Cursor(data.take(variables_length as usize)?);
        let (database, _nul) = (data.take(database_length.into())?, data.byte()?);
        Ok(Self { thread, database, sql: data.0.into(), variables })
    }

    /// The statement of one of MariaDB's compressed events.
    pub(super) fn inflated(self) -> Result<Self, DecodeError> {
        Ok(Self { sql: zlib::inflate(&self.sql)?.into_owned().into(), ..self })
    }

    /// The session's `sql_mode`, as bits.
    pub fn sql_mode(&self) -> Option<u64> {
        self.variable(SQL_MODE)?.number(8).ok()
    }

    /// The id of a collation of the client's character set.
    pub fn client_collation(&self) -> Option<u16> {
        self.variable(CHARSETS)?.array().ok().map(u16::from_le_bytes)
    }

    /// The session's `explicit_defaults_for_timestamp`, which MySQL logs where it mattered, and MariaDB if it is on.
    pub fn explicit_defaults_for_timestamp(&self) -> Option<bool> {
        const MARIADB_OPTION: u64 = 1 << 24;
        match self.variable(16) {
            Some(mut setting) => setting.byte().ok().map(|byte| byte != 0),
            None => (self.variable(OPTIONS)?.number(4).ok()? & MARIADB_OPTION != 0).then_some(true),
        }
    }

    /// Every database whose tables the statement used, through triggers, views and functions too; `None` if the
    /// server did not list them.
    pub fn databases(&self) -> Option<Vec<&'a [u8]>> {
        database_list(&mut self.variable(UPDATED_DATABASES)?).ok().filter(|names| !names.is_empty())
    }

    /// The variables have no lengths, so one is found only if all before it are of known kinds.
    fn variable(&self, wanted: u8) -> Option<Cursor<'a>> {
        let mut data = self.variables;
        loop {
            match data.byte().ok()? {
                kind if kind == wanted => return Some(data),
                OPTIONS | 3 | 10 => data.take(4).map(drop),
                SQL_MODE | 9 | 17 => data.take(8).map(drop),
                CHARSETS => data.take(6).map(drop),
                5 | 6 => data.prefixed(1).map(drop),
                7 | 8 | 18 => data.take(2).map(drop),
                11 => data.prefixed(1).and_then(|_| data.prefixed(1)).map(drop),
                UPDATED_DATABASES => database_list(&mut data).map(drop),
                13 => data.take(3).map(drop),
                16 | 19 | 20 => data.take(1).map(drop),
                _ => return None,
            }
            .ok()?;
        }
    }
}

fn database_list<'a>(data: &mut Cursor<'a>) -> Result<Vec<&'a [u8]>, DecodeError> {
    match data.byte()? {
        TOO_MANY_DATABASES => Ok(Vec::new()),
        count => (0..count).map(|_| data.until_nul()).collect(),
    }
}
