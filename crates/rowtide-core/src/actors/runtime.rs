//! What all the tasks of one pipeline share.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use rowtide_mysql::Address;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::junction::Junction;
use crate::Error;
use crate::copy::CopyLimits;

#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) source: Address,
    /// The patterns of sinks that have none of their own.
    pub(crate) tables: Vec<String>,
    pub(crate) state_dir: PathBuf,
    pub(crate) copy: CopyLimits,
    pub(crate) waits_for_down_sinks: bool,
}

#[derive(Debug)]
pub(crate) struct Runtime {
    pub(crate) config: Config,
    /// Asks the lanes to end between two transactions. Each sink then takes what is queued, flushes and closes.
    pub(crate) stop: CancellationToken,
    pub(super) junction: Arc<Junction>,
    tasks: TaskTracker,
    failure: OnceLock<Error>,
}

/// The outcome of `work`, or the message of its panic.
pub(super) async fn catch_panic<T>(work: impl Future<Output = T>) -> Result<T, String> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        message.unwrap_or("no message").to_owned()
    })
}

impl Runtime {
    pub(crate) fn new(config: Config) -> Arc<Self> {
        let tasks = TaskTracker::new();
        // A closed tracker still takes tasks; only then does it report that it has none left.
        tasks.close();
        Arc::new(Self {
            config,
            stop: CancellationToken::new(),
            junction: Arc::default(),
            tasks,
            failure: OnceLock::new(),
        })
    }

    /// Runs an actor. If it fails or panics, the whole pipeline stops.
    pub(crate) fn spawn(
        self: &Arc<Self>,
        role: String,
        actor: impl Future<Output = Result<(), Error>> + Send + 'static,
    ) -> JoinHandle<()> {
        let runtime = self.clone();
        self.tasks.spawn(async move {
            if let Err(error) = catch_panic(actor).await.unwrap_or(Err(Error::Panicked(role))) {
                runtime.fail(error);
            }
        })
    }

    pub(crate) fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
        self.stop.cancel();
    }

    /// Waits until every actor has ended, and returns the first failure.
    pub(crate) async fn ended(&self) -> Result<(), Error> {
        self.tasks.wait().await;
        self.failure().map_or(Ok(()), Err)
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        self.failure.get().cloned()
    }
}
