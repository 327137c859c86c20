//! The end of a re-copy: the staged rows replace a table's rows, and no reader sees it empty or half filled.
//!
//! The table itself stays, and with it users' views, grants and indexes. Renaming the staging table into its place
//! would lose those, and show a reader with an older snapshot the part that was staged by then.
//!
//! Where it can be, the switch is a DELETE and an INSERT, which every snapshot sees whole or not at all. A new type
//! or key takes a rewrite, after which older snapshots no longer see the old rows. Then the new rows are loaded
//! frozen, so that every snapshot sees all of them.

use futures_util::TryStreamExt;
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufReader, BufWriter};

use crate::error::{DEPENDENT_OBJECTS, Error, Result};
use crate::layout::{Layout, name_list};
use crate::names::{Relation, list, quote};
use crate::registry::{self, Shape};
use crate::session::Session;
use crate::statements;

const FEATURE_NOT_SUPPORTED: &str = "0A000";
const HOW_TO_UNBLOCK: &str = "drop that object in Postgres, start again, and create it anew once the copy is done";
const SPOOL_BUFFER_BYTES: usize = 256 << 10;

pub async fn switch(
    session: &mut Session,
    live: &Relation,
    old: &Shape,
    staging: &Relation,
    layout: &Layout,
) -> Result<()> {
    let new = Shape::of(layout);
    let retyped = |name: &String| old.type_of(name).is_some_and(|ty| Some(ty) != new.type_of(name));
    let select = format!("SELECT {} FROM {staging}", name_list(&layout.columns));
    let new_index = old.key != new.key || (!layout.has_key() && *old != new);

    if old.key != new.key || new.columns.iter().any(retyped) {
        let rows = spool(session, &select).await?;
        session.run(format!("TRUNCATE ONLY {live}")).await.map_err(blocked)?;
        reshape(session, live, old, &new, new_index).await?;
        let mut copy = session.connection().copy_in_raw(&statements::copy_in(live, layout, true)).await?;
        copy.read_from(BufReader::with_capacity(SPOOL_BUFFER_BYTES, rows)).await?;
        copy.finish().await?;
    } else if layout.has_key() && registry::is_referenced(session, live).await? {
        // Deleting a row that stays would cascade into a user's table.
        reshape(session, live, old, &new, new_index).await?;
        let key = |alias| list(layout.key.iter().map(|column| format!("{alias}.{}", column.quoted())));
        let stays = format!("SELECT FROM {staging} s WHERE ({}) = ({})", key("s"), key("t"));
        session.run(format!("DELETE FROM ONLY {live} t WHERE NOT EXISTS ({stays})")).await?;
        session.run(statements::upsert(live, layout, &select)).await?;
    } else {
        session.run(format!("DELETE FROM ONLY {live}")).await?;
        reshape(session, live, old, &new, new_index).await?;
        session.run(statements::insert(live, layout, &select)).await?;
    }
    if new_index {
        session.run(statements::create_index(live, layout)).await?;
    }
    Ok(())
}

/// Gives the table the new columns. If a type changes, it must be empty.
async fn reshape(session: &mut Session, live: &Relation, old: &Shape, new: &Shape, drop_index: bool) -> Result<()> {
    if drop_index {
        let index = quote(&live.index());
        let sql = if old.key.is_empty() {
            format!("DROP INDEX IF EXISTS {}.{index}", quote(&live.schema))
        } else {
            let nullable = list(old.key.iter().map(|name| format!("ALTER {} DROP NOT NULL", quote(name))));
            format!("ALTER TABLE {live} DROP CONSTRAINT IF EXISTS {index}; ALTER TABLE {live} {nullable}")
        };
        session.run(sql).await.map_err(blocked)?;
    }
    let dropped: Vec<_> = old.columns.iter().filter(|name| new.type_of(name).is_none()).collect();
    if !dropped.is_empty() {
        check_unindexed(session, live, &dropped).await?;
    }
    let mut actions: Vec<_> = dropped.iter().map(|name| format!("DROP IF EXISTS {}", quote(name))).collect();
    for (name, ty) in new.columns.iter().zip(&new.types) {
        match old.type_of(name) {
            None => actions.push(format!("ADD {} {ty}", quote(name))),
            Some(old) if old != ty => actions.push(format!("ALTER {} TYPE {ty} USING NULL", quote(name))),
            Some(_) => {}
        }
    }
    if !actions.is_empty() {
        session.run(format!("ALTER TABLE {live} {}", list(actions))).await.map_err(blocked)?;
    }
    Ok(())
}

/// Postgres refuses to drop a column under a view, but drops its indexes without a word.
async fn check_unindexed(session: &mut Session, live: &Relation, columns: &[&String]) -> Result<()> {
    let index: Option<(String, String)> = sqlx::query_as(
        "SELECT pg_describe_object(classid, objid, 0), attname::text
         FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
         WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::regclass AND attname = ANY($2::name[])
           AND (classid = 'pg_class'::regclass OR objid IN (SELECT oid FROM pg_constraint WHERE conindid <> 0))",
    )
    .bind(live.to_string())
    .bind(columns.iter().map(|name| name.as_str()).collect::<Vec<_>>())
    .fetch_optional(session.connection())
    .await?;
    match index {
        Some((index, column)) => {
            Err(Error::fatal(format!("{index} uses column {column:?}, which the source no longer has"), HOW_TO_UNBLOCK))
        }
        None => Ok(()),
    }
}

fn blocked(error: Error) -> Error {
    match error.code() {
        DEPENDENT_OBJECTS | FEATURE_NOT_SUPPORTED => error.with_fix(HOW_TO_UNBLOCK),
        _ => error,
    }
}

/// Saves the rows of `select` in a nameless file. Only COPY FROM can freeze rows, and one connection cannot copy
/// out and in at once.
async fn spool(session: &mut Session, select: &str) -> Result<tokio::fs::File> {
    let failed = |error: std::io::Error| {
        let fix = "make room in the folder for temporary files, or name another in TMPDIR";
        Error::fatal(format!("cannot write a temporary file: {error}"), fix)
    };
    let file = tokio::fs::File::from_std(tempfile::tempfile().map_err(failed)?);
    let mut file = BufWriter::with_capacity(SPOOL_BUFFER_BYTES, file);
    let mut rows = session.connection().copy_out_raw(&format!("COPY ({select}) TO STDOUT (FORMAT binary)")).await?;
    while let Some(row) = rows.try_next().await? {
        file.write_all(&row).await.map_err(failed)?;
    }
    file.flush().await.map_err(failed)?;
    file.rewind().await.map_err(failed)?;
    Ok(file.into_inner())
}
