//! The server's threads that serve our connections.
//!
//! When a connection is lost on the way, the server may not hear of it for hours, and its thread keeps its table locks
//! and its view. So the next connection ends it. An account needs no privilege to see and end its own threads.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Connection, Error, TextRow};

/// The states, in MySQL's and MariaDB's words, in which a thread waits for its client.
const ON_THE_NETWORK: [&str; 4] = ["Sending to client", "Receiving from client", "Writing to net", "Reading from net"];

/// After a restart, or on another server, the id alone would be a stranger's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Thread {
    id: u64,
    user: String,
    /// The client's host and port.
    client: String,
}

impl Thread {
    fn of(row: &TextRow) -> Option<Self> {
        Some(Self { id: row.text(0).parse().ok()?, user: row.text(1).into(), client: row.text(2).into() })
    }
}

/// The answer to SHOW PROCESSLIST.
pub(crate) struct Threads(Vec<TextRow>);

impl Threads {
    pub(crate) fn find(&self, id: &str) -> Option<Thread> {
        self.0.iter().find(|row| row.text(0) == id).and_then(Thread::of)
    }

    /// Whether `thread` runs a statement or waits for a lock.
    pub(crate) fn is_working(&self, thread: &Thread) -> bool {
        self.row(thread).is_some_and(|row| row.text(4) != "Sleep" && !ON_THE_NETWORK.contains(&row.text(6)))
    }

    fn row(&self, thread: &Thread) -> Option<&TextRow> {
        self.0.iter().find(|row| Thread::of(row).as_ref() == Some(thread))
    }
}

/// The threads whose connections were dropped without a goodbye.
#[derive(Clone, Debug, Default)]
pub(crate) struct Abandoned(Arc<Mutex<Vec<Thread>>>);

impl Abandoned {
    pub(crate) fn claim(&self, thread: Thread) -> Claim {
        Claim { thread: Some(thread), abandoned: self.clone() }
    }

    pub(crate) fn add(&self, thread: Thread) {
        self.lock().push(thread);
    }

    /// Ends those that the server still has, and returns the list in which it looked for them, unless it is refused.
    pub(crate) async fn end(&self, connection: &mut Connection) -> Result<Option<Threads>, Error> {
        let abandoned = self.lock().clone();
        let threads = match connection.query("SHOW PROCESSLIST").await {
            Err(Error::Server { .. }) => return Ok(None),
            rows => Threads(rows?),
        };
        for thread in abandoned.iter().filter(|thread| threads.row(thread).is_some()) {
            match connection.query(&format!("KILL CONNECTION {}", thread.id)).await {
                // It may have ended by itself since.
                Ok(_) | Err(Error::Server { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        self.lock().retain(|thread| !abandoned.contains(thread));
        Ok(Some(threads))
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Thread>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Abandons a thread when it is dropped.
#[derive(Debug)]
pub(crate) struct Claim {
    thread: Option<Thread>,
    abandoned: Abandoned,
}

impl Claim {
    /// The thread has been told to end.
    pub(crate) fn release(mut self) {
        self.thread = None;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.abandoned.add(thread);
        }
    }
}
