//! Sends pending changes into the open transaction.

use std::iter::repeat_n;

use sqlx::AssertSqlSafe;

use crate::arrays::{self, Parameters};
use crate::encode::{Encoder, split_field};
use crate::error::{EXCLUSION_VIOLATION, Error, Result, UNIQUE_VIOLATION};
use crate::layout::{Column, name_list};
use crate::pending::{NetChange, Pending};
use crate::registry::{self, Target};
use crate::search::{self, Rejected, Search};
use crate::session::Session;
use crate::types::PgType;
use crate::{stand_ins, statements};

/// Fewer bytes of new rows are not worth the two round trips of a COPY.
const MIN_COPY_BYTES: usize = 32 << 10;
/// sqlx holds a parameter twice more, so a larger row is deleted and sent by COPY, in pieces.
const MAX_UPSERT_BYTES: usize = 8 << 20;
const COPY_CHUNK_BYTES: usize = 64 << 10;
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: &[u8] = b"\xff\xff";

/// How rows are written. Each is the fall-back for a unique violation of the one before.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// COPY for new rows, and an upsert for the rest.
    Copy,
    /// An upsert for all, since a new row's key exists after all.
    Upsert,
    /// Old versions are deleted first, since a value in a user's unique index moves from one row to another.
    Replace,
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Delete,
    Upsert,
    Copy,
}

/// One statement, and the changes that it is for. They are all of one table, and there is at least one.
type Statement<'a> = (Verb, Vec<&'a NetChange>);

pub async fn apply(session: &mut Session, pending: &mut Pending) -> Result<()> {
    if pending.is_empty() {
        return Ok(());
    }
    let (encoder, mut tables) = pending.by_table();
    for changes in &mut tables {
        stand_ins::keep_keys_apart(session, encoder, changes).await?;
    }
    session.mark().await?;
    for method in [Method::Copy, Method::Upsert, Method::Replace] {
        let mut statements = Vec::new();
        for changes in &tables {
            statements.extend(plan(session, encoder, changes, method).await?);
        }
        match run_all(session, encoder, &statements).await {
            Ok(()) => break,
            Err((_, error)) if method.gives_way(&error) => session.undo().await?,
            Err((at, error)) => return Err(explain(session, encoder, &statements[..=at], method, error).await),
        }
    }
    for changes in &tables {
        let recorded = stand_ins::record(session, encoder, changes).await;
        recorded
            .map_err(|error| error.context(format!("cannot keep the originals of {}", changes[0].target.source)))?;
    }
    if pending.is_oversized() {
        sqlx::Connection::shrink_buffers(session.connection());
    }
    pending.clear();
    Ok(())
}

impl Method {
    fn gives_way(self, error: &Error) -> bool {
        self != Self::Replace && matches!(error.code(), UNIQUE_VIOLATION | EXCLUSION_VIOLATION)
    }
}

/// The statements for `changes`, which are all of one table.
async fn plan<'a>(
    session: &mut Session,
    encoder: &Encoder,
    changes: &'a [NetChange],
    method: Method,
) -> Result<Vec<Statement<'a>>> {
    let Target { relation, layout, .. } = &*changes[0].target;
    let is_large_update = |net: &NetChange| !net.is_new && encoder.fields(net.row).len() > MAX_UPSERT_BYTES;
    let wants_replacing = |net: &NetChange| net.writes > 0 && (method == Method::Replace || is_large_update(net));
    let may_replace =
        layout.has_key() && changes.iter().any(wants_replacing) && !registry::is_referenced(session, relation).await?;
    let is_replaced = |net: &NetChange| may_replace && wants_replacing(net);

    let deleted = changes.iter().filter(|net| net.deletes > 0 || is_replaced(net)).collect();
    let is_copied = |net: &&NetChange| !layout.has_key() || is_replaced(net) || (method == Method::Copy && net.is_new);
    let (mut copied, mut upserted): (Vec<_>, Vec<_>) = changes.iter().filter(|net| net.writes > 0).partition(is_copied);
    if copied.iter().map(|net| encoder.fields(net.row).len() * net.writes as usize).sum::<usize>() < MIN_COPY_BYTES {
        upserted.append(&mut copied);
    }
    let statements = [(Verb::Delete, deleted), (Verb::Upsert, upserted), (Verb::Copy, copied)];
    Ok(statements.into_iter().filter(|(_, changes)| !changes.is_empty()).collect())
}

