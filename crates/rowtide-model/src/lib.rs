//! Rowtide's data model: tables, values, rows, and the batches that carry them to a sink.
//!
//! Copied rows and logged rows share this model. A batch owns a few buffers, and its rows and values are views
//! into them, so nothing is allocated for a row or a value.

mod batch;
mod deserialize;
mod origin;
mod row;
mod table;
mod time;
mod value;

pub use batch::{Batch, BatchBuilder, Change, Event, Op};
pub use deserialize::RowError;
pub use origin::{Gtid, Origin, Position};
pub use row::{Row, ValueBuffer};
pub use rowtide_charset::Charset;
pub use table::{Column, ColumnType, Index, IndexPart, Table, TableName};
pub use time::{Date, DateTime, Time};
pub use value::Value;
