//! Waits until sinks hold all that the source has committed.

use std::time::Duration;

use rowtide_model::Position;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::Error;
use crate::actors::{Report, Runtime};
use crate::launch::RunningSink;
use crate::server::Session;

/// After a failover or a reset no sink gets to the old end of the log, so a long wait asks again this often.
const ASK_AGAIN: Duration = Duration::from_secs(3);
/// A connection stays with its server when the source's name moves to another.
const LONGEST_REUSE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct Waits {
    /// The connection that last asked for the end of the log and when it logged in, so that not each wait has to.
    asker: Mutex<Option<(Session, Instant)>>,
}

struct Goal {
    server: String,
    /// `None` if a sink was past it already, and so has yet to hear that the log was reset.
    log_end: Option<Position>,
}

impl Goal {
    fn is_reached(&self, report: &Report) -> bool {
        let (Some(at), Some(end)) = (&report.reached, &self.log_end) else { return false };
        at.waiting_tables == 0 && at.server == self.server && at.position >= *end
    }
}

impl Waits {
    pub(crate) async fn until_caught_up(&self, runtime: &Runtime, mut sinks: Vec<RunningSink>) -> Result<(), Error> {
        let mut goal = self.goal(runtime, &sinks).await?;
        while let Some(RunningSink { report, .. }) = sinks.last_mut() {
            let settled = report.wait_for(|report| goal.is_reached(report) || report.has_ended);
            match timeout(ASK_AGAIN, async { settled.await.is_ok_and(|report| goal.is_reached(&report)) }).await {
                Ok(true) => _ = sinks.pop(),
                Ok(false) => return runtime.ended().await.and(Err(Error::Stopped)),
                Err(_) => {
                    if let Ok(new) = self.goal(runtime, &sinks).await
                        && (new.server != goal.server || new.log_end < goal.log_end || goal.log_end.is_none())
                    {
                        goal = new;
                    }
                }
            }
        }
        Ok(())
    }

    async fn goal(&self, runtime: &Runtime, sinks: &[RunningSink]) -> Result<Goal, Error> {
        let before: Vec<_> = sinks.iter().filter_map(|sink| sink.report.borrow().reached.clone()).collect();
        let (server, end) = self.log_end(runtime).await?;
        let was_reset = before.iter().any(|at| at.server == server && at.position > end);
        Ok(Goal { server, log_end: (!was_reset).then_some(end) })
    }

    /// The server's id and the end of its log.
    async fn log_end(&self, runtime: &Runtime) -> Result<(String, Position), Error> {
        let mut asker = self.asker.lock().await;
        // Taken out, so that a cancelled call does not leave it half read.
        if let Some((mut session, since)) = asker.take() {
            // A switchover makes the old source read-only before anyone writes to the new one.
            if since.elapsed() < LONGEST_REUSE
                && session.is_read_only().await.is_ok_and(|is_read_only| !is_read_only)
                && let Ok(end) = session.log_end().await
            {
                return Ok((asker.insert((session, since)).0.server_uuid.clone(), end));
            }
            session.connection.close().await;
        }
        let mut session = Session::open(&runtime.config.source).await?;
        let end = session.log_end().await?;
        Ok((asker.insert((session, Instant::now())).0.server_uuid.clone(), end))
    }
}
