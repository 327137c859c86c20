//! Makes tables stale when the log does not tell what happened to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rowtide_decode::DecodeError;
use rowtide_model::{Table, TableName};

use super::{Catalog, Phase, Stale};

/// What is known of recent gaps. It is not part of a checkpoint.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    /// Those that the copier has not heard of, each with its reason.
    fresh: BTreeMap<TableName, String>,
    last: Option<Arc<(TableName, String)>>,
    /// Schemas that the log's rows did not fit.
    misfits: HashMap<TableName, Arc<Table>>,
}

impl Catalog {
    /// Forgets the table's schema, and makes it stale, with every table that its foreign key actions reach.
    pub(crate) fn invalidate(&mut self, name: &TableName, reason: &str) {
        let mut open = vec![(name.clone(), reason.to_owned())];
        while let Some((table, why)) = open.pop() {
            let children: Vec<_> = self.children(&table).filter(|&child| *child != table).cloned().collect();
            let phase = self.phase(&table).cloned();
            if self.known(&table).is_some() {
                self.watch(&table, None);
            }
            if let Some(was @ (Phase::Copying(_) | Phase::Live(_))) = &phase {
                // A copy that was under way starts again, whatever the sink wants done about gaps.
                let gap = matches!(was, Phase::Live(_)).then(|| why.clone());
                tracing::warn!("{table} is out of date, since {why}");
                self.set(&table, Some(Phase::Stale(Stale { held: true, keyless: false, gap })));
                self.gaps.last = Some(Arc::new((table.clone(), why.clone())));
            }
            if phase.is_some() {
                self.gaps.fresh.entry(table).or_insert(why);
            }
            open.extend(
                children.into_iter().map(|child| (child, format!("its foreign keys lead to {name}, where {reason}"))),
            );
        }
    }

    /// Invalidates each table that `chosen` is true of.
    pub(crate) fn invalidate_where(&mut self, chosen: impl Fn(&TableName) -> bool, reason: &str) {
        let names: BTreeSet<_> = self.captured().chain(self.parents()).filter(|name| chosen(name)).cloned().collect();
        names.iter().for_each(|name| self.invalidate(name, reason));
    }

    /// The captured tables that were invalidated since the last call, stale ones included, each with the reason.
    pub(crate) fn take_invalidated(&mut self) -> BTreeMap<TableName, String> {
        std::mem::take(&mut self.gaps.fresh)
    }

    pub(crate) fn last_gap(&self) -> Option<Arc<(TableName, String)>> {
        self.gaps.last.clone()
    }

    /// Invalidates a table whose row could not be decoded, if a new copy gets past that. Returns whether it does.
    pub(crate) fn recover(&mut self, name: &TableName, cause: &DecodeError) -> bool {
        use DecodeError::{AmbiguousKey, MixedChanges, PartialRow, SchemaMismatch, UnknownLabel};
        let Some(schema) = self.known(name).cloned() else { return false };
        match cause {
            SchemaMismatch => _ = self.gaps.misfits.insert(name.clone(), schema.table.clone()),
            AmbiguousKey | MixedChanges | PartialRow | UnknownLabel => {}
            _ => return false,
        }
        self.invalidate(name, &cause.to_string());
        if let Some(stale) = self.phase(name).map(Phase::as_stale).filter(|_| *cause == AmbiguousKey) {
            tracing::warn!("{name} will be replicated as a table without a key");
            self.set(name, Some(Phase::Stale(Stale { keyless: true, ..stale })));
        }
        true
    }

    /// If the log's rows did not fit this very schema when it was last in use, the hidden columns that it had then.
    pub(crate) fn take_misfit(&mut self, table: &Table) -> Option<rowtide_model::HiddenColumns> {
        let mut misfit = Table::clone(&*self.gaps.misfits.remove(&table.name)?);
        let hidden = misfit.hidden;
        misfit.hidden.unexplained = false;
        (misfit == *table).then_some(hidden)
    }
}
