//! Where a lane that has caught up hands its sinks to another.
//!
//! A checkpoint describes exactly the events before it. So when the last batches of two lanes have ended at equal
//! checkpoints, whatever one of them sends next is right for the sinks of both.

use std::sync::{Mutex, MutexGuard};

use super::outlet::{Place, Seat};

#[derive(Default)]
pub(super) struct Junction(Mutex<Offers>);

#[derive(Default)]
struct Offers {
    open: Vec<Offer>,
    last_id: u64,
}

/// A lane that stands at `place`, and takes `seats` before it sends anything more.
struct Offer {
    id: u64,
    place: Place,
    seats: Vec<Seat>,
}

impl Junction {
    /// Moves `seats` to a lane that stands at `place`. If there is none, opens an offer and returns its id.
    pub(super) fn join_or_offer(&self, place: &Place, seats: &mut Vec<Seat>) -> Option<u64> {
        let mut offers = self.offers();
        if let Some(offer) = offers.open.iter_mut().find(|offer| offer.place == *place) {
            seats.iter().for_each(|seat| tracing::info!("sink {} shares a connection to the log again", seat.name));
            offer.seats.append(seats);
            return None;
        }
        offers.last_id += 1;
        let id = offers.last_id;
        offers.open.push(Offer { id, place: place.clone(), seats: Vec::new() });
        Some(id)
    }

    /// Closes an offer, and returns the seats that have joined.
    pub(super) fn withdraw(&self, id: u64) -> Vec<Seat> {
        self.offers().open.extract_if(.., |offer| offer.id == id).flat_map(|offer| offer.seats).collect()
    }

    fn offers(&self) -> MutexGuard<'_, Offers> {
        self.0.lock().expect("nothing panics with the offers locked")
    }
}

impl std::fmt::Debug for Junction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Junction").finish_non_exhaustive()
    }
}
