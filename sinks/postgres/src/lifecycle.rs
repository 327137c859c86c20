//! What happens to a table when its copy starts and ends, and when the source drops or deselects it.

use rowtide_core::{Table, TableName};

use crate::error::{DEPENDENT_OBJECTS, Result};
use crate::layout::Layout;
use crate::names::Relation;
use crate::own_schema::ensure_schema;
use crate::registry::{self, Entry, Registry, Shape};
use crate::session::Session;
use crate::switch::Switch;
use crate::{foreign_keys, stand_ins, statements};

/// Creates the table, or a staging table if the sink has it already.
pub async fn start_copy(session: &mut Session, registry: &Registry, table: &Table) -> Result<()> {
    let layout = Layout::of(table);
    match find_and_unstage(session, registry, &table.name).await? {
        Some(entry) if entry.exists => {
            session.run(statements::create_table(&Relation::staging(entry.id), &layout)).await?;
            registry::set_state(session, entry.id, true, false).await
        }
        lost => {
            if let Some(entry) = lost {
                forget(session, &entry).await?;
            }
            create(session, registry, &table.name, &layout).await
        }
    }
}

/// Puts the rows of a re-copy in place, and indexes the foreign keys. The rows of a first copy are there already.
pub async fn end_copy(session: &mut Session, registry: &Registry, table: &Table) -> Result<()> {
    match registry.find(session, &table.name).await? {
        Some(entry) if entry.recopying => end_recopy(session, registry, table, entry).await?,
        Some(entry) if entry.exists => {}
        _ => return Ok(()),
    }
    foreign_keys::create_indexes(session, &Relation::live(&table.name), &foreign_keys::indexes(table)).await
}

async fn end_recopy(session: &mut Session, registry: &Registry, table: &Table, mut entry: Entry) -> Result<()> {
    let (layout, live, staging) = (Layout::of(table), Relation::live(&table.name), Relation::staging(entry.id));
    session.begin().await?;
    if !entry.exists {
        create(session, registry, &table.name, &layout).await?;
        entry.shape = Shape::of(&layout);
    }
    foreign_keys::drop_indexes_except(session, &live, &foreign_keys::indexes(table)).await?;
    Switch { source: &table.name, live: &live, old: &entry.shape, staging: &staging, layout: &layout }
        .run(session)
        .await?;
    session.run(format!("DROP TABLE {staging}")).await?;
    if entry.has_stand_ins {
        stand_ins::switch(session, entry.id).await?;
    }
    registry.register(session, &table.name, &Shape::of(&layout)).await
}

/// Drops the table, or empties it if users' objects depend on it.
pub async fn drop_table(session: &mut Session, registry: &Registry, source: &TableName) -> Result<()> {
    let Some(entry) = find_and_unstage(session, registry, source).await? else { return Ok(()) };
    if entry.exists {
        let live = Relation::live(source);
        session.mark().await?;
        match session.run_ddl(&format!("DROP TABLE {live}")).await {
            Err(error) if error.code() == DEPENDENT_OBJECTS => {
                tracing::warn!("the source dropped table {source}; it is only emptied, as other objects depend on it");
                session.undo().await?;
                session.run(format!("DELETE FROM ONLY {live}")).await?;
                stand_ins::forget(session, entry.id, false).await?;
                return registry::set_state(session, entry.id, false, false).await;
            }
            other => other?,
        }
    }
    forget(session, &entry).await
}

pub async fn deselect(session: &mut Session, registry: &Registry, source: &TableName) -> Result<()> {
    if let Some(entry) = find_and_unstage(session, registry, source).await?.filter(|entry| !entry.deselected) {
        tracing::warn!("table {source} is no longer captured; its rows stay in Postgres, and are not updated");
        registry::set_state(session, entry.id, false, true).await?;
    }
    Ok(())
}

/// Finds a table's entry, and discards the rows of its unfinished re-copy. The caller sets the new state.
async fn find_and_unstage(session: &mut Session, registry: &Registry, source: &TableName) -> Result<Option<Entry>> {
    session.begin().await?;
    let entry = registry.find(session, source).await?;
    if let Some(entry) = entry.as_ref().filter(|entry| entry.recopying) {
        session.run(format!("DROP TABLE IF EXISTS {}", Relation::staging(entry.id))).await?;
        stand_ins::forget(session, entry.id, true).await?;
    }
    Ok(entry)
}

async fn create(session: &mut Session, registry: &Registry, source: &TableName, layout: &Layout) -> Result<()> {
    let live = Relation::live(source);
    ensure_schema(session, &live.schema).await?;
    registry::check_vacant(session, &live).await?;
    session.run(statements::create_table(&live, layout)).await?;
    registry.register(session, source, &Shape::of(layout)).await
}

async fn forget(session: &mut Session, entry: &Entry) -> Result<()> {
    if entry.has_stand_ins {
        stand_ins::forget(session, entry.id, false).await?;
    }
    registry::remove(session, entry.id).await
}
