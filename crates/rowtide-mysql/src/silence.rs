//! Tells a connection that is lost from a statement that is slow.
//!
//! Neither sends anything, so the server is asked over a new connection. Only time spent waiting for the socket
//! counts: a caller that does not read for a while is not silence.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use tokio::time::sleep;

use crate::connection::within_timeout;
use crate::threads::{Thread, Threads};
use crate::{Address, Connection, Error};

/// How long an answer may be on its way when its thread is already seen idle.
const LONGEST_TRANSIT: Duration = Duration::from_secs(5);
/// How often in a row the server may be there and not tell, as when the account has no connection to spare.
const MOST_DOUBTS: u32 = 20;

#[derive(Debug)]
pub(crate) struct Watch {
    address: Address,
    /// `None` if the server does not list it.
    thread: Option<Thread>,
}

enum Loss {
    Idle,
    Unreachable(io::Error),
    Undecided,
}

/// Runs one read or write, unless `watch` finds the connection lost first.
pub(crate) async fn watched<T>(watch: Option<&Watch>, io: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let Some(watch) = watch else { return io.await };
    let loss = tokio::select! {
        biased;
        outcome = io => return outcome,
        loss = watch.until_lost() => loss,
    };
    let why = match loss {
        Loss::Idle => {
            // If this fails, the next connection does it.
            let _ = watch.end_thread().await;
            "the server is not working on it".into()
        }
        Loss::Unreachable(error) => format!("a new connection failed ({error})"),
        Loss::Undecided => "the server could not be asked why, for which the account needs a spare connection".into(),
    };
    let patience = watch.address.patience;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("a statement was silent for over {patience:?}, and {why}")))
}

/// Boxed, since a new connection's reads come through [`watched`] too.
type Errand<'a, T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send + 'a>>;

impl Watch {
    pub(crate) fn new(address: Address, thread: Option<Thread>) -> Self {
        Self { address, thread }
    }

    async fn until_lost(&self) -> Loss {
        let mut doubts = 0;
        while doubts < MOST_DOUBTS {
            sleep(self.address.patience).await;
            match (self.list_threads().await, &self.thread) {
                (Err(Error::Io(error)), _) => return Loss::Unreachable(error),
                (Ok(Some(threads)), Some(thread)) if threads.is_working(thread) => doubts = 0,
                (Ok(Some(_)), Some(_)) => {
                    sleep(LONGEST_TRANSIT.min(self.address.patience)).await;
                    return Loss::Idle;
                }
                _ => doubts += 1,
            }
        }
        Loss::Undecided
    }

    fn list_threads(&self) -> Errand<'_, Option<Threads>> {
        Box::pin(within_timeout(async {
            let mut connection = Connection::log_in(&self.address).await?;
            let threads = self.address.abandoned.end(&mut connection).await;
            connection.close().await;
            threads
        }))
    }

    fn end_thread(&self) -> Errand<'_, Option<Threads>> {
        self.thread.iter().for_each(|thread| self.address.abandoned.add(thread.clone()));
        self.list_threads()
    }
}
