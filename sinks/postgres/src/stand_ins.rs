//! `rowtide.stand_ins`: the originals of values that Postgres cannot hold.
//!
//! A record is found by a hash of `row_key`: its row's key in Postgres, or without a key its stored columns. So all
//! source keys with one stand-in have one hash, and the record says which of them the stored row has. Without a key,
//! a record counts the rows that look alike and have its original. The server computes the hash, so records can
//! follow rows that the sink never sees.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use sqlx::AssertSqlSafe;

use crate::apply::show_key;
use crate::arrays::{self, Parameters};
use crate::encode::Encoder;
use crate::error::{Error, HOW_TO_MEND_ROW, Result, SHOWN_KEY_LENGTH};
use crate::layout::Column;
use crate::names::{list, literal};
use crate::pending::NetChange;
use crate::registry::Target;
use crate::session::Session;
use crate::statements::{given, numbered, unnest};

/// A row's identity, a column's name, an original and a count.
type Record<'a> = (&'a [u8], &'a str, &'a [u8], i64);

/// SQL for the `row_key` of a row that has `value` in each column of its identity.
pub fn row_key(target: &Target, value: impl Fn(&Column) -> String) -> String {
    let values = target.layout.identity().iter().map(|column| format!("{} AS {}", value(column), column.quoted()));
    format!("(SELECT to_jsonb(k.*) FROM (SELECT {}) k)", list(values))
}

/// The cast gives a number the digits that it has when stored.
fn given_row_key(target: &Target) -> String {
    row_key(target, |column| format!("{}::{}", given(column), column.ty))
}

/// Selects the `row_key` of each identity in the first parameters.
fn given_row_keys(target: &Target) -> String {
    let identities = unnest(target.layout.identity(), numbered);
    format!("SELECT {} AS row_key FROM (SELECT {identities}) d OFFSET 0", given_row_key(target))
}

fn row_hash(row_key: &str) -> String {
    format!("sha256(convert_to({row_key}::text, 'UTF8'))")
}

/// A subquery for the records of the row with `row_key`. The OFFSET keeps it one index lookup in any join.
pub fn records_of(target: &Target, row_key: &str) -> String {
    let (Target { id, staged, .. }, hash) = (target, row_hash(row_key));
    format!(
        "(SELECT ctid, * FROM rowtide.stand_ins
          WHERE table_id = {id} AND staged = {staged} AND row_hash = {hash} OFFSET 0)"
    )
}

/// A statement that adds to the records what `select` gives: a row's key, a column, an original and a count.
/// It reads all of them before it writes, so they may come from a DELETE of the same records.
pub fn add_records(target: &Target, select: &str) -> String {
    let (Target { id, staged, .. }, hash) = (target, row_hash("row_key"));
    format!(
        "INSERT INTO rowtide.stand_ins AS s (table_id, staged, row_hash, row_key, column_name, original, copies)
         SELECT {id}, {staged}, {hash}, row_key, column_name, original, sum(copies)
         FROM ({select} OFFSET 0) r (row_key, column_name, original, copies) GROUP BY 3, 4, 5, 6
         ON CONFLICT (table_id, staged, row_hash, column_name, original_hash)
         DO UPDATE SET copies = s.copies + excluded.copies"
    )
}

/// SQL for an array of the names of `columns`.
pub fn names_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    format!("ARRAY[{}]::text[]", list(columns.into_iter().map(|column| literal(&column.name))))
}

/// Fails if `changes`, which are all of one table, would give two source keys the same row. Cancels the delete of a
/// missing key whose stand-in is another row's key.
pub async fn keep_keys_apart(session: &mut Session, encoder: &Encoder, changes: &mut [NetChange]) -> Result<()> {
    let target = changes[0].target.clone();
    let mut doubtful: Vec<_> = changes.iter_mut().filter(|net| net.identity.has_stand_ins()).collect();
    if doubtful.is_empty() || !target.layout.has_key() {
        return Ok(());
    }
    let (key, records) = (names_of(&target.layout.key), records_of(&target, "wanted.row_key"));
    let sql = format!(
        "SELECT (SELECT array_agg(original ORDER BY array_position({key}, column_name))
                 FROM {records} s WHERE column_name = ANY({key})) FROM ({}) wanted",
        given_row_keys(&target)
    );
    let keys: Vec<_> = doubtful.iter().map(|net| encoder.fields(net.identity)).collect();
    let parameters = Parameters::from_rows(&target.layout.key, keys.iter().copied())?;
    let stored: Vec<Option<Vec<Vec<u8>>>> =
        sqlx::query_scalar_with(AssertSqlSafe(sql), parameters.0).fetch_all(session.connection()).await?;
    let mut owners: HashMap<_, _> =
        keys.into_iter().zip(stored).filter_map(|(key, owner)| Some((key, owner?))).collect();

    // Deletes come first, as when they are applied.
    doubtful.sort_by_key(|net| net.writes);
    for net in doubtful {
        let stored_key = encoder.fields(net.identity);
        let originals: Vec<_> = encoder.originals(net.identity).map(|(_, original)| original.to_vec()).collect();
        match owners.get(stored_key).filter(|owner| **owner != originals) {
            Some(owner) if net.writes > 0 => {
                let key = show_key(session, encoder, net).await?;
                let show =
                    |parts: &[Vec<u8>]| list(parts.iter().map(|part| format!("{:?}", String::from_utf8_lossy(part))));
                return Err(Error::fatal(
                    format!(
                        "two rows of table {} would both get the key {key} in Postgres: on the source, one has \
                         {:.SHOWN_KEY_LENGTH$} and the other {:.SHOWN_KEY_LENGTH$}",
                        target.source,
                        show(owner),
                        show(&originals)
                    ),
                    HOW_TO_MEND_ROW,
                ));
            }
            Some(_) => net.deletes = 0,
            None if net.writes > 0 => drop(owners.insert(stored_key, originals)),
            None => drop(owners.remove(stored_key)),
        }
    }
    Ok(())
}

