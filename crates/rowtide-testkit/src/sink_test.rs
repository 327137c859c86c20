//! The settings of a test.

use rowtide_core::{Sink, Table};
use serde::Serialize;

use crate::driver::Driver;
use crate::{Failure, scenario};

/// Why a table could not be read back. Any error converts into it with `?`.
pub type ReadError = Box<dyn std::error::Error + Send + Sync>;

/// Something that a sink may lack, and still serve sources that never need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Keys of several columns, and of text.
    CompositeKeys,
    /// Tables without a key, in which rows may be equal.
    KeylessTables,
    /// A new copy of a table, which replaces its rows.
    Recopies,
    /// A new copy of a table with other columns.
    SchemaChanges,
    /// Removing the rows of a table that the source dropped.
    DroppedTables,
    /// Showing the effect of [`Event::SchemaChange`](rowtide_core::Event::SchemaChange) in the store. Only a sink that
    /// [follows](Sink::follows) these events is tested for it.
    SchemaChangeEvents,
    /// Showing the effect of [`Event::Action`](rowtide_core::Event::Action) in the store. Only a sink that
    /// [follows](Sink::follows) these events is tested for it.
    ActionEvents,
}

/// Drives a sink as the engine would, and compares its store with a model.
///
/// The tables are in the database `kit`, and hold only integers, text and NULL.
#[must_use = "a test does nothing until it is run"]
pub struct SinkTest<Make, Read> {
    make_sink: Make,
    read_rows: Read,
    lacks: Vec<Capability>,
}

impl<Make, Read, S, R> SinkTest<Make, Read>
where
    Make: FnMut() -> S,
    Read: AsyncFnMut(&Table) -> Result<Vec<R>, ReadError>,
    S: Sink,
    R: Serialize,
{
    /// A test of the sinks that `make_sink` gives, which all write to one store that is empty at first.
    ///
    /// `read_rows` gives a table's rows as a reader of the store sees them while the sink is open, in any order. A row
    /// is anything that serializes as a map from column names to values, such as a JSON object or a `HashMap`.
    /// Values are compared as text, so `7` equals `"7"`. An absent column is NULL, and other entries are ignored. For a
    /// table that was dropped, an error counts as no rows.
    pub fn new(make_sink: Make, read_rows: Read) -> Self {
        Self { make_sink, read_rows, lacks: Vec::new() }
    }

    /// Leaves out the steps that need `capability`.
    pub fn without(mut self, capability: Capability) -> Self {
        self.lacks.push(capability);
        self
    }

    /// Runs the steps until one fails. It needs a tokio runtime with its timer on.
    pub async fn run(mut self) -> Result<(), Failure> {
        let mut driver =
            Driver::open(self.make_sink, self.read_rows).await.map_err(|wrong| wrong.in_step("the first open"))?;
        let follows = driver.sink().follows();
        self.lacks.extend((!follows.schema_changes).then_some(Capability::SchemaChangeEvents));
        self.lacks.extend((!follows.actions).then_some(Capability::ActionEvents));
        for step in scenario::steps().filter(|step| !step.needs.iter().any(|needed| self.lacks.contains(needed))) {
            driver.perform(&step.actions).await.map_err(|wrong| wrong.in_step(step.name))?;
        }
        driver.close().await.map_err(|wrong| wrong.in_step("the last close"))
    }
}
