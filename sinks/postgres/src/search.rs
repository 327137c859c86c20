//! Finds the row that a statement was rejected for, since the server does not say which it was.
//!
//! The statement is run for half of the suspects at a time. A half that passes stays, so a row that clashes with an
//! earlier one is found too, and all tries together cost about two statements. The transaction is never committed.

use std::ops::Range;

use rowtide_core::TableName;
use sqlx::AssertSqlSafe;
use sqlx::postgres::PgArguments;

use crate::error::{Error, Result, SHOWN_KEY_LENGTH};
use crate::layout::Column;
use crate::names::{Relation, list};
use crate::session::Session;
use crate::types::PgType;

/// How many characters of one value a message shows, so that the values after it are seen too.
const SHOWN_VALUE_LENGTH: usize = 64;

/// A search among numbered rows. The caller tries each [`half`](Self::half), and [notes](Self::note) the outcome.
pub struct Search {
    suspects: Range<u64>,
}

/// A row, as people read it, and why the server rejects it.
pub struct Rejected {
    pub row: String,
    pub error: Error,
}

impl Search {
    pub fn among(count: u64) -> Self {
        Self { suspects: 0..count }
    }

    pub async fn half(&self, session: &mut Session) -> Result<Option<Range<u64>>> {
        session.mark().await?;
        Ok((!self.suspects.is_empty()).then(|| self.suspects.start..self.middle()))
    }

    /// Gives the error if the half was one row, which is then the rejected one.
    pub async fn note(&mut self, session: &mut Session, outcome: Result<()>) -> Result<Option<Error>> {
        match outcome {
            Ok(()) => self.suspects.start = self.middle(),
            Err(error) if error.rejects_row() => {
                session.undo().await?;
                self.suspects.end = self.middle();
                return Ok((self.suspects.end - self.suspects.start == 1).then_some(error));
            }
            Err(error) => return Err(error),
        }
        Ok(None)
    }

    fn middle(&self) -> u64 {
        self.suspects.start + (self.suspects.end - self.suspects.start).div_ceil(2)
    }
}

impl Rejected {
    pub fn in_table(self, table: &TableName) -> Error {
        self.error.context(format!("Postgres rejects the row {} of table {table}", self.row))
    }
}

/// Searches the rows of `relation`. `statement` gets the condition that a row of `t` is in the half.
pub async fn in_relation(
    session: &mut Session,
    relation: &Relation,
    identity: &[Column],
    statement: impl Fn(&str) -> String,
    arguments: PgArguments,
) -> Result<Option<Rejected>> {
    let pages = sqlx::query_scalar("SELECT pg_relation_size($1::regclass) / current_setting('block_size')::int8");
    let pages: i64 = pages.bind(relation.to_string()).fetch_one(session.connection()).await?;
    let ctid = |number: u64| format!("'({},{})'", number >> u16::BITS, number as u16);
    let mut search = Search::among((pages as u64) << u16::BITS);
    while let Some(half) = search.half(session).await? {
        let in_half = format!("t.ctid >= {} AND t.ctid < {}", ctid(half.start), ctid(half.end));
        let outcome = session.run_with(statement(&in_half), arguments.clone()).await;
        if let Some(error) = search.note(session, outcome).await? {
            let select = format!("SELECT {} FROM ONLY {relation} t WHERE {in_half}", shown(identity));
            let row = sqlx::query_scalar(AssertSqlSafe(select)).fetch_optional(session.connection()).await?;
            return Ok(row.map(|row| Rejected { row, error }));
        }
    }
    Ok(None)
}

/// SQL for `columns` of a row of `t`, as short text for people.
pub fn shown(columns: &[Column]) -> String {
    let shortened = |text: &str, length: usize| {
        format!("CASE WHEN length({text}) > {length} THEN left({text}, {length}) || '…' ELSE {text} END")
    };
    let value = |column: &Column| match column.ty {
        PgType::Text | PgType::Bytea | PgType::Jsonb => {
            shortened(&format!("{}::text", column.stored()), SHOWN_VALUE_LENGTH)
        }
        _ => column.stored(),
    };
    let values = list(columns.iter().map(|column| format!("{} AS {}", value(column), column.quoted())));
    format!("(SELECT {} FROM (SELECT {values}) k)", shortened("to_json(k.*)::text", SHOWN_KEY_LENGTH))
}
