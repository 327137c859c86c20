//! Rowtide's data model: tables, values, rows, and the batches that carry them to a sink.
//!
//! Copied rows and logged rows share this model. A batch owns a few buffers, and its rows and values are views
//! into them, so nothing is allocated for a row or a value.

mod action;
mod batch;
mod deserialize;
mod label;
mod origin;
mod row;
mod schema_change;
mod table;
mod time;
mod value;

pub use action::{Action, Effect, Match, NextStep, Step};
pub use batch::{Batch, BatchBuilder, Change, Event, Op};
pub use deserialize::RowError;
pub use origin::{Gtid, Origin, Position};
pub use row::{Row, ValueBuffer};
pub use rowtide_charset::Charset;
pub use schema_change::{ColumnSource, SchemaChange};
pub use table::{Column, ColumnType, ForeignKey, HiddenColumns, Index, IndexPart, Rule, Table, TableName};
pub use time::{Date, DateTime, Time};
pub use value::Value;
