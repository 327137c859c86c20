//! Sends pending changes into the open transaction.

use std::iter::repeat_n;

use sqlx::AssertSqlSafe;

use crate::arrays::Parameters;
use crate::encode::Encoder;
use crate::error::{Error, FOREIGN_KEY_VIOLATION, Result, SHOWN_KEY_LENGTH, UNIQUE_VIOLATION};
use crate::layout::{Column, name_list};
use crate::pending::{NetChange, Pending};
use crate::registry::{self, Target};
use crate::session::Session;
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

pub async fn apply(session: &mut Session, pending: &mut Pending) -> Result<()> {
    if pending.is_empty() {
        return Ok(());
    }
    let (encoder, mut tables) = pending.by_table();
    for changes in &mut tables {
        stand_ins::keep_keys_apart(session, encoder, changes).await?;
    }
    session.mark().await?;
    let (mut method, mut done) = (Method::Copy, 0);
    while let Some(changes) = tables.get(done) {
        let Err(error) = write(session, encoder, changes, method).await else {
            done += 1;
            continue;
        };
        method = match (error.code(), method) {
            (UNIQUE_VIOLATION, Method::Copy) => Method::Upsert,
            (UNIQUE_VIOLATION, Method::Upsert) => Method::Replace,
            _ => return Err(explain(session, encoder, changes, method, error).await),
        };
        session.undo().await?;
        done = 0;
    }
    for changes in &tables {
        stand_ins::record(session, encoder, changes).await?;
    }
    if pending.is_oversized() {
        sqlx::Connection::shrink_buffers(session.connection());
    }
    pending.clear();
    Ok(())
}

/// Applies `changes`, which are all of one table.
async fn write(session: &mut Session, encoder: &Encoder, changes: &[NetChange], method: Method) -> Result<()> {
    let target = &changes[0].target;
    let Target { relation, layout, .. } = &**target;

    let is_large_update = |net: &NetChange| !net.is_new && encoder.fields(net.row).len() > MAX_UPSERT_BYTES;
    let wants_replacing = |net: &NetChange| net.writes > 0 && (method == Method::Replace || is_large_update(net));
    let may_replace =
        layout.has_key() && changes.iter().any(wants_replacing) && !registry::is_referenced(session, relation).await?;
    let is_replaced = |net: &NetChange| may_replace && wants_replacing(net);

    let deleted: Vec<_> = changes.iter().filter(|net| net.deletes > 0 || is_replaced(net)).collect();
    if !deleted.is_empty() {
        let identities = deleted.iter().map(|net| encoder.fields(net.identity));
        let mut parameters = Parameters::from_rows(layout.identity(), identities)?;
        if !layout.has_key() {
            parameters = parameters.and(deleted.iter().map(|net| i64::from(net.deletes)).collect::<Vec<_>>())?;
        }
        session.run_with(statements::delete(relation, layout), parameters.0).await?;
    }

    let (mut new, mut upserted) = (Vec::new(), Vec::new());
    for net in changes {
        let rows = if method == Method::Copy && (net.is_new || is_replaced(net)) { &mut new } else { &mut upserted };
        rows.extend(repeat_n(encoder.fields(net.row), net.writes as usize));
    }
    if new.iter().map(|row| row.len()).sum::<usize>() < MIN_COPY_BYTES {
        upserted.append(&mut new);
    }
    if !upserted.is_empty() {
        let select = format!("SELECT {}", statements::unnest(&layout.columns, statements::numbered));
        let parameters = Parameters::from_rows(&layout.columns, upserted)?;
        session.run_with(statements::upsert(relation, layout, &select), parameters.0).await?;
    }
    if !new.is_empty() {
        copy(session, target, &new).await?;
    }
    Ok(())
}

async fn copy(session: &mut Session, target: &Target, rows: &[&[u8]]) -> Result<()> {
    let statement = statements::copy_in(&target.relation, &name_list(&target.layout.columns), false);
    let mut copy = session.connection().copy_in_raw(&statement).await?;
    let field_count = (target.layout.columns.len() as u16).to_be_bytes();
    let mut chunk = Vec::with_capacity(2 * COPY_CHUNK_BYTES + 2);
    chunk.extend_from_slice(COPY_HEADER);
    for row in rows {
        chunk.extend_from_slice(&field_count);
        for part in row.chunks(COPY_CHUNK_BYTES) {
            chunk.extend_from_slice(part);
            if chunk.len() >= COPY_CHUNK_BYTES {
                copy.send(&chunk[..]).await?;
                chunk.clear();
            }
        }
    }
    chunk.extend_from_slice(COPY_TRAILER);
    copy.send(chunk).await?;
    copy.finish().await?;
    Ok(())
}

/// Adds to `error` the table and, where it can be found, the row.
async fn explain(
    session: &mut Session,
    encoder: &Encoder,
    changes: &[NetChange],
    method: Method,
    error: Error,
) -> Error {
    let target = &changes[0].target;
    // These two depend on other rows, and the server's message has the values.
    let by_itself = error.rejects_row() && !matches!(error.code(), UNIQUE_VIOLATION | FOREIGN_KEY_VIOLATION);
    if by_itself
        && target.layout.has_key()
        && let Ok(key) = rejected_key(session, encoder, changes, method).await
    {
        return error.context(format!("Postgres rejects the row {key} of table {}", target.source));
    }
    error.context(format!("cannot write to table {}", target.source))
}

/// Finds a rejected row by halving, since the server does not say which of a statement's rows it was.
async fn rejected_key(
    session: &mut Session,
    encoder: &Encoder,
    mut suspects: &[NetChange],
    method: Method,
) -> Result<String> {
    // A replayed key must not pass for the rejected row.
    let method = if method == Method::Copy { Method::Upsert } else { method };
    session.undo().await?;
    while suspects.len() > 1 {
        let (first, second) = suspects.split_at(suspects.len() / 2);
        suspects = match write(session, encoder, first, method).await {
            Ok(()) => second,
            Err(error) if error.rejects_row() => first,
            Err(error) => return Err(error),
        };
        session.undo().await?;
    }
    show_key(session, encoder, &suspects[0]).await
}

/// The key of a row for people, as the server prints it.
pub async fn show_key(session: &mut Session, encoder: &Encoder, net: &NetChange) -> Result<String> {
    let key = &net.target.layout.key;
    let columns = statements::unnest(key, Column::quoted);
    let sql = format!("SELECT left(to_json(k.*)::text, {SHOWN_KEY_LENGTH}) FROM (SELECT {columns}) k");
    let parameters = Parameters::from_rows(key, [encoder.fields(net.identity)])?;
    Ok(sqlx::query_scalar_with(AssertSqlSafe(sql), parameters.0).fetch_one(session.connection()).await?)
}
