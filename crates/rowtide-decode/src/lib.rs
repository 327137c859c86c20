//! Decodes MySQL's and MariaDB's log events and result rows into one value model, without I/O.
//!
//! [`LogReader`] checks and classifies events, [`TableMap`] and [`RowPlan`] turn row events into values, and
//! [`ResultPlan`] does the same for the rows of a copy. A stored row gives the same values by either way. No input
//! panics, and nothing is allocated for a row or a value, unless it is compressed or is a partial JSON update.

mod column;
mod cursor;
mod error;
mod limits;
mod log;
mod packed;
mod result;
mod type_code;

pub use error::DecodeError;
pub use log::{Header, Inflater, LogEvent, LogReader, Opens, Query, RowPlan, RowsEvent, TableMap};
pub use packed::json::JsonStyle;
pub use result::ResultPlan;
