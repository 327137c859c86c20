//! A lane's end: hands each batch to each of its sinks, and lets no sink hold up another for long.

use std::sync::Arc;
use std::time::Duration;

use rowtide_model::{Batch, BatchBuilder, Position};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::junction::Junction;
use super::queue::Sender;
use super::report::{Reached, Report};
use crate::selection::{Projection, Selection};
use crate::state::State;
use crate::{Checkpoint, Error};

/// A sink with a full queue may leave others with nothing to do for this long. Then it gets a lane of its own.
const PATIENCE: Duration = Duration::from_secs(1);
const LOOK_AROUND: Duration = Duration::from_millis(100);

/// The message of a sink actor.
#[derive(Clone, Debug)]
pub(crate) struct Delivery {
    pub(super) batch: Batch,
    /// `None` if the batch ends inside a transaction.
    pub(super) reached: Option<Reached>,
}

/// What a sink has been sent, and what it has chosen. Sinks with the same place can share a lane.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    /// The end of the last batch that ended between transactions.
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) inside: Option<Inside>,
    pub(crate) selection: Arc<Selection>,
}

/// A point inside a transaction.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inside {
    /// Where the transaction ends.
    pub(super) end: Position,
    /// The size of its records. A lane that knows other tables keeps other records.
    pub(super) bytes: u64,
    /// How many of its records lie before the point.
    pub(super) records: u64,
}

/// A lane's link to a sink. It moves from lane to lane, and the sink notices nothing.
pub(super) struct Seat {
    pub(super) name: String,
    queue: Sender<Delivery>,
    report: watch::Sender<Report>,
    /// How long it has left others with nothing to do, since it last had nothing to do itself.
    hindrance: Duration,
}

impl Seat {
    pub(super) fn new(name: String, queue: Sender<Delivery>, report: watch::Sender<Report>) -> Self {
        Self { name, queue, report, hindrance: Duration::ZERO }
    }
}

/// Starts a lane for a seat that has left its own.
pub(super) type Branch = Box<dyn Fn(Place, Seat) + Send + Sync>;

pub(super) struct Outlet {
    seats: Vec<Seat>,
    pub(super) place: Place,
    /// Whether the lane has yet to get to the point inside a transaction at which it took its sink over.
    is_replaying: bool,
    pub(super) projection: Projection,
    junction: Arc<Junction>,
    offer: Option<u64>,
    branch: Branch,
    stop: CancellationToken,
}

impl Outlet {
    pub(super) fn new(
        seats: Vec<Seat>,
        place: Place,
        junction: Arc<Junction>,
        branch: Branch,
        stop: CancellationToken,
    ) -> Self {
        let (is_replaying, projection) = (place.inside.is_some(), Projection::default());
        Self { seats, place, is_replaying, projection, junction, offer: None, branch, stop }
    }

    pub(super) fn has_sinks(&self) -> bool {
        self.seats.iter().any(|seat| !seat.queue.is_closed())
    }

    pub(super) fn is_inside_transaction(&self) -> bool {
        self.place.inside.is_some()
    }

    /// After how many records of the transaction that ends at `end` a batch must end, as the sink has those already.
    /// Ends the lane if its records are not those that were counted; the sink then opens again.
    pub(super) fn replays(&self, end: &Position, bytes: u64) -> Result<Option<u64>, Error> {
        match self.place.inside.as_ref().filter(|inside| inside.end <= *end) {
            Some(inside) if (&inside.end, inside.bytes) != (end, bytes) => Err(Error::Stopped),
            inside => Ok(inside.map(|inside| inside.records)),
        }
    }

    /// Tells the sinks' reports why the lane is not following the source, or that it is again.
    pub(super) fn report(&mut self, error: Option<&Error>) {
        self.withdraw_offer();
        for seat in &self.seats {
            seat.report.send_modify(|report| report.source_error = error.cloned());
        }
    }

    /// Sends a batch that ends between transactions, at `state`.
    pub(super) async fn send(&mut self, batch: BatchBuilder, state: &mut State) {
        if !self.is_replaying {
            let reached = Reached::new(state);
            let checkpoint = Some(reached.checkpoint.clone());
            self.hand_out(batch, Some(reached)).await;
            (self.place.checkpoint, self.place.inside) = (checkpoint, None);
        }
    }

