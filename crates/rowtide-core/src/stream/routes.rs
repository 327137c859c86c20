//! What becomes of a committed transaction's events: changes in a batch, or tables to copy again.

use foldhash::HashMap;
use rowtide_decode::{DecodeError, RowPlan, RowsEvent, TableMap};
use rowtide_model::{BatchBuilder, Op, Position, TableName};

use super::transaction::{Gap, Kept, Transaction};
use crate::Error;
use crate::selection::TableFilter;
use crate::server::NameCase;
use crate::state::{Cascade, Phase, State};

/// The server hands out a new id whenever it opens a table again, so old ones are forgotten now and then.
const MOST_ROUTES: usize = 16_384;

/// A route for each table id in use.
#[derive(Debug)]
pub(crate) struct Routes {
    by_id: HashMap<u64, Route>,
    filter: TableFilter,
    names: NameCase,
    scratch: Vec<u8>,
}

#[derive(Debug)]
struct Route {
    body: Vec<u8>,
    map: TableMap,
    /// The catalog's generation that the other fields were worked out for.
    generation: Option<u64>,
    rows: Rows,
    children: Vec<(TableName, Cascade)>,
}

#[derive(Debug)]
enum Rows {
    /// The table is not captured, or is stale.
    Skipped,
    /// It is captured, but the catalog lacks it.
    New,
    Followed(Result<RowPlan, DecodeError>),
}

impl Route {
    #[inline]
    fn refresh(&mut self, state: &State, filter: &TableFilter) {
        let (catalog, name) = (&state.catalog, &self.map.name);
        if self.generation.replace(catalog.generation()) == Some(catalog.generation()) {
            return;
        }
        self.rows = match catalog.phase(name).map(Phase::schema) {
            Some(Some(schema)) => Rows::Followed(RowPlan::new(&self.map, schema.table.clone())),
            None if filter.matches(name) => Rows::New,
            _ => Rows::Skipped,
        };
        self.children = catalog.children(name).map(|(child, cascade)| (child.clone(), cascade.clone())).collect();
    }

    #[inline]
    fn matters(&self) -> bool {
        !matches!(self.rows, Rows::Skipped) || !self.children.is_empty()
    }

    fn sets_off(&self, cascade: &Cascade, event: &RowsEvent<'_>) -> bool {
        event.has_unlogged_actions()
            && match event.op {
                Op::Delete => cascade.on_delete,
                Op::Update if cascade.on_update.is_empty() => false,
                Op::Update => event.changes_any(&self.map, &cascade.on_update).unwrap_or(true),
                Op::Create | Op::Read => false,
            }
    }
}

impl Routes {
    pub(crate) fn new(filter: TableFilter, names: NameCase) -> Self {
        Self { by_id: HashMap::default(), filter, names, scratch: Vec::new() }
    }

    /// Takes note of a table map, and returns whether its rows matter.
    #[inline]
    pub(super) fn define(&mut self, table_id: u64, body: &[u8], state: &State) -> Result<bool, DecodeError> {
        let route = match self.by_id.get_mut(&table_id) {
            Some(route) if route.body == body => route,
            _ => {
                let mut map = TableMap::parse(body)?;
                map.name = self.names.table(map.name);
                let route =
                    Route { body: body.to_vec(), map, generation: None, rows: Rows::Skipped, children: Vec::new() };
                self.by_id.entry(table_id).insert_entry(route).into_mut()
            }
        };
        route.refresh(state, &self.filter);
        Ok(route.matters())
    }

    /// Whether the rows of this table id matter; `None` if no table map has defined it.
    #[inline]
    pub(super) fn matters(&self, table_id: u64) -> Option<bool> {
        self.by_id.get(&table_id).map(Route::matters)
    }

    /// The first step in applying a transaction: makes stale the tables that its statements changed.
    pub(crate) fn apply_gaps(&mut self, transaction: &Transaction, state: &mut State) {
        if self.by_id.len() > MOST_ROUTES {
            self.by_id.clear();
        }
        for (gap, reason) in &transaction.gaps {
            match gap {
                Gap::Table(name) => {
                    if self.filter.matches(name) {
                        state.discover(name);
                    }
                    state.catalog.invalidate_with_children(name, reason);
                }
                Gap::Database(database) => state.catalog.invalidate_where(|name| name.database == *database, reason),
                Gap::Everything => state.catalog.invalidate_where(|_| true, reason),
            }
        }
    }

    /// Applies one record of the transaction's events.
    #[inline]
    pub(crate) fn apply(
        &mut self,
        record: &[u8],
        transaction: &Transaction,
        state: &mut State,
        batch: &mut BatchBuilder,
    ) -> Result<(), Error> {
        let (offset, event) = match Kept::from_record(record) {
            Kept::Rows { offset, event } => (offset, event),
            Kept::TableMap { table_id, body } => {
                let defined = self.define(table_id, body, state);
                return defined.map(drop).map_err(|cause| Error::log(&transaction.origin.position, cause));
            }
        };
        let position = || Position { file: transaction.origin.position.file.clone(), offset };
        let Some(route) = self.by_id.get_mut(&event.table_id) else {
            return Err(Error::log(&position(), "rows come without a table map"));
        };
        route.refresh(state, &self.filter);
        let name = &route.map.name;
        if let Rows::New = route.rows {
            state.discover(name);
        }
        if let Some(doubt) = transaction.doubt {
            state.catalog.invalidate_with_children(name, doubt);
            return Ok(());
        }

        let decoded = match &route.rows {
            Rows::Skipped | Rows::New => Ok(()),
            Rows::Followed(Err(cause)) => Err(cause.clone()),
            Rows::Followed(Ok(plan)) => {
                let mut origin = transaction.origin.clone();
                origin.position.offset = offset;
                batch.begin_group(plan.table().clone(), origin);
                plan.decode(&event, batch, &mut self.scratch)
            }
        };
        if let Err(cause) = decoded
            && !state.catalog.recover(name, &cause)
        {
            return Err(Error::log(&position(), format!("in a row of {name}, {cause}")));
        }
        for (child, _) in route.children.iter().filter(|(_, cascade)| route.sets_off(cascade, &event)) {
            let reason = format_args!("a change to {name} may have set off a foreign key action, which the log omits");
            state.catalog.invalidate(child, reason);
        }
        Ok(())
    }
}
