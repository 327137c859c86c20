//! The end of a re-copy: the staged rows replace a table's rows, and no reader sees it empty or half filled.
//!
//! The table itself stays, and with it users' views, grants and indexes. Renaming the staging table into its place
//! would lose those, and show a reader with an older snapshot the part that was staged by then.
//!
//! Where it can be, the switch is a DELETE and an INSERT, which every snapshot sees whole or not at all. A new type
//! or key takes a [`Reload`].

use crate::blockers::{blocked, check_unindexed};
use crate::error::Result;
use crate::layout::{Layout, name_list};
use crate::names::{Relation, list, quote};
use crate::registry::{self, Shape};
use crate::reload::Reload;
use crate::session::Session;
use crate::statements;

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
        let reload = Reload::begin(session, live, &select).await?;
        reshape(session, live, old, &new, new_index).await?;
        reload.finish(session, &name_list(&layout.columns)).await?;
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
            statements::drop_index(live, &live.index())
        } else {
            let nullable = list(old.key.iter().map(|name| format!("ALTER {} DROP NOT NULL", quote(name))));
            format!("ALTER TABLE {live} DROP CONSTRAINT IF EXISTS {index}; ALTER TABLE {live} {nullable}")
        };
        session.run(sql).await.map_err(blocked)?;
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
        session.run(format!("ALTER TABLE {live} {}", list(actions))).await.map_err(blocked)?;
    }
    Ok(())
}
