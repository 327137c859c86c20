//! Takes the columns that are left out from a batch, values and schemas alike.

use std::sync::Arc;

use foldhash::HashMap;
use rowtide_model::{
    Action, BatchBuilder, ColumnSource, Event, ForeignKey, Index, IndexPart, NextStep, Origin, SchemaChange, Step,
    Table, TableName,
};

use super::ColumnFilter;

#[derive(Debug, Default)]
pub(crate) struct Projection {
    filter: ColumnFilter,
    tables: HashMap<TableName, Arc<Projected>>,
}

#[derive(Debug)]
struct Projected {
    whole: Arc<Table>,
    table: Arc<Table>,
    kept: Vec<usize>,
}

impl Projection {
    pub(crate) fn new(filter: ColumnFilter) -> Self {
        Self { filter, tables: HashMap::default() }
    }

    pub(crate) fn apply(&mut self, whole: BatchBuilder) -> BatchBuilder {
        if self.filter.is_empty() {
            return whole;
        }
        let mut batch = BatchBuilder::default();
        let mut group: Option<(&Origin, Arc<Projected>)> = None;
        for event in whole.events() {
            match event {
                Event::Change(change) => {
                    group.take_if(|(origin, _)| !std::ptr::eq(*origin, change.origin));
                    let (_, projected) = group.get_or_insert_with(|| {
                        let projected = self.of(change.table);
                        batch.begin_group(projected.table.clone(), change.origin.clone());
                        (change.origin, projected)
                    });
                    let first = batch.values().len();
                    for row in change.before.into_iter().chain(change.after) {
                        projected.kept.iter().for_each(|&column| batch.values().push(row.value(column)));
                    }
                    batch.push_change(change.op, first, change.index);
                }
                Event::CopyStart { table, replaces, origin } => {
                    batch.push(Event::CopyStart { table: &self.of(table).table, replaces, origin });
                }
                Event::CopyEnd(table) => batch.push(Event::CopyEnd(&self.of(table).table)),
                Event::Gap { table, reason, origin } => {
                    batch.push(Event::Gap { table: &self.of(table).table, reason, origin })
                }
                Event::SchemaChange(change) => batch.push(Event::SchemaChange(&Arc::new(self.schema_change(change)))),
                Event::Action(action) => batch.push(Event::Action(&Arc::new(self.action(action)))),
                Event::Commit | Event::Dropped(..) | Event::Deselected(..) => batch.push(event),
                other => unreachable!("{other:?} may name a column, and is not projected"),
            }
        }
        batch
    }

    fn schema_change(&mut self, whole: &SchemaChange) -> SchemaChange {
        let (before, after) = (self.of(&whole.before), self.of(&whole.after));
        let sources = whole.sources().enumerate().filter(|(column, _)| after.kept.contains(column));
        let sources = sources.map(|(_, source)| match source {
            ColumnSource::Kept(column) => ColumnSource::Kept(before.position(column)),
            added => added,
        });
        let mut change = SchemaChange::new(before.table.clone(), after.table.clone(), sources);
        change.origin = whole.origin.clone();
        change
    }

    fn action(&mut self, whole: &Action) -> Action {
        let step = |step: &Step| {
            let projected = self.of(&step.table);
            let moved = |columns: &[usize]| columns.iter().map(|&column| projected.position(column)).collect();
            let then =
                step.then.iter().map(|next| NextStep { step: next.step, columns: moved(&next.columns) }).collect();
            Step { table: projected.table.clone(), columns: moved(&step.columns), effect: step.effect, then }
        };
        let mut action = Action::new(whole.steps.iter().map(step).collect(), whole.origin.clone());
        whole.matches().for_each(|found| action.push(found.old, found.new));
        action
    }

    fn of(&mut self, whole: &Arc<Table>) -> Arc<Projected> {
        if let Some(known) = self.tables.get(&whole.name).filter(|known| Arc::ptr_eq(&known.whole, whole)) {
            return known.clone();
        }
        let projected = Arc::new(Projected::new(whole, &self.filter.omitted(whole)));
        self.tables.insert(whole.name.clone(), projected.clone());
        projected
    }
}

impl Projected {
    fn position(&self, column: usize) -> usize {
        self.kept.binary_search(&column).expect("an event that needs a column which is left out is a gap instead")
    }

    fn new(whole: &Arc<Table>, omitted: &[usize]) -> Self {
        let kept: Vec<_> = (0..whole.columns.len()).filter(|column| !omitted.contains(column)).collect();
        let moved = |column: usize| kept.binary_search(&column).ok();
        let columns = kept.iter().map(|&column| whole.columns[column].clone()).collect();
        let mut table = Table::new(whole.name.clone(), columns, whole.key.iter().copied().filter_map(moved).collect());
        let index = |index: &Index| {
            let parts = index.parts.iter().map(|part| Some(IndexPart { column: Some(moved(part.column?)?), ..*part }));
            Some(Index { parts: parts.collect::<Option<_>>()?, ..index.clone() })
        };
        table.indexes = whole.indexes.iter().filter_map(index).collect();
        let foreign_key = |key: &ForeignKey| {
            Some(ForeignKey { columns: key.columns.iter().copied().map(moved).collect::<Option<_>>()?, ..key.clone() })
        };
        table.foreign_keys = whole.foreign_keys.iter().filter_map(foreign_key).collect();
        table.collation = whole.collation.clone();
        Self { whole: whole.clone(), table: if omitted.is_empty() { whole.clone() } else { Arc::new(table) }, kept }
    }
}
