//! What becomes of a committed transaction's events: changes in a batch, or tables to copy again.

use foldhash::HashMap;
use rowtide_decode::{DecodeError, JsonStyle, RowPlan, TableMap};
use rowtide_model::{BatchBuilder, Op, Position, TableName};

use super::actions::{self, ParentRows};
use super::ddl;
use super::reactions::{Reaction, reactions};
use super::transaction::{Kept, Transaction};
use crate::Error;
use crate::selection::Selection;
use crate::server::NameCase;
use crate::state::{Phase, State};

/// The server hands out a new id whenever it opens a table again, so old ones are forgotten now and then.
const MOST_ROUTES: usize = 16_384;

/// A route for each table id in use.
#[derive(Debug)]
pub(crate) struct Routes {
    by_id: HashMap<u64, Route>,
    selection: Selection,
    names: NameCase,
    json: JsonStyle,
    scratch: Vec<u8>,
}

#[derive(Debug)]
struct Route {
    body: Vec<u8>,
    map: TableMap,
    /// The catalog's generation that the other fields were worked out for.
    generation: Option<u64>,
    /// How to decode its rows, if the table is known.
    plan: Option<Result<RowPlan, DecodeError>>,
    /// Whether the sinks get its changes.
    is_captured: bool,
    /// Whether it ought to be in the catalog, as a captured table or as a parent, and is not.
    is_new: bool,
    reactions: Vec<Reaction>,
}

impl Route {
    fn new(body: &[u8], map: TableMap) -> Self {
        Self {
            body: body.to_vec(),
            map,
            generation: None,
            plan: None,
            is_captured: false,
            is_new: false,
            reactions: Vec::new(),
        }
    }

    #[inline]
    fn refresh(&mut self, state: &State, selection: &Selection, json: JsonStyle) {
        let (catalog, name) = (&state.catalog, &self.map.name);
        if self.generation.replace(catalog.generation()) == Some(catalog.generation()) {
            return;
        }
        let (known, phase) = (catalog.known(name), catalog.phase(name));
        self.plan = known.map(|schema| RowPlan::new(&self.map, schema.table.clone(), json));
        self.is_captured = phase.and_then(Phase::schema).is_some();
        self.is_new = (phase.is_none() && selection.tables.matches(name))
            || (known.is_none() && catalog.children(name).next().is_some());
        self.reactions = known.map(|schema| reactions(catalog, selection, schema)).unwrap_or_default();
    }

    #[inline]
    fn matters(&self) -> bool {
        self.plan.is_some() || self.is_new
    }
}

impl Routes {
    pub(crate) fn new(selection: Selection, names: NameCase, json: JsonStyle) -> Self {
        Self { by_id: HashMap::default(), selection, names, json, scratch: Vec::new() }
    }

    /// Takes note of a table map, and returns whether its rows matter.
    #[inline]
    pub(super) fn define(&mut self, table_id: u64, body: &[u8], state: &State) -> Result<bool, DecodeError> {
        let route = match self.by_id.get_mut(&table_id) {
            Some(route) if route.body == body => route,
            _ => {
                let mut map = TableMap::parse(body)?;
                map.name = self.names.table(map.name);
                self.by_id.entry(table_id).insert_entry(Route::new(body, map)).into_mut()
            }
        };
        route.refresh(state, &self.selection, self.json);
        Ok(route.matters())
    }

    /// Whether the rows of this table id matter; `None` if no table map has defined it.
    #[inline]
    pub(super) fn matters(&self, table_id: u64) -> Option<bool> {
        self.by_id.get(&table_id).map(Route::matters)
    }

    pub(super) fn table(&self, table_id: u64) -> Option<&TableName> {
        self.by_id.get(&table_id).map(|route| &route.map.name)
    }

    /// The first step in applying a transaction: its statements.
    pub(crate) fn apply_statements(&mut self, transaction: &Transaction, state: &mut State, batch: &mut BatchBuilder) {
        if self.by_id.len() > MOST_ROUTES {
            self.by_id.clear();
        }
        ddl::apply_gaps(transaction, &self.selection, state);
        if let Some(statement) = &transaction.ddl {
            ddl::follow(statement, &transaction.origin, &self.selection, state, batch);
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
        route.refresh(state, &self.selection, self.json);
        let name = &route.map.name;
        if let Some(reason) =
            transaction.doubt.or(route.is_new.then_some("it has rows, but was not seen to be created"))
        {
            ddl::invalidate(name, reason, &self.selection, state);
            return Ok(());
        }
        let has_actions = event.op != Op::Create && event.has_unlogged_actions() && !route.reactions.is_empty();
        let op = match &route.plan {
            Some(Ok(plan)) if has_actions => plan.op(&event),
            _ => Ok(event.op),
        };
        let reacts =
            has_actions && route.reactions.iter().any(|reaction| op.as_ref().ok().is_none_or(|&op| op == reaction.on));
        let Some(plan) = route.plan.as_ref().filter(|_| route.is_captured || reacts) else { return Ok(()) };

        let mut origin = transaction.origin.clone();
        origin.position.offset = offset;
        let mut parent_rows = BatchBuilder::default();
        let rows = if reacts { &mut parent_rows } else { &mut *batch };
        let decoded = plan.as_ref().map_err(Clone::clone).and_then(|plan| {
            rows.begin_group(plan.table().clone(), origin);
            op.and_then(|op| plan.decode(&event, rows, &mut self.scratch).map(|()| op))
        });
        match decoded {
            Ok(op) if reacts => {
                let (is_captured, sinks_follow) = (route.is_captured, self.selection.follows.actions);
                let parent = ParentRows { table: name, op, rows: &parent_rows, is_captured, sinks_follow };
                actions::apply(&parent, &route.reactions, state, batch);
            }
            Err(cause) if !state.catalog.recover(name, &cause) => {
                return Err(Error::log(&position(), format!("in a row of {name}, {cause}")));
            }
            _ => {}
        }
        Ok(())
    }
}
