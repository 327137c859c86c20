//! Changes that are not sent yet, collapsed into one net change for each row.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rowtide_core::{Change, Op, Row};

use crate::encode::{Encoded, Encoder};
use crate::error::Result;
use crate::registry::Target;

/// How many bytes may wait before they go into the open transaction.
const LIMIT: usize = 4 << 20;
/// How far the limit grows in a source transaction that keeps updating and deleting. Postgres keeps every version of
/// a row that its open transaction wrote, and steps over them all to write the next, so fewer are much cheaper.
const GROWN_LIMIT: usize = 48 << 20;
/// Identities go into statements all at once.
const MOST_IDENTITY_BYTES: usize = 2 * LIMIT;

/// What one more change of a row that waits counts for. It takes no memory, and each delete of some of many equal
/// rows steps over those deleted before, so as many as the server can hold go together.
const REPEAT_BYTES: usize = 2;

/// What is to be done to the rows with one identity: first the deletes, then the writes.
pub struct NetChange {
    pub target: Arc<Target>,
    /// The key, or else the row's stored columns.
    pub identity: Encoded,
    /// The row to write.
    pub row: Encoded,
    /// With a key, `deletes` and `writes` add up to at most 1.
    pub deletes: u32,
    pub writes: u32,
    /// Whether the table should lack the key. Only a replay makes this wrong.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Pending {
    encoder: Encoder,
    changes: Vec<NetChange>,
    /// The hash and position of each of `changes`.
    index: HashTable<(u64, usize)>,
    /// The ids of the tables that `changes` are of.
    tables: foldhash::HashSet<i64>,
    repeats: usize,
    identity_bytes: usize,
    /// How many bytes the updates and deletes of the current source transaction have taken.
    rewritten_bytes: usize,
    hasher: foldhash::fast::RandomState,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn has_changes_of(&self, target: &Target) -> bool {
        self.tables.contains(&target.id)
    }

    pub fn is_full(&self) -> bool {
        self.size() >= (self.rewritten_bytes / 2).clamp(LIMIT, GROWN_LIMIT)
            || self.identity_bytes + self.repeats * REPEAT_BYTES >= MOST_IDENTITY_BYTES
    }

    fn size(&self) -> usize {
        self.encoder.size() + size_of_val(&self.changes[..])
    }

    pub fn end_transaction(&mut self) {
        self.rewritten_bytes = 0;
    }

    /// Whether it is far past the usual limit.
    pub fn is_oversized(&self) -> bool {
        self.encoder.size() >= 2 * LIMIT
    }

    pub fn push(&mut self, target: &Arc<Target>, change: Change<'_>) -> Result<()> {
        if target.layout.has_key() {
            let size = self.size();
            let row = change.after.map(|row| self.encoder.push(row, &target.layout.columns)).transpose()?;
            let at = self.net_change(target, change.row(), change.op != Op::Update)?;
            let net = &mut self.changes[at];
            net.is_new &= row.is_some();
            net.row = row.unwrap_or(net.identity);
            (net.deletes, net.writes) = if row.is_some() { (0, 1) } else { (1, 0) };
            if matches!(change.op, Op::Update | Op::Delete) {
                self.rewritten_bytes += self.size() - size;
            }
            return Ok(());
        }
        let columns = &target.layout.columns;
        let has_virtual = target.layout.identity().len() < columns.len();
        for (row, is_write) in [(change.before, false), (change.after, true)] {
            let Some(row) = row else { continue };
            let at = self.net_change(target, row, true)?;
            let net = &mut self.changes[at];
            if has_virtual && net.writes == 0 && (is_write || net.deletes == 0) {
                net.row = self.encoder.push(row, columns)?;
            }
            match is_write {
                true => net.writes += 1,
                false if net.writes > 0 => net.writes -= 1,
                false => net.deletes += 1,
            }
        }
        Ok(())
    }

    /// The position of the net change for the identity of `row`.
    fn net_change(&mut self, target: &Arc<Target>, row: Row<'_>, is_new: bool) -> Result<usize> {
        let identity = self.encoder.push(row, target.layout.identity())?;
        let bytes = self.encoder.exact(identity);
        let hash = self.hasher.hash_one((target.id, bytes));
        let same = |net: &NetChange| net.target.id == target.id && self.encoder.exact(net.identity) == bytes;
        let found = self.index.entry(hash, |&(other, at)| other == hash && same(&self.changes[at]), |entry| entry.0);
        let (_, at) = *found.or_insert((hash, self.changes.len())).get();
        if at == self.changes.len() {
            if self.changes.last().is_none_or(|last| last.target.id != target.id) {
                self.tables.insert(target.id);
            }
            self.identity_bytes += bytes.len();
            let target = target.clone();
            self.changes.push(NetChange { target, identity, row: identity, deletes: 0, writes: 0, is_new });
        } else {
            self.encoder.pop(identity);
            self.repeats += 1;
        }
        Ok(at)
    }

    /// The net changes, table by table in the order in which the tables were created. Nothing may be pushed until
    /// [`clear`](Self::clear).
    pub fn by_table(&mut self) -> (&Encoder, Vec<&mut [NetChange]>) {
        self.changes.sort_by_key(|net| net.target.id);
        (&self.encoder, self.changes.chunk_by_mut(|a, b| a.target.id == b.target.id).collect())
    }

    pub fn clear(&mut self) {
        self.encoder.clear(2 * LIMIT);
        self.changes.clear();
        self.index.clear();
        let usual = LIMIT / size_of::<NetChange>();
        if self.changes.capacity() > 2 * usual {
            self.changes.shrink_to(usual);
            self.index = HashTable::new();
        }
        self.tables.clear();
        (self.repeats, self.identity_bytes) = (0, 0);
    }
}
