//! `rowtide.stand_ins`: the originals of values that Postgres cannot hold.
//!
//! A record is found by a hash of its row's key in Postgres. So all source keys with one stand-in have one hash, and
//! the record says which of them the stored row has. Without a key, the hash is of the whole row on the source, and
//! the record counts equal rows.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use sha2::{Digest, Sha256};

use crate::apply::show_key;
use crate::arrays::Parameters;
use crate::encode::Encoder;
use crate::error::{Error, HOW_TO_MEND_ROW, Result, SHOWN_KEY_LENGTH};
use crate::names::list;
use crate::pending::NetChange;
use crate::session::Session;
use crate::statements::{numbered, unnest};

type RowHash = [u8; 32];

fn row_hash(encoder: &Encoder, net: &NetChange) -> RowHash {
    let has_key = net.target.layout.has_key();
    Sha256::digest(if has_key { encoder.fields(net.identity) } else { encoder.exact(net.identity) }).into()
}

/// Fails if `changes`, which are all of one table, would give two source keys the same row. Cancels the delete of a
/// missing key whose stand-in is another row's key.
pub async fn keep_keys_apart(session: &mut Session, encoder: &Encoder, changes: &mut [NetChange]) -> Result<()> {
    let target = changes[0].target.clone();
    let mut doubtful: Vec<_> = changes.iter_mut().filter(|net| net.identity.has_stand_ins()).collect();
    if doubtful.is_empty() || !target.layout.has_key() {
        return Ok(());
    }
    let stored: Vec<(RowHash, Vec<Vec<u8>>)> = sqlx::query_as(
        "SELECT row_hash, array_agg(original ORDER BY array_position($4, column_name)) FROM rowtide.stand_ins
         WHERE row_hash = ANY($1) AND table_id = $2 AND staged = $3 AND column_name = ANY($4) GROUP BY row_hash",
    )
    .bind(doubtful.iter().map(|net| row_hash(encoder, net)).collect::<Vec<_>>())
    .bind(target.id)
    .bind(target.staged)
    .bind(target.layout.key.iter().map(|column| column.name.as_str()).collect::<Vec<_>>())
    .fetch_all(session.connection())
    .await?;
    let mut owners: HashMap<_, _> = stored.into_iter().collect();

    // Deletes come first, as when they are applied.
    doubtful.sort_by_key(|net| net.writes);
    for net in doubtful {
        let hash = row_hash(encoder, net);
        let originals: Vec<_> = encoder.originals(net.identity).map(|(_, original)| original.to_vec()).collect();
        match owners.get(&hash).filter(|owner| **owner != originals) {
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
            None if net.writes > 0 => drop(owners.insert(hash, originals)),
            None => drop(owners.remove(&hash)),
        }
    }
    Ok(())
}

/// Brings the records up to date with `changes`, which are all of one table.
pub async fn record(session: &mut Session, encoder: &Encoder, changes: &[NetChange]) -> Result<()> {
    let target = &changes[0].target;
    let has_key = target.layout.has_key();
    let had_stand_ins = target.has_stand_ins.load(Ordering::Relaxed);
    if had_stand_ins {
        if !has_key {
            add(session, encoder, changes, |net| -i64::from(net.deletes)).await?;
        }
        let outdated = changes.iter().filter(|net| match has_key {
            true => net.deletes + net.writes > 0,
            false => net.deletes > 0 && net.row.has_stand_ins(),
        });
        let hashes: Vec<_> = outdated.map(|net| row_hash(encoder, net)).collect();
        let delete = "DELETE FROM rowtide.stand_ins
                      WHERE row_hash = ANY($1) AND table_id = $2 AND staged = $3 AND ($4 OR copies <= 0)";
        let delete = sqlx::query(delete).bind(hashes).bind(target.id).bind(target.staged).bind(has_key);
        delete.execute(session.connection()).await?;
    }
    if add(session, encoder, changes, |net| net.writes.into()).await? && !had_stand_ins {
        tracing::warn!(
            "table {} has values that Postgres cannot hold; they get stand-ins, and rowtide.stand_ins keeps them",
            target.source
        );
        session.run(format!("UPDATE rowtide.tables SET has_stand_ins = true WHERE id = {}", target.id)).await?;
        target.has_stand_ins.store(true, Ordering::Relaxed);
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
    let (mut identities, mut hashes, mut names, mut originals, mut counts) = (vec![], vec![], vec![], vec![], vec![]);
    for net in changes.iter().filter(|net| net.row.has_stand_ins() && copies(net) != 0) {
        for (column, original) in encoder.originals(net.row) {
            identities.push(encoder.fields(net.identity));
            hashes.push(row_hash(encoder, net));
            names.push(target.layout.columns[column].name.as_str());
            originals.push(original);
            counts.push(copies(net));
        }
    }
    if identities.is_empty() {
        return Ok(false);
    }
    let identity = target.layout.identity();
    let parameters = Parameters::from_rows(identity, identities)?;
    let parameters = parameters.and(hashes)?.and(names)?.and(originals)?.and(counts)?;
    let [hash, name, original, count] = [1, 2, 3, 4].map(|n| format!("unnest(${})", identity.len() + n));
    let key = list(identity.iter().map(|column| format!("d.{} AS {}", numbered(column), column.quoted())));
    let sql = format!(
        "INSERT INTO rowtide.stand_ins AS s (table_id, staged, row_hash, column_name, row_key, original, copies)
         SELECT {}, {}, hash, name, (SELECT to_jsonb(k.*) FROM (SELECT {key}) k), original, copies
         FROM (SELECT {}, {hash} AS hash, {name} AS name, {original} AS original, {count} AS copies) d
         ON CONFLICT (row_hash, table_id, staged, column_name) DO UPDATE SET copies = s.copies + excluded.copies",
        target.id,
        target.staged,
        unnest(identity, numbered)
    );
    session.run_with(sql, parameters.0).await?;
    Ok(true)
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
