//! Follows a schema change without getting the rows again.

use std::sync::atomic::Ordering;

use rowtide_core::{ColumnSource, SchemaChange, Value};
use sqlx::AssertSqlSafe;

use crate::arrays::Parameters;
use crate::blockers::{blocked, check_unindexed};
use crate::encode::Encoder;
use crate::error::{Error, HOW_TO_MEND_TABLE, Result};
use crate::layout::{Column, Layout};
use crate::names::{self, Relation, list, literal, quote};
use crate::registry::{Registry, Shape, Target};
use crate::reload::Reload;
use crate::session::Session;
use crate::statements::{self, hashed};
use crate::{foreign_keys, stand_ins};

/// Where the old rows' values in a column of the new schema come from.
enum Source<'a> {
    Kept(&'a Column),
    Added { constant: String, original: Option<Vec<u8>> },
}

/// A table before and after a change.
struct Alteration<'a> {
    old: &'a Layout,
    new: Target,
    /// One for each new column.
    sources: Vec<Source<'a>>,
}

/// `target` is the table as it is, with no changes pending.
pub async fn alter(session: &mut Session, registry: &Registry, target: &Target, change: &SchemaChange) -> Result<()> {
    if target.staged {
        return Err(Error::fatal("its new copy is not complete", HOW_TO_MEND_TABLE));
    }
    session.begin().await?;
    let alteration = Alteration::new(session, target, change).await?;
    let (live, layout) = (&target.relation, &alteration.new.layout);

    let indexes = foreign_keys::indexes(&change.after);
    let kept: Vec<_> = indexes.iter().filter_map(|columns| alteration.formerly(columns)).collect();
    foreign_keys::drop_indexes_except(session, live, &kept).await?;
    let rehashes = !layout.has_key()
        && alteration.formerly(hashed(layout.identity())).as_deref() != Some(hashed(target.layout.identity()));
    if rehashes {
        session.run_ddl(&statements::drop_index(live, &live.index())).await?;
    }

    alteration.drop_rename_and_add(session).await?;
    alteration.widen(session).await?;

    if rehashes {
        session.run_ddl(&statements::create_index(live, layout)).await?;
    }
    foreign_keys::create_indexes(session, live, &indexes).await?;
    alteration.convert_records(session).await?;
    alteration.record_added_stand_ins(session).await?;
    registry.register(session, &target.source, &Shape::of(layout)).await
}

impl<'a> Alteration<'a> {
    async fn new(session: &mut Session, target: &'a Target, change: &SchemaChange) -> Result<Self> {
        let new = target.with_layout(Layout::of(&change.after));
        let mut sources = Vec::new();
        for (source, column) in change.sources().zip(&new.layout.columns) {
            sources.push(match source {
                ColumnSource::Kept(position) => Source::Kept(&target.layout.columns[position]),
                ColumnSource::Added(value) => added(session, column, value).await?,
            });
        }
        Ok(Self { old: &target.layout, new, sources })
    }

    fn columns(&self) -> impl Iterator<Item = (&Source<'a>, &Column)> {
        self.sources.iter().zip(&self.new.layout.columns)
    }

    /// Each column that stays, before and after.
    fn kept(&self) -> impl Iterator<Item = (&Column, &Column)> {
        self.columns().filter_map(|(source, new)| if let Source::Kept(old) = source { Some((*old, new)) } else { None })
    }

    fn dropped(&self) -> Vec<&String> {
        let stays = |column: &Column| self.kept().any(|(old, _)| old.index == column.index);
        self.old.columns.iter().filter(|column| !stays(column)).map(|column| &column.name).collect()
    }

    /// What new `columns` were before, if all of them were there with the same types.
    fn formerly(&self, columns: &[Column]) -> Option<Vec<Column>> {
        let formerly = |new: &Column| match self.sources[new.index] {
            Source::Kept(old) if old.ty == new.ty => Some(old.clone()),
            _ => None,
        };
        columns.iter().map(formerly).collect()
    }

    /// In this order, each name is free when it is needed. None of it touches a row.
    async fn drop_rename_and_add(&self, session: &mut Session) -> Result<()> {
        let (live, dropped) = (&self.new.relation, self.dropped());
        check_unindexed(session, live, &dropped).await?;
        let mut clauses: Vec<_> = dropped.iter().map(|name| format!("DROP {}", quote(name))).collect();

        let renamed = || self.kept().filter(|(old, new)| old.name != new.name);
        let in_transit = |column: &Column| quote(&names::column_in_transit(column.index));
        clauses.extend(renamed().map(|(old, new)| format!("RENAME {} TO {}", old.quoted(), in_transit(new))));
        clauses.extend(renamed().map(|(_, new)| format!("RENAME {} TO {}", in_transit(new), new.quoted())));

        for (source, column) in self.columns() {
            if let Source::Added { constant, .. } = source {
                // Postgres keeps the value for the old rows apart from the default.
                clauses.push(format!("ADD {} {} DEFAULT {constant}", column.quoted(), column.ty));
                clauses.push(format!("ALTER {} DROP DEFAULT", column.quoted()));
            }
        }
        run_clauses(session, live, clauses).await
    }