/// An error comes with the position of its statement.
async fn run_all(
    session: &mut Session,
    encoder: &Encoder,
    statements: &[Statement<'_>],
) -> std::result::Result<(), (usize, Error)> {
    for (at, (verb, changes)) in statements.iter().enumerate() {
        run(session, encoder, *verb, changes).await.map_err(|error| (at, error))?;
    }
    Ok(())
}

async fn run(session: &mut Session, encoder: &Encoder, verb: Verb, changes: &[&NetChange]) -> Result<()> {
    match verb {
        Verb::Delete => delete(session, encoder, changes).await,
        Verb::Upsert => upsert(session, encoder, changes).await,
        Verb::Copy => copy(session, encoder, changes).await,
    }
}

async fn delete(session: &mut Session, encoder: &Encoder, changes: &[&NetChange]) -> Result<()> {
    let Target { relation, layout, .. } = &*changes[0].target;
    let mut parameters =
        Parameters::from_rows(layout.identity(), changes.iter().map(|net| encoder.fields(net.identity)))?;
    if session.is_careful {
        session.run_with(statements::lock(relation, layout), parameters.0.clone()).await?;
    }
    if !layout.has_key() {
        parameters = parameters.and(changes.iter().map(|net| i64::from(net.deletes)).collect::<Vec<_>>())?;
    }
    let delete = sqlx::query_scalar_with(AssertSqlSafe(statements::delete(relation, layout)), parameters.0);
    let is_complete: bool = delete.fetch_one(session.connection()).await?;
    if is_complete || session.is_careful { Ok(()) } else { Err(Error::missed_rows()) }
}

async fn upsert(session: &mut Session, encoder: &Encoder, changes: &[&NetChange]) -> Result<()> {
    let Target { relation, layout, .. } = &*changes[0].target;
    let select = format!("SELECT {}", statements::unnest(&layout.columns, statements::numbered));
    let rows: Vec<_> = changes.iter().flat_map(|net| repeat_n(encoder.fields(net.row), net.writes as usize)).collect();
    for part in arrays::parts(&rows, |row| row.len()) {
        let parameters = Parameters::from_rows(&layout.columns, part.iter().copied())?;
        session.run_with(statements::upsert(relation, layout, &select), parameters.0).await?;
    }
    Ok(())
}

async fn copy(session: &mut Session, encoder: &Encoder, changes: &[&NetChange]) -> Result<()> {
    let Target { relation, layout, .. } = &*changes[0].target;
    let statement = statements::copy_in(relation, &name_list(&layout.columns), false);
    let mut copy = session.connection().copy_in_raw(&statement).await?;
    let field_count = (layout.columns.len() as u16).to_be_bytes();
    let mut chunk = Vec::with_capacity(2 * COPY_CHUNK_BYTES + 2);
    chunk.extend_from_slice(COPY_HEADER);
    for net in changes {
        for row in repeat_n(encoder.fields(net.row), net.writes as usize) {
            chunk.extend_from_slice(&field_count);
            for part in row.chunks(COPY_CHUNK_BYTES) {
                chunk.extend_from_slice(part);
                if chunk.len() >= COPY_CHUNK_BYTES {
                    copy.send(&chunk[..]).await?;
                    chunk.clear();
                }
            }
        }
    }
    chunk.extend_from_slice(COPY_TRAILER);
    copy.send(chunk).await?;
    copy.finish().await?;
    Ok(())
}

/// Adds to `error`, which the last of `statements` gave, the table and, where it can be found, the row.
async fn explain(
    session: &mut Session,
    encoder: &Encoder,
    statements: &[Statement<'_>],
    method: Method,
    error: Error,
) -> Error {
    let (failed, earlier) = statements.split_last().expect("one has failed");
    let table = &failed.1[0].target.source;
    if error.rejects_row()
        && let Ok(Some(rejected)) = find_rejected(session, encoder, earlier, failed).await
        && !method.gives_way(&rejected.error)
    {
        return rejected.in_table(table);
    }
    error.context(format!("cannot write to table {table}"))
}

async fn find_rejected(
    session: &mut Session,
    encoder: &Encoder,
    earlier: &[Statement<'_>],
    (verb, changes): &Statement<'_>,
) -> Result<Option<Rejected>> {
    session.undo().await?;
    run_all(session, encoder, earlier).await.map_err(|(_, error)| error)?;
    // A replayed key must not pass for the rejected row.
    let verb = if *verb == Verb::Copy && changes[0].target.layout.has_key() { Verb::Upsert } else { *verb };
    let mut search = Search::among(changes.len() as u64);
    while let Some(half) = search.half(session).await? {
        let half = &changes[half.start as usize..half.end as usize];
        let outcome = run(session, encoder, verb, half).await;
        if let Some(error) = search.note(session, outcome).await? {
            return Ok(Some(Rejected { row: show_key(session, encoder, half[0]).await?, error }));
        }
    }
    Ok(None)
}

/// The identity of a row for people, as the server prints it. JSON is left out, which the server may not even read.
pub async fn show_key(session: &mut Session, encoder: &Encoder, net: &NetChange) -> Result<String> {
    let (mut columns, mut fields, mut rest) = (Vec::new(), Vec::new(), encoder.fields(net.identity));
    for column in net.target.layout.identity() {
        let field;
        (field, rest) = split_field(rest);
        if column.ty != PgType::Jsonb {
            columns.push(column.clone());
            fields.extend_from_slice(field);
        }
    }
    let sql =
        format!("SELECT {} FROM (SELECT {}) t", search::shown(&columns), statements::unnest(&columns, Column::quoted));
    let parameters = Parameters::from_rows(&columns, [&fields[..]])?;
    Ok(sqlx::query_scalar_with(AssertSqlSafe(sql), parameters.0).fetch_one(session.connection()).await?)
}