    pub(super) async fn send_part(&mut self, batch: BatchBuilder, upto: Inside) {
        if self.is_replaying {
            self.is_replaying = self.place.inside != Some(upto);
        } else {
            self.hand_out(batch, None).await;
            self.place.inside = Some(upto);
        }
    }

    /// Moves the sinks to another lane that stands at the same place, or else offers to take those of one that comes
    /// there. No table may be waiting for its copy.
    pub(super) fn meet_others(&mut self) {
        self.withdraw_offer();
        if !self.is_inside_transaction() && self.has_sinks() && self.seats.iter().all(|seat| seat.queue.is_roomy()) {
            self.offer = self.junction.join_or_offer(&self.place, &mut self.seats);
        }
    }

    fn withdraw_offer(&mut self) {
        self.seats.extend(self.offer.take().into_iter().flat_map(|offer| self.junction.withdraw(offer)));
        // A sink that has left opens again on a lane of its own.
        self.seats.retain(|seat| !seat.queue.is_closed());
    }

    async fn hand_out(&mut self, batch: BatchBuilder, reached: Option<Reached>) {
        self.withdraw_offer();
        let delivery = Delivery { batch: self.projection.apply(batch).finish(), reached };
        let size = self.size_of(&delivery);
        self.seats.iter_mut().filter(|seat| seat.queue.is_idle()).for_each(|seat| seat.hindrance = Duration::ZERO);
        let full: Vec<_> =
            (0..self.seats.len()).filter(|&index| !self.seats[index].queue.try_send(delivery.clone(), size)).collect();
        for index in full.into_iter().rev() {
            if !self.wait_for_room(index, &delivery, size).await {
                let seat = self.seats.remove(index);
                tracing::warn!("sink {} is behind, and gets a connection to the log of its own", seat.name);
                (self.branch)(self.place.clone(), Seat { hindrance: Duration::ZERO, ..seat });
            }
        }
    }

    /// The memory that only it holds: its batch, and the blobs that the last checkpoint lacks.
    fn size_of(&self, delivery: &Delivery) -> usize {
        let old = self.place.checkpoint.as_ref().map_or(&[][..], Checkpoint::blobs);
        let blobs = delivery.reached.as_ref().map(|reached| reached.checkpoint.blobs());
        let blobs = blobs.filter(|&blobs| !std::ptr::eq(blobs, old)).unwrap_or_default();
        let new = blobs.iter().filter(|blob| old.iter().all(|other| other.name() != blob.name()));
        delivery.batch.size() + new.map(|blob| blob.text().len()).sum::<usize>()
    }

    /// Returns false, with the delivery not sent, if the seat has hindered the others for too long.
    async fn wait_for_room(&mut self, index: usize, delivery: &Delivery, size: usize) -> bool {
        while self.seats[index].hindrance < PATIENCE || self.stop.is_cancelled() {
            let (since, queue) = (Instant::now(), &self.seats[index].queue);
            let is_sent = timeout(LOOK_AROUND, queue.send(delivery.clone(), size)).await.is_ok();
            let is_idle = |(other, seat): (usize, &Seat)| other != index && seat.queue.is_idle();
            if self.seats.iter().enumerate().any(is_idle) {
                self.seats[index].hindrance += since.elapsed();
            }
            if is_sent {
                return true;
            }
        }
        false
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        self.withdraw_offer();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delivery_counts_the_blobs_that_are_new_with_it() {
        let checkpoint = Some(Checkpoint::for_test(0, &["kept", "replaced"]));
        let place = Place { checkpoint, inside: None, selection: Arc::default() };
        let outlet = Outlet::new(Vec::new(), place, Arc::default(), Box::new(|_, _| {}), CancellationToken::new());
        let checkpoint = Checkpoint::for_test(1, &["kept", &"x".repeat(70_000)]);
        let reached = Some(Reached { checkpoint, ..Reached::new(&mut State::default()) });
        let delivery = Delivery { batch: BatchBuilder::default().finish(), reached };
        assert_eq!(outlet.size_of(&delivery), delivery.batch.size() + 70_000);
    }
}
