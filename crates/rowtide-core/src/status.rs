//! How a running pipeline is doing.

use std::time::{Duration, SystemTime};

use rowtide_model::{Position, TableName};

use crate::Error;
use crate::actors::Report;

/// One sink's state at the moment of [`Pipeline::status`](crate::Pipeline::status).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SinkStatus {
    /// The sink's name in the pipeline.
    pub name: String,
    /// The position up to which it has flushed everything; `None` until its lane has reported.
    pub position: Option<Position>,
    /// The age, by the source's clock, of the oldest change that it was given and has not flushed; zero if there is
    /// none. While the source cannot be reached it is zero too, so look at `error`.
    pub lag: Duration,
    /// How many tables it holds whole, and follows.
    pub live_tables: usize,
    /// How many tables are being copied or wait for their copy.
    pub waiting_tables: usize,
    /// The table that is being copied, and the rows of it that the sink was given since the pipeline started.
    pub copying: Option<(TableName, u64)>,
    /// The last table that went out of date since the engine connected, and the reason.
    pub last_gap: Option<(TableName, String)>,
    /// The failure that keeps it from going on: one that is being retried, or the one that stopped the pipeline.
    pub error: Option<Error>,
}

impl SinkStatus {
    pub(crate) fn new(name: &str, report: &Report, failure: Option<Error>) -> Self {
        let age = |micros: i64| (SystemTime::UNIX_EPOCH + Duration::from_micros(micros.unsigned_abs())).elapsed().ok();
        let reached = report.reached.as_ref();
        Self {
            name: name.to_owned(),
            position: reached.map(|reached| reached.position.clone()),
            lag: report.unflushed_since.and_then(age).unwrap_or_default(),
            live_tables: reached.map_or(0, |reached| reached.live_tables),
            waiting_tables: reached.map_or(0, |reached| reached.waiting_tables),
            copying: report.copying.clone(),
            last_gap: reached.and_then(|reached| reached.last_gap.as_deref().cloned()),
            error: failure.or_else(|| report.sink_error.clone()).or_else(|| report.source_error.clone()),
        }
    }
}
