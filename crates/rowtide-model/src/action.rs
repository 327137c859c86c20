//! Foreign key actions, which InnoDB carries out without logging the rows that they change.

use std::sync::Arc;

use crate::{Origin, Table, Value, ValueBuffer};

/// A change by predicate, inside the transaction whose changes to parent rows set it off.
///
/// For each of its [matches](Self::matches), a sink applies the first of its `steps` to the rows that it holds, and
/// then the steps that those rows set off in turn. Values are compared exactly, and NULL matches nothing.
#[derive(Debug)]
#[non_exhaustive]
pub struct Action {
    /// All that can follow from it. A step may lead back to itself, but never to a row that it has changed.
    pub steps: Arc<[Step]>,
    /// The row event of the parent rows.
    pub origin: Origin,
    /// For each match its old values, and its new ones if the effect is [`Effect::Set`].
    values: ValueBuffer,
}

/// What one foreign key does to its table's rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The table that has the foreign key.
    pub table: Arc<Table>,
    /// The foreign key's columns, by which rows are selected. They are those of one of the table's foreign keys.
    pub columns: Vec<usize>,
    /// What happens to those rows.
    pub effect: Effect,
    /// The steps that this sets off.
    pub then: Vec<NextStep>,
}

/// What happens to the rows that a [`Step`] selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// They are deleted.
    Delete,
    /// The step's columns become NULL.
    SetNull,
    /// The step's columns get the match's new values. This may change the rows' keys.
    Set,
}

/// Each row that a step deletes, or in which it changes any of `columns`, is a match for another step: the row's
/// values in `columns` before the change are the old ones, and those after it the new.
#[derive(Clone, Debug, PartialEq)]
pub struct NextStep {
    /// The other step's position in [`Action::steps`].
    pub step: usize,
    /// Columns of this step's table, one for each of the other step's columns.
    pub columns: Vec<usize>,
}

/// The values of a parent row that was deleted or changed, one for each of the step's columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Match<'a> {
    /// The values that select rows. None is NULL.
    pub old: Vec<Value<'a>>,
    /// The values that [`Effect::Set`] gives them; empty for any other effect.
    pub new: Vec<Value<'a>>,
}

impl Action {
    /// An action with no matches yet.
    pub fn new(steps: Arc<[Step]>, origin: Origin) -> Self {
        Self { steps, origin, values: ValueBuffer::default() }
    }

    /// Adds a match. `new` is read only if the first step's effect is [`Effect::Set`].
    pub fn push<'a>(&mut self, old: impl IntoIterator<Item = Value<'a>>, new: impl IntoIterator<Item = Value<'a>>) {
        let sets = self.steps[0].effect == Effect::Set;
        old.into_iter().chain(new.into_iter().filter(|_| sets)).for_each(|value| self.values.push(value));
    }

    /// The matches of the first step. There are several only where their order does not matter.
    pub fn matches(&self) -> impl ExactSizeIterator<Item = Match<'_>> {
        let width = self.steps[0].columns.len();
        let stride = if self.steps[0].effect == Effect::Set { 2 * width } else { width };
        let values = |range: std::ops::Range<usize>| range.map(|index| self.values.get(index)).collect();
        (0..self.values.len())
            .step_by(stride)
            .map(move |at| Match { old: values(at..at + width), new: values(at + width..at + stride) })
    }

    pub(crate) fn size(&self) -> usize {
        size_of::<Self>() + self.values.size()
    }
}
