//! An open sink: sends each event where it belongs.

use std::sync::Arc;

use foldhash::HashMap;
use rowtide_core::{Action, Batch, Change, Checkpoint, Event, SchemaChange, Table, TableName};

use crate::actions::{Cascade, Waiting};
use crate::apply::apply;
use crate::checkpoints::Checkpoints;
use crate::error::{Error, HOW_TO_MEND_TABLE, Result};
use crate::layout::Layout;
use crate::pending::Pending;
use crate::registry::{Registry, Shape, Target};
use crate::session::Session;
use crate::{alter, foreign_keys, lifecycle, own_schema};

pub struct Writer {
    session: Session,
    registry: Registry,
    checkpoints: Checkpoints,
    /// The tables that got rows in this session, each with the schema that its target was checked against.
    targets: HashMap<TableName, (Arc<Table>, Arc<Target>)>,
    pending: Pending,
    /// Actions that come after all of `pending`.
    waiting: Waiting,
}

impl Writer {
    /// Also gives the stored checkpoint, if there is one.
    pub async fn open(mut session: Session, sink: &str) -> Result<(Self, Option<Checkpoint>)> {
        own_schema::set_up(&mut session).await.map_err(|error| error.context("cannot use schema rowtide"))?;
        let (checkpoints, checkpoint) = Checkpoints::load(&mut session, sink).await?;
        let registry = Registry { sink: sink.to_owned() };
        registry.check_logged(&mut session).await?;
        let (targets, pending, waiting) = Default::default();
        Ok((Self { session, registry, checkpoints, targets, pending, waiting }, checkpoint))
    }

    pub async fn write(&mut self, batch: &Batch) -> Result<()> {
        for event in batch.events() {
            match event {
                Event::Change(change) => self.change(change).await?,
                Event::Action(action) => self.action(action).await?,
                Event::SchemaChange(change) => self.schema_change(change).await?,
                Event::Commit => self.pending.end_transaction(),
                Event::CopyStart { table, .. } => {
                    self.settle(&table.name).await?;
                    let started = lifecycle::start_copy(&mut self.session, &self.registry, table).await;
                    started.map_err(|error| error.context(format!("cannot create table {}", table.name)))?;
                }
                Event::CopyEnd(table)
                    if self.targets.get(&table.name).is_some_and(|(_, target)| !target.staged)
                        && foreign_keys::indexes(table).is_empty() => {}
                Event::CopyEnd(table) => {
                    self.settle(&table.name).await?;
                    let ended = lifecycle::end_copy(&mut self.session, &self.registry, table).await;
                    ended.map_err(|error| {
                        error.context(format!("cannot finish the new copy of table {}", table.name))
                    })?;
                }
                Event::Dropped(name, _) => {
                    self.settle(name).await?;
                    let dropped = lifecycle::drop_table(&mut self.session, &self.registry, name).await;
                    dropped.map_err(|error| error.context(format!("cannot drop table {name}")))?;
                }
                Event::Deselected(name, _) => {
                    self.settle(name).await?;
                    lifecycle::deselect(&mut self.session, &self.registry, name).await?;
                }
                _ => {
                    let cause = "the Postgres sink got a kind of event that it does not know";
                    return Err(Error::fatal(cause, "use the same release of rowtide-postgres as of the engine"));
                }
            }
        }
        Ok(())
    }

    pub async fn flush(&mut self, upto: &Checkpoint) -> Result<()> {
        self.send_all().await?;
        self.checkpoints.commit(&mut self.session, upto).await.map_err(|error| {
            let place = error.table().map_or("Postgres".to_owned(), |table| format!("table {table}"));
            error.context(format!("cannot commit to {place}"))
        })
    }

    /// Says whether the server has freed the sink's lock.
    pub async fn release(self) -> bool {
        self.session.release().await
    }

    async fn change(&mut self, change: Change<'_>) -> Result<()> {
        if self.waiting.must_precede(&change) {
            self.run_waiting().await?;
        }
        match self.targets.get(&change.table.name) {
            Some((table, target)) if Arc::ptr_eq(table, change.table) => self.pending.push(target, change)?,
            _ => {
                let target = self.find_target(change.table).await?;
                self.pending.push(&target, change)?;
                self.targets.insert(change.table.name.clone(), (change.table.clone(), target));
            }
        }
        if self.pending.is_full() {
            apply(&mut self.session, &mut self.pending).await?;
        }
        Ok(())
    }

    async fn action(&mut self, action: &Action) -> Result<()> {
        if !self.waiting.has(&action.steps) {
            if !self.waiting.admits(&action.steps) {
                self.run_waiting().await?;
            }
            let mut targets = Vec::new();
            for step in action.steps.iter() {
                let target = self.find_target(&step.table).await?;
                self.targets.entry(step.table.name.clone()).or_insert_with(|| (step.table.clone(), target.clone()));
                targets.push(target);
            }
            self.waiting.add(Cascade::new(action.steps.clone(), targets));
        }
        self.waiting.push(action).await?;
        if self.waiting.is_due() {
            self.run_waiting().await?;
        }
        Ok(())
    }

    async fn schema_change(&mut self, change: &SchemaChange) -> Result<()> {
        let name = &change.before.name;
        // All of it, since users' deferred constraints are checked before DDL.
        self.send_all().await?;
        let target = self.find_target(&change.before).await?;
        self.targets.remove(name);
        let altered = alter::alter(&mut self.session, &self.registry, &target, change).await;
        altered.map_err(|error| error.context(format!("cannot follow the schema change of table {name}")))
    }

    async fn run_waiting(&mut self) -> Result<()> {
        if self.waiting.targets().any(|target| self.pending.has_changes_of(target)) {
            apply(&mut self.session, &mut self.pending).await?;
        }
        self.waiting.run(&mut self.session).await
    }

    async fn send_all(&mut self) -> Result<()> {
        apply(&mut self.session, &mut self.pending).await?;
        self.waiting.run(&mut self.session).await
    }

    async fn find_target(&mut self, table: &Table) -> Result<Arc<Target>> {
        let (name, layout) = (&table.name, Layout::of(table));
        let unfit = |cause| Error::fatal(format!("cannot write to table {name}: {cause}"), HOW_TO_MEND_TABLE);
        let other_columns = || unfit("its columns are not those of its last copy");
        if let Some((_, target)) = self.targets.get(name) {
            return if target.layout == layout { Ok(target.clone()) } else { Err(other_columns()) };
        }
        match self.registry.find(&mut self.session, name).await? {
            Some(entry) if entry.recopying || (entry.exists && entry.shape == Shape::of(&layout)) => {
                Ok(Arc::new(entry.target(name, layout)))
            }
            Some(entry) if entry.exists => Err(other_columns()),
            Some(_) => Err(unfit("the table that this sink created in Postgres was dropped or renamed")),
            None => Err(unfit("rowtide.tables does not list it as this sink's")),
        }
    }

    /// Forgets a table's target, which is about to change. All changes and actions are sent first, since users'
    /// deferred constraints are checked before DDL.
    async fn settle(&mut self, name: &TableName) -> Result<()> {
        self.targets.remove(name);
        self.send_all().await
    }
}
