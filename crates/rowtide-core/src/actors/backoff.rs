//! The pause before something that failed is tried again.

use std::fmt::Display;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(10);

/// Doubles with each failure, and starts afresh after a try that lasted.
#[derive(Debug)]
pub(super) struct Backoff {
    pause: Duration,
    tried_at: Instant,
}

impl Backoff {
    pub(super) fn new() -> Self {
        Self { pause: SHORTEST, tried_at: Instant::now() }
    }

    /// Logs the failure and waits. Returns false if the pipeline stops meanwhile.
    pub(super) async fn wait(&mut self, failure: &(impl Display + Sync), stop: &CancellationToken) -> bool {
        if self.tried_at.elapsed() > 3 * LONGEST {
            self.pause = SHORTEST;
        }
        tracing::warn!("{failure}; trying again in {:?}", self.pause);
        let waited = stop.run_until_cancelled(tokio::time::sleep(self.pause)).await.is_some();
        (self.pause, self.tried_at) = (LONGEST.min(self.pause * 2), Instant::now());
        waited
    }
}
