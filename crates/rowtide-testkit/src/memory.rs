//! A store in memory, whose sink misbehaves on demand.

use std::collections::VecDeque;
use std::time::Duration;

use rowtide_core::{Batch, Checkpoint, Follows, Resume, Sink, SinkContext, SinkError, async_trait};
use serde_json::Value as Json;
use tokio::sync::watch;

use crate::PATIENCE;
use crate::model::Model;

/// A method of [`Sink`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// [`Sink::open`].
    Open,
    /// [`Sink::write`].
    Write,
    /// [`Sink::flush`].
    Flush,
    /// [`Sink::close`].
    Close,
}

/// Holds what its [sink](Self::sink) has flushed, and tells that sink how to misbehave. Clones share one store.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(watch::Sender<State>);

#[derive(Debug, Default)]
struct State {
    model: Model,
    batches: Vec<Batch>,
    checkpoint: Option<Checkpoint>,
    calls: [CallState; 4],
}

#[derive(Debug, Default)]
struct CallState {
    begun: usize,
    holds: usize,
    delay: Duration,
    faults: VecDeque<Fault>,
}

#[derive(Debug)]
enum Fault {
    Reject(SinkError),
    FailAfter(SinkError),
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// A sink that keeps its checkpoint in this store, with the rows.
    pub fn sink(&self) -> MemorySink {
        MemorySink { store: self.clone(), keeps_checkpoint: true, follows: Follows::NOTHING, unflushed: Vec::new() }
    }

    /// Like [`sink`](Self::sink), but it follows schema changes and foreign key actions in place of a new copy.
    pub fn following_sink(&self) -> MemorySink {
        MemorySink { follows: Follows::BOTH, ..self.sink() }
    }

    /// A sink that leaves its checkpoint to the engine.
    pub fn at_least_once_sink(&self) -> MemorySink {
        MemorySink { keeps_checkpoint: false, ..self.sink() }
    }

    /// The rows of the table `database.table` as JSON objects, in order of an integer key.
    ///
    /// Integers are numbers, text is a string, and any other value is a string of what it displays.
    pub fn rows(&self, table: impl ToString) -> Vec<Json> {
        let (state, name) = (self.0.borrow(), table.to_string());
        state.model.tables().filter(|held| held.schema.name.to_string() == name).flat_map(|held| held.rows()).collect()
    }

    /// Every batch that was flushed, in order.
    pub fn batches(&self) -> Vec<Batch> {
        self.0.borrow().batches.clone()
    }

    /// The checkpoint of the last flush.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        self.0.borrow().checkpoint.clone()
    }

    /// Describes each flushed event that added a row which the store had, or whose old row or schema it did not have.
    /// A sink that was copied to and keeps its checkpoint never gets one.
    pub fn invalid_changes(&self) -> Vec<String> {
        self.0.borrow().model.invalid_changes.clone()
    }

    /// How many such calls have begun, held and failed ones included.
    pub fn calls(&self, call: Call) -> usize {
        self.0.borrow().calls[call as usize].begun
    }

    /// Makes the next such call fail without doing anything. Failures queue up, one for each call.
    pub fn reject(&self, call: Call, error: SinkError) {
        self.adjust(call, |state| state.faults.push_back(Fault::Reject(error)));
    }

    /// Makes the next such call do its work and then fail, like a commit whose answer is lost.
    pub fn fail_after(&self, call: Call, error: SinkError) {
        self.adjust(call, |state| state.faults.push_back(Fault::FailAfter(error)));
    }

    /// Makes every such call take `delay` longer, from now on.
    pub fn delay(&self, call: Call, delay: Duration) {
        self.adjust(call, |state| state.delay = delay);
    }

    /// Makes such calls wait before they do anything, until the result is dropped.
    pub fn hold(&self, call: Call) -> Hold {
        self.adjust(call, |state| state.holds += 1);
        Hold { store: self.clone(), call }
    }

    /// Waits until `condition` is true. It is tested now, and whenever a call begins or has done its work.
    ///
    /// # Panics
    /// After a minute.
    pub async fn wait_until(&self, mut condition: impl FnMut(&Self) -> bool) {
        let mut changes = self.0.subscribe();
        let wait = async { while !condition(self) && changes.changed().await.is_ok() {} };
        assert!(tokio::time::timeout(PATIENCE, wait).await.is_ok(), "the condition was not met in {PATIENCE:?}");
    }

    fn adjust(&self, call: Call, adjust: impl FnOnce(&mut CallState)) {
        self.0.send_modify(|state| adjust(&mut state.calls[call as usize]));
    }

    async fn serve(&self, call: Call, work: impl FnOnce(&mut State)) -> Result<(), SinkError> {
        self.adjust(call, |state| state.begun += 1);
        let is_free = |state: &State| state.calls[call as usize].holds == 0;
        let delay = self.0.subscribe().wait_for(is_free).await?.calls[call as usize].delay;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let mut fault = None;
        self.0.send_modify(|state| {
            fault = state.calls[call as usize].faults.pop_front();
            if !matches!(fault, Some(Fault::Reject(_))) {
                work(state);
            }
        });
        fault.map_or(Ok(()), |(Fault::Reject(error) | Fault::FailAfter(error))| Err(error))
    }
}

/// Keeps calls to a [`MemorySink`] waiting until it is dropped.
#[derive(Debug)]
#[must_use = "dropping it lets the calls go on"]
pub struct Hold {
    store: MemoryStore,
    call: Call,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.store.adjust(self.call, |state| state.holds -= 1);
    }
}

/// The sink of a [`MemoryStore`].
#[derive(Debug)]
pub struct MemorySink {
    store: MemoryStore,
    keeps_checkpoint: bool,
    follows: Follows,
    unflushed: Vec<Batch>,
}

#[async_trait]
impl Sink for MemorySink {
    async fn open(&mut self, _context: &SinkContext) -> Result<Resume, SinkError> {
        self.store.serve(Call::Open, |_| self.unflushed.clear()).await?;
        Ok(if self.keeps_checkpoint { Resume::From(self.store.checkpoint()) } else { Resume::FromStore })
    }

    fn follows(&self) -> Follows {
        self.follows
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        self.store.serve(Call::Write, |_| self.unflushed.push(batch.clone())).await
    }

    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError> {
        let commit = |state: &mut State| {
            self.unflushed.iter().for_each(|batch| state.model.apply(batch));
            state.batches.append(&mut self.unflushed);
            state.checkpoint = Some(upto.clone());
        };
        self.store.serve(Call::Flush, commit).await
    }

    async fn close(&mut self) -> Result<(), SinkError> {
        self.store.serve(Call::Close, |_| self.unflushed.clear()).await
    }
}