/// Brings the records up to date with `changes`, which are all of one table.
pub async fn record(session: &mut Session, encoder: &Encoder, changes: &[NetChange]) -> Result<()> {
    let target = &changes[0].target;
    let has_key = target.layout.has_key();
    if target.has_stand_ins.load(Ordering::Relaxed) {
        if !has_key {
            add(session, encoder, changes, |net| -i64::from(net.deletes)).await?;
        }
        let outdated = changes.iter().filter(|net| match has_key {
            true => net.deletes + net.writes > 0,
            false => net.deletes > 0 && net.row.has_stand_ins(),
        });
        let identities = outdated.map(|net| encoder.fields(net.identity));
        let delete = format!(
            "DELETE FROM rowtide.stand_ins WHERE ctid = ANY(ARRAY(
                SELECT s.ctid FROM ({}) outdated, LATERAL {} s WHERE {has_key} OR s.copies <= 0))",
            given_row_keys(target),
            records_of(target, "outdated.row_key")
        );
        session.run_with(delete, Parameters::from_rows(target.layout.identity(), identities)?.0).await?;
    }
    if add(session, encoder, changes, |net| net.writes.into()).await? {
        note_use(session, target).await?;
    }
    Ok(())
}

/// Marks the table as one that has records, and warns the first time.
pub async fn note_use(session: &mut Session, target: &Target) -> Result<()> {
    if !target.has_stand_ins.swap(true, Ordering::Relaxed) {
        tracing::warn!(
            "table {} has values that Postgres cannot hold; they get stand-ins, and rowtide.stand_ins keeps them",
            target.source
        );
        session.run(format!("UPDATE rowtide.tables SET has_stand_ins = true WHERE id = {}", target.id)).await?;
    }
    Ok(())
}

/// Adds `copies` to the record of each stand-in, and says whether there was any.
async fn add(
    session: &mut Session,
    encoder: &Encoder,
    changes: &[NetChange],
    copies: fn(&NetChange) -> i64,
) -> Result<bool> {
    let target = &changes[0].target;
    let with_records: Vec<_> = changes.iter().filter(|net| net.row.has_stand_ins() && copies(net) != 0).collect();
    for rows in arrays::parts(&with_records, |net| encoder.exact(net.row).len()) {
        let mut records = Vec::new();
        for net in rows {
            for (column, original) in encoder.originals(net.row) {
                let name = target.layout.columns[column].name.as_str();
                records.push((encoder.fields(net.identity), name, original, copies(net)));
            }
        }
        // Each record repeats its row's identity, so together they can far outweigh the rows.
        for part in
            arrays::parts(&records, |(identity, name, original, _)| identity.len() + name.len() + original.len())
        {
            send(session, target, part).await?;
        }
    }
    Ok(!with_records.is_empty())
}

async fn send(session: &mut Session, target: &Target, records: &[Record<'_>]) -> Result<()> {
    let (identities, names, originals, counts): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = records.iter().copied().collect();
    let identity = target.layout.identity();
    let parameters = Parameters::from_rows(identity, identities)?;
    let parameters = parameters.and(names)?.and(originals)?.and(counts)?;
    let [name, original, count] = [1, 2, 3].map(|n| format!("unnest(${})", identity.len() + n));
    let select = format!(
        "SELECT {}, name, original, copies
         FROM (SELECT {}, {name} AS name, {original} AS original, {count} AS copies) d",
        given_row_key(target),
        unnest(identity, numbered)
    );
    session.run_with(add_records(target, &select), parameters.0).await
}

/// Deletes the records of a table's staged rows, or those of its live ones.
pub async fn forget(session: &mut Session, table_id: i64, staged: bool) -> Result<()> {
    session.run(format!("DELETE FROM rowtide.stand_ins WHERE table_id = {table_id} AND staged = {staged}")).await
}

/// Puts the records of a table's staged rows in place of those of its live ones.
pub async fn switch(session: &mut Session, table_id: i64) -> Result<()> {
    forget(session, table_id, false).await?;
    let sql = format!(
        "WITH kept AS (UPDATE rowtide.stand_ins SET staged = false WHERE table_id = {table_id} RETURNING 1)
         UPDATE rowtide.tables SET has_stand_ins = EXISTS (SELECT FROM kept) WHERE id = {table_id}"
    );
    session.run(sql).await
}
