//! Tells a connection that has gone silent from a statement that takes long.
//!
//! No timeout can: an index may take hours to build, and a user may hold a lock all day. So while nothing moves, a
//! second connection asks what the backend does. If it waits for us while we wait for it, the link is broken.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{Either, select};
use futures_util::stream::FuturesUnordered;
use tokio::time::{sleep, timeout};

use crate::backend::{Activity, Backend};
use crate::connect::connect;
use crate::error::{Error, Result};

/// How many inquiries in a row must find no sign of life. One alone may cross with the answer.
const INQUIRIES: u32 = 3;
const INQUIRY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Watch<'a> {
    pub url: &'a str,
    pub backend: Backend,
    pub limit: Duration,
}

impl Watch<'_> {
    /// Runs `work`, which uses the backend's connection, unless that goes silent.
    pub async fn over<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let (has_moved, mut work) = (AtomicBool::new(false), pin!(work));
        // The set polls its member only when that is woken, that is when its socket or file has moved some bytes.
        let mut noted = FuturesUnordered::from_iter([poll_fn(|context| {
            has_moved.store(true, Relaxed);
            work.as_mut().poll(context)
        })]);
        match select(noted.select_next_some(), pin!(self.silence(&has_moved))).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(Error::silent()),
        }
    }

    async fn silence(&self, has_moved: &AtomicBool) {
        let (mut lifeless, mut has_warned) = (0, false);
        while lifeless < INQUIRIES {
            has_moved.store(false, Relaxed);
            sleep(self.limit / (INQUIRIES + 1)).await;
            let activity = if has_moved.load(Relaxed) { Activity::Works } else { self.inquire().await };
            if let Activity::IsBlocked(pids) = &activity
                && !std::mem::replace(&mut has_warned, true)
            {
                tracing::warn!("the Postgres sink waits for a lock that backend {pids} holds");
            }
            lifeless = if matches!(activity, Activity::None) && !has_moved.load(Relaxed) { lifeless + 1 } else { 0 };
        }
    }

    async fn inquire(&self) -> Activity {
        let inquiry = async {
            let mut session = connect(self.url).await?;
            let activity = self.backend.activity(&mut session).await;
            session.close().await;
            activity
        };
        match timeout(INQUIRY_TIMEOUT, inquiry).await {
            Ok(Ok(activity)) => activity,
            // A server that turns us away is alive, and would turn away a new start too.
            Ok(Err(error)) if !error.code().is_empty() => Activity::Works,
            _ => Activity::None,
        }
    }
}
