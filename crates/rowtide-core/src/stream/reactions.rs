//! Works out what a delete or an update of a parent row does to other tables, which the log leaves out.

use std::collections::HashMap;
use std::sync::Arc;

use rowtide_model::{Column, ColumnType, Effect, ForeignKey, NextStep, Op, Rule, Step, Table, TableName};

use crate::selection::Selection;
use crate::state::{Catalog, Phase, Schema};

/// What one foreign key does when its parent's rows are deleted, or else when they are updated.
#[derive(Debug)]
pub(super) struct Reaction {
    /// `Delete` or `Update`.
    pub(super) on: Op,
    /// The parent's columns that the key refers to.
    pub(super) columns: Vec<usize>,
    pub(super) child: TableName,
    /// What a sink has to do, or why no predicate would be exact.
    pub(super) steps: Result<Arc<[Step]>, &'static str>,
}

/// A foreign key of a known table, and the change to its parent that sets it off.
#[derive(Clone, Copy)]
struct Link<'a> {
    child: &'a Schema,
    key: &'a ForeignKey,
    parent: &'a Schema,
    on: Op,
}

/// The reactions of `parent` that can reach a table which the sinks have.
pub(super) fn reactions(catalog: &Catalog, selection: &Selection, parent: &Schema) -> Vec<Reaction> {
    let table = &parent.table;
    let hidden = if selection.tables.matches(&table.name) { selection.columns.omitted(table) } else { Vec::new() };
    let reaction = |link: Link<'_>| {
        let columns = parent_columns(table, link.key).unwrap_or_else(|| (0..table.columns.len()).collect());
        let steps =
            if columns.iter().any(|column| hidden.contains(column)) { Err(OMITTED) } else { steps(catalog, link) };
        Reaction { on: link.on, columns, child: link.child.table.name.clone(), steps }
    };
    let together = |on| {
        let mut reactions: Vec<_> = links(catalog, parent, on, None).into_iter().map(reaction).collect();
        if depend_on_order(&reactions) {
            reactions.iter_mut().for_each(|reaction| reaction.steps = Err("two foreign keys act on the same column"));
        }
        reactions
    };
    [Op::Delete, Op::Update].into_iter().flat_map(together).collect()
}

/// Whether one step sets a column that another selects by, so that InnoDB's order decides what happens.
fn depend_on_order(reactions: &[Reaction]) -> bool {
    let mut uses = HashMap::new();
    reactions.iter().flat_map(|reaction| reaction.steps.iter().flat_map(|steps| steps.iter())).any(|step| {
        step.columns.iter().any(|&column| {
            let other: &Step = uses.entry((&step.table.name, column)).or_insert(step);
            other.effect != step.effect || (other.columns != step.columns && step.effect == Effect::SetNull)
        })
    })
}

/// The positions in `parent` of the columns that `key` refers to.
pub(super) fn parent_columns(parent: &Table, key: &ForeignKey) -> Option<Vec<usize>> {
    let position =
        |name: &String| parent.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase());
    key.parent_columns.iter().map(position).collect()
}

/// The foreign keys that are set off. An update changes `changed`, or else any columns.
fn links<'a>(catalog: &'a Catalog, parent: &'a Schema, on: Op, changed: Option<&[usize]>) -> Vec<Link<'a>> {
    let children = catalog.children(&parent.table.name).filter_map(|child| catalog.known(child));
    let links =
        children.flat_map(|child| child.table.foreign_keys.iter().map(move |key| Link { child, key, parent, on }));
    let is_touched = |link: &Link<'_>| match (changed, parent_columns(&parent.table, link.key)) {
        (Some(changed), Some(columns)) => columns.iter().any(|column| changed.contains(column)),
        _ => true,
    };
    links.filter(|link| link.key.parent == parent.table.name && link.effect().is_some() && is_touched(link)).collect()
}

