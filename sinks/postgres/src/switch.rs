//! The end of a re-copy: the staged rows replace a table's rows, and no reader sees it empty or half filled.
//!
//! The table itself stays, and with it users' views, grants and indexes. Renaming the staging table into its place
//! would lose those, and show a reader with an older snapshot the part that was staged by then.
//!
//! Where it can be, the switch is a DELETE and an INSERT, which every snapshot sees whole or not at all. A new type
//! or key takes a [`Reload`].

use rowtide_core::TableName;

use crate::blockers::{blocked, check_unindexed};
use crate::error::Result;
use crate::layout::{Column, Layout, name_list};
use crate::names::{Relation, list, quote};
use crate::registry::{self, Shape};
use crate::reload::{self, Reload};
use crate::search::{self, Rejected};
use crate::session::Session;
use crate::statements;

pub struct Switch<'a> {
    pub source: &'a TableName,
    pub live: &'a Relation,
    pub old: &'a Shape,
    pub staging: &'a Relation,
    pub layout: &'a Layout,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Replace,
    /// Rows that stay are updated, since deleting them would cascade into a user's table.
    Merge,
    Reload,
}

impl Switch<'_> {
    pub async fn run(&self, session: &mut Session) -> Result<()> {
        let (old, new) = (self.old, Shape::of(self.layout));
        let retyped = |name: &String| old.type_of(name).is_some_and(|ty| Some(ty) != new.type_of(name));
        let way = if old.key != new.key || new.columns.iter().any(retyped) {
            Way::Reload
        } else if self.layout.has_key() && registry::is_referenced(session, self.live).await? {
            Way::Merge
        } else {
            Way::Replace
        };
        session.mark().await?;
        match self.replace_rows(session, way).await {
            Err(error) if error.rejects_row() => {
                let rejected = self.find_rejected(session, way).await.ok().flatten();
                Err(rejected.map_or(error, |rejected| rejected.in_table(self.source)))
            }
            Ok(()) if self.has_new_index() => session.run_ddl(&statements::create_index(self.live, self.layout)).await,
            outcome => outcome,
        }
    }

    fn has_new_index(&self) -> bool {
        let new = Shape::of(self.layout);
        self.old.key != new.key || (!self.layout.has_key() && *self.old != new)
    }

    async fn replace_rows(&self, session: &mut Session, way: Way) -> Result<()> {
        if way == Way::Reload {
            let reload = Reload::begin(session, self.live, &self.staged("true")).await?;
            self.reshape(session).await?;
            return reload.finish(session, &name_list(&self.layout.columns)).await;
        }
        session.run(self.delete(way, "true")).await?;
        self.reshape(session).await?;
        session.run(self.write(way, "true")).await
    }

    /// The staging table has none of the users' constraints, indexes and triggers, so they meet its rows only now.
    async fn find_rejected(&self, session: &mut Session, way: Way) -> Result<Option<Rejected>> {
        session.undo().await?;
        if way == Way::Reload {
            reload::truncate(session, self.live).await?;
        } else if session.run(self.delete(way, "true")).await.is_err() {
            session.undo().await?;
            let delete = |condition: &str| self.delete(way, condition);
            let is_old = |column: &&Column| self.old.type_of(&column.name).is_some();
            let shown: Vec<_> = self.layout.identity().iter().filter(is_old).cloned().collect();
            return search::in_relation(session, self.live, &shown, delete, Default::default()).await;
        }
        self.reshape(session).await?;
        let write = |condition: &str| self.write(way, condition);
        search::in_relation(session, self.staging, self.layout.identity(), write, Default::default()).await
    }

    /// Deletes the old rows that meet `condition`, but for those that a merge keeps.
    fn delete(&self, way: Way, condition: &str) -> String {
        let delete = format!("DELETE FROM ONLY {} t WHERE {condition}", self.live);
        if way != Way::Merge {
            return delete;
        }
        let key = |alias| list(self.layout.key.iter().map(|column| format!("{alias}.{}", column.quoted())));
        format!("{delete} AND NOT EXISTS (SELECT FROM {} s WHERE ({}) = ({}))", self.staging, key("s"), key("t"))
    }

    /// Writes the staged rows that meet `condition`.
    fn write(&self, way: Way, condition: &str) -> String {
        let write = if way == Way::Merge { statements::upsert } else { statements::insert };
        write(self.live, self.layout, &self.staged(condition))
    }

    fn staged(&self, condition: &str) -> String {
        format!("SELECT {} FROM {} t WHERE {condition}", name_list(&self.layout.columns), self.staging)
    }

    async fn reshape(&self, session: &mut Session) -> Result<()> {
        reshape(session, self.live, self.old, &Shape::of(self.layout), self.has_new_index()).await
    }
}

/// Gives the table the new columns. If a type changes, it must be empty.
async fn reshape(session: &mut Session, live: &Relation, old: &Shape, new: &Shape, drop_index: bool) -> Result<()> {
    if drop_index {
        let index = quote(&live.index());
        let sql = if old.key.is_empty() {
            statements::drop_index(live, &live.index())
        } else {
            let nullable = list(old.key.iter().map(|name| format!("ALTER {} DROP NOT NULL", quote(name))));
            format!("ALTER TABLE {live} DROP CONSTRAINT IF EXISTS {index}; ALTER TABLE {live} {nullable}")
        };
        session.run_ddl(&sql).await.map_err(blocked)?;
    }
    let dropped: Vec<_> = old.columns.iter().filter(|name| new.type_of(name).is_none()).collect();
    check_unindexed(session, live, &dropped).await?;
    let mut actions: Vec<_> = dropped.iter().map(|name| format!("DROP IF EXISTS {}", quote(name))).collect();
    for (name, ty) in new.columns.iter().zip(&new.types) {
        match old.type_of(name) {
            None => actions.push(format!("ADD {} {ty}", quote(name))),
            Some(old) if old != ty => actions.push(format!("ALTER {} TYPE {ty} USING NULL", quote(name))),
            Some(_) => {}
        }
    }
    if !actions.is_empty() {
        session.run_ddl(&format!("ALTER TABLE {live} {}", list(actions))).await.map_err(blocked)?;
    }
    Ok(())
}
