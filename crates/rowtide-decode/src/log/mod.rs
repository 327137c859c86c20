//! The binary log's events.

mod event;
mod gtid;
mod inflate;
mod metadata;
mod plan;
mod query;
mod reader;
mod rows;
mod table_map;

pub use event::{Header, LogEvent, Opens};
pub use inflate::Inflater;
pub use plan::RowPlan;
pub use query::Query;
pub use reader::LogReader;
pub use rows::RowsEvent;
pub use table_map::TableMap;