fn steps(catalog: &Catalog, first: Link<'_>) -> Result<Arc<[Step]>, &'static str> {
    let (mut found, mut steps) = (vec![first], Vec::new());
    while let Some(&link) = found.get(steps.len()) {
        let (table, effect) = (&link.child.table, link.effect().expect("a link has an effect"));
        let next = match effect {
            Effect::Delete => links(catalog, link.child, Op::Delete, None),
            Effect::SetNull | Effect::Set => links(catalog, link.child, Op::Update, Some(&link.key.columns)),
        };
        link.check(catalog.phase(&table.name), effect, !next.is_empty())?;
        let mut then = Vec::new();
        for next in next {
            let known = found.iter().position(|known| std::ptr::eq(known.key, next.key) && known.on == next.on);
            let columns = parent_columns(table, next.key).filter(|columns| !link.omits_any(columns)).ok_or(OMITTED)?;
            then.push(NextStep { step: known.unwrap_or(found.len()), columns });
            found.extend(known.is_none().then_some(next));
        }
        steps.push(Step { table: table.clone(), columns: link.key.columns.clone(), effect, then });
    }
    Ok(steps.into())
}

const OMITTED: &str = "the sink has left out the columns that select them";

impl Link<'_> {
    fn effect(&self) -> Option<Effect> {
        match (self.on, if self.on == Op::Delete { self.key.on_delete } else { self.key.on_update }) {
            (_, Rule::Restrict) => None,
            (_, Rule::SetNull) => Some(Effect::SetNull),
            (Op::Delete, Rule::Cascade) => Some(Effect::Delete),
            (_, Rule::Cascade) => Some(Effect::Set),
        }
    }

    fn omits_any(&self, columns: &[usize]) -> bool {
        columns.iter().any(|column| self.child.omitted.contains(column))
    }

    /// Fails unless a sink that applies this to its own rows changes just those that the source did.
    fn check(&self, phase: Option<&Phase>, effect: Effect, leads_on: bool) -> Result<(), &'static str> {
        let (table, columns) = (&self.child.table, &self.key.columns);
        let moves_keys = effect == Effect::Set && columns.iter().any(|column| table.key.contains(column));
        match phase {
            Some(Phase::Live(_)) => {}
            Some(Phase::Copying(_)) if !leads_on && !moves_keys => {}
            _ => return Err("a table on the way is not captured, or not yet whole"),
        }
        let parents = parent_columns(&self.parent.table, self.key).filter(|parents| parents.len() == columns.len());
        let is_exact = |(&parent, &child): (&usize, &usize)| {
            compare_exactly(&self.parent.table.columns[parent], &table.columns[child])
        };
        if !parents.is_some_and(|parents| parents.iter().zip(columns).all(is_exact)) {
            return Err("a sink cannot compare the key's values as the source does");
        }
        if self.omits_any(columns) {
            return Err(OMITTED);
        }
        if effect != Effect::Delete && table.columns.iter().any(|column| column.is_virtual) {
            return Err("their virtual columns may have changed too");
        }
        Ok(())
    }
}

/// Whether the server takes two values of these columns for equal just when they are the same.
fn compare_exactly(parent: &Column, child: &Column) -> bool {
    let has_no_padding = |column: &Column| column.definition.starts_with("varchar");
    parent.ty == child.ty
        && match &child.ty {
            ColumnType::Text { collation, .. } => {
                ["utf8mb4_0900_bin", "utf8mb4_nopad_bin"].contains(&collation.as_str())
                    && has_no_padding(parent)
                    && has_no_padding(child)
            }
            ColumnType::Float | ColumnType::Double => false,
            // The server compares their numbers.
            ColumnType::Enum { .. } | ColumnType::Set { .. } => false,
            // A sink may hold a zero or impossible date as NULL.
            ColumnType::Date | ColumnType::DateTime { .. } | ColumnType::Timestamp { .. } => false,
            _ => true,
        }
}
