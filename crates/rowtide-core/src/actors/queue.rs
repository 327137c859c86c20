//! A channel that is bounded in bytes.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// What a message counts for at least, which bounds their number too.
const SMALLEST: usize = 4 << 10;

/// A queue of at most `capacity` bytes, or of one message that is larger. A message counts until the next is asked for.
pub(super) fn queue<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = flume::bounded(capacity / SMALLEST);
    let room = Arc::new(Semaphore::new(capacity));
    (Sender { sender, room: room.clone(), capacity }, Receiver { receiver, room, in_hand: None })
}

pub(crate) struct Sender<T> {
    sender: flume::Sender<(T, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    capacity: usize,
}

pub(crate) struct Receiver<T> {
    receiver: flume::Receiver<(T, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    in_hand: Option<OwnedSemaphorePermit>,
}

impl<T> Sender<T> {
    /// Waits for room. Returns false if the receiver has gone. It may be cancelled.
    pub(super) async fn send(&self, message: T, size: usize) -> bool {
        let permit = self.room.clone().acquire_many_owned(self.weight(size)).await;
        permit.is_ok_and(|permit| self.sender.try_send((message, permit)).is_ok())
    }

    /// Returns false if there is no room now, or the receiver has gone.
    pub(super) fn try_send(&self, message: T, size: usize) -> bool {
        let permit = self.room.clone().try_acquire_many_owned(self.weight(size));
        permit.is_ok_and(|permit| self.sender.try_send((message, permit)).is_ok())
    }

    /// Waits until there is room for a small message.
    pub(super) async fn has_room(&self) -> bool {
        self.room.acquire().await.is_ok()
    }

    fn weight(&self, size: usize) -> u32 {
        size.clamp(SMALLEST, self.capacity) as u32
    }

    /// Whether the receiver is waiting for a message.
    pub(super) fn is_idle(&self) -> bool {
        self.room.available_permits() == self.capacity && !self.is_closed()
    }

    /// Whether at most a quarter of it is taken.
    pub(super) fn is_roomy(&self) -> bool {
        self.room.available_permits() >= self.capacity / 4 * 3
    }

    pub(super) fn is_closed(&self) -> bool {
        self.room.is_closed()
    }
}

impl<T> Receiver<T> {
    /// `None` once the sender has gone and the queue is empty. It may be cancelled.
    pub(super) async fn receive(&mut self) -> Option<T> {
        self.in_hand = None;
        // flume knows nothing of tokio's budget, so a full queue could keep other tasks off this thread.
        tokio::task::coop::consume_budget().await;
        let (message, permit) = self.receiver.recv_async().await.ok()?;
        self.in_hand = Some(permit);
        Some(message)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.receiver.is_empty()
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.room.close();
    }
}