    async fn widen(&self, session: &mut Session) -> Result<()> {
        let live = &self.new.relation;
        let widened: Vec<_> = self.kept().filter(|(old, new)| old.ty != new.ty).collect();
        let clauses =
            |using| widened.iter().map(move |(_, new)| format!("ALTER {} TYPE {}{using}", new.quoted(), new.ty));
        if widened.iter().all(|(old, new)| old.ty.widens_in_place(new.ty)) {
            return run_clauses(session, live, clauses("").collect()).await;
        }
        // Columns that users added keep their values, so nobody may write to them meanwhile.
        session.run(format!("LOCK TABLE ONLY {live} IN EXCLUSIVE MODE")).await?;
        let stored = sqlx::query_scalar(
            "SELECT attname::text FROM pg_attribute
             WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''",
        );
        let stored: Vec<String> = stored.bind(live.to_string()).fetch_all(session.connection()).await?;
        let values = stored.iter().map(|name| match widened.iter().find(|(_, new)| new.name == *name) {
            Some((old, new)) => old.ty.cast(&new.quoted(), new.ty),
            None => quote(name),
        });
        let select = format!("SELECT {} FROM ONLY {live}", list(values));
        let reload = Reload::begin(session, live, &select).await?;
        run_clauses(session, live, clauses(" USING NULL").collect()).await?;
        reload.finish(session, &list(stored.iter().map(|name| quote(name)))).await
    }

    /// Gives the records of stand-ins their columns' new names and their rows' new keys.
    async fn convert_records(&self, session: &mut Session) -> Result<()> {
        let name_and_type = |column: &Column| (column.name.clone(), column.ty);
        let identity = |layout: &Layout| layout.identity().iter().map(name_and_type).collect::<Vec<_>>();
        let is_same = identity(self.old) == identity(&self.new.layout)
            && self.dropped().is_empty()
            && self.kept().all(|(old, new)| old.name == new.name);
        if is_same || !self.new.has_stand_ins.load(Ordering::Relaxed) {
            return Ok(());
        }
        let row_key = stand_ins::row_key(&self.new, |new| match &self.sources[new.index] {
            Source::Kept(old) if old.ty == new.ty => format!("old.row_key -> {}", literal(&old.name)),
            Source::Kept(old) => old.ty.cast(&format!("(old.row_key ->> {})::{}", literal(&old.name), old.ty), new.ty),
            Source::Added { constant, .. } => format!("{constant}::{}", new.ty),
        });
        let old_names = stand_ins::names_of(self.kept().map(|(old, _)| old));
        let new_names = stand_ins::names_of(self.kept().map(|(_, new)| new));
        let select = format!(
            "SELECT {row_key}, new_name, original, copies
             FROM old JOIN unnest({old_names}, {new_names}) kept (column_name, new_name) USING (column_name)"
        );
        let delete = format!("DELETE FROM rowtide.stand_ins WHERE table_id = {} AND NOT staged", self.new.id);
        session.run(format!("WITH old AS ({delete} RETURNING *) {}", stand_ins::add_records(&self.new, &select))).await
    }

    async fn record_added_stand_ins(&self, session: &mut Session) -> Result<()> {
        for (source, column) in self.columns() {
            let Source::Added { original: Some(original), .. } = source else { continue };
            let row_key = stand_ins::row_key(&self.new, Column::stored);
            let select = format!("SELECT {row_key}, $1::text, $2::bytea, 1 FROM ONLY {} t", self.new.relation);
            let record = sqlx::query(AssertSqlSafe(stand_ins::add_records(&self.new, &select)));
            if record.bind(&column.name).bind(original).execute(session.connection()).await?.rows_affected() > 0 {
                stand_ins::note_use(session, &self.new).await?;
            }
        }
        Ok(())
    }
}

/// DDL takes no parameters, so the server spells the value as a constant.
async fn added(session: &mut Session, column: &Column, value: Value<'_>) -> Result<Source<'static>> {
    let (columns, mut encoder) = (std::slice::from_ref(column), Encoder::default());
    let encoded = encoder.push_values([value], columns)?;
    let sql =
        format!("SELECT quote_nullable(value) FROM (SELECT {}) d", statements::unnest(columns, |_| "value".into()));
    let parameters = Parameters::from_rows(columns, [encoder.fields(encoded)])?;
    let constant = sqlx::query_scalar_with(AssertSqlSafe(sql), parameters.0).fetch_one(session.connection()).await?;
    let original = encoder.originals(encoded).next().map(|(_, original)| original.to_vec());
    Ok(Source::Added { constant, original })
}

/// Runs an ALTER TABLE for each of `clauses`. With none, it takes no lock.
async fn run_clauses(session: &mut Session, live: &Relation, clauses: Vec<String>) -> Result<()> {
    if clauses.is_empty() {
        return Ok(());
    }
    let statements: Vec<_> = clauses.iter().map(|clause| format!("ALTER TABLE {live} {clause}")).collect();
    session.run_ddl(&statements.join("; ")).await.map_err(blocked)
}
