//! When each stale table may be copied, so that one whose gaps keep coming neither keeps the source under constant
//! copy nor keeps other tables from their turn.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use rowtide_model::TableName;
use tokio::time::Instant;

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// With the pauses, this many take over five minutes.
const MOST_INTERRUPTIONS: u32 = 20;
const MOST_DISTURBANCES: u32 = 10_000;
/// After a re-copy a table rests this many times as long as that took.
const REST_FACTOR: u32 = 4;

#[derive(Debug, Default)]
pub(super) struct Schedule {
    tables: HashMap<TableName, History>,
    /// A chain of tables that each wait for the next, their ancestor, so that its actions find it whole.
    deferred: Vec<TableName>,
    /// How often in a row the chunks were discarded before one was taken.
    disturbances: u32,
}

#[derive(Debug)]
struct History {
    started: Instant,
    not_before: Instant,
    /// Copies in a row that did not get to their end.
    interruptions: u32,
    was_whole: bool,
}

impl Schedule {
    /// The first of `stale` that may be copied now, or else when one may; `None` if there are none.
    pub(super) fn next<'a>(
        &self,
        stale: &'a BTreeSet<TableName>,
        now: Instant,
    ) -> Option<Result<&'a TableName, Instant>> {
        let mut earliest = None;
        for name in self.deferred.last().and_then(|first| stale.get(first)).into_iter().chain(stale) {
            match self.rests_until(name, now) {
                Some(time) => earliest = Some(time.min(earliest.unwrap_or(time))),
                None => return Some(Ok(name)),
            }
        }
        earliest.map(Err)
    }

    fn rests_until(&self, name: &TableName, now: Instant) -> Option<Instant> {
        self.tables.get(name).map(|history| history.not_before).filter(|&time| time > now)
    }

    /// Puts one of the table's stale ancestors first, if one may be copied now. Returns whether it did.
    pub(super) fn defer<'a>(
        &mut self,
        name: &TableName,
        mut ancestors: impl Iterator<Item = &'a TableName>,
        now: Instant,
    ) -> bool {
        let first =
            ancestors.find(|&ancestor| !self.deferred.contains(ancestor) && self.rests_until(ancestor, now).is_none());
        first.map(|first| self.deferred.extend([name.clone(), first.clone()])).is_some()
    }

    /// Lets other tables go first after a description that came to nothing.
    pub(super) fn postpone(&mut self, name: &TableName, now: Instant) {
        self.history(name, now).not_before = now + 2 * FIRST_PAUSE;
    }

    fn history(&mut self, name: &TableName, now: Instant) -> &mut History {
        let new = History { started: now, not_before: now, interruptions: 0, was_whole: false };
        self.tables.entry(name.clone()).or_insert(new)
    }

    pub(super) fn advanced(&mut self) {
        self.disturbances = 0;
    }

    /// Fails once it is clear that no chunk will get through.
    pub(super) fn disturbed(&mut self, name: &TableName) -> Result<(), Error> {
        self.disturbances += 1;
        if self.disturbances < MOST_DISTURBANCES {
            return Ok(());
        }
        let cause = "foreign key actions or large writes reach it so often that no chunk of its copy gets through";
        Err(Error::table(name, cause, "pause those until it is copied"))
    }

    pub(super) fn started(&mut self, name: &TableName, now: Instant) {
        self.deferred.clear();
        self.history(name, now).started = now;
    }

    pub(super) fn finished(&mut self, name: &TableName, now: Instant) {
        if let Some(history) = self.tables.get_mut(name) {
            let rest = if history.was_whole { (now - history.started) * REST_FACTOR } else { Duration::ZERO };
            (history.not_before, history.interruptions, history.was_whole) = (now + rest, 0, true);
        }
        self.advanced();
    }

    /// Fails once it is clear that the copy will not get to its end.
    pub(super) fn interrupted(&mut self, name: &TableName, reason: &str, now: Instant) -> Result<(), Error> {
        let Some(history) = self.tables.get_mut(name) else { return Ok(()) };
        history.not_before = now + LONGEST_PAUSE.min(FIRST_PAUSE * (1 << history.interruptions));
        history.interruptions += 1;
        if history.interruptions < MOST_INTERRUPTIONS {
            return Ok(());
        }
        let cause = format!("its copy was interrupted {MOST_INTERRUPTIONS} times in a row, the last because {reason}");
        Err(Error::table(name, cause, format!("stop what causes that, or leave it out with the pattern !{name}")))
    }

    pub(super) fn forget(&mut self, name: &TableName) {
        self.tables.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupted_table_yields_its_turn_and_at_last_fails() {
        let (names, mut now) = ([TableName::new("d", "a"), TableName::new("d", "b")], Instant::now());
        let (mut schedule, start) = (Schedule::default(), now);
        schedule.started(&names[0], now);
        while schedule.interrupted(&names[0], "of this", now).is_ok() {
            assert_eq!(schedule.next(&BTreeSet::from(names.clone()), now), Some(Ok(&names[1])));
            now = schedule.next(&BTreeSet::from([names[0].clone()]), now).unwrap().unwrap_err();
            assert_eq!(schedule.next(&BTreeSet::from(names.clone()), now), Some(Ok(&names[0])));
        }
        assert!((300..400).contains(&(now - start).as_secs()));
    }

    #[test]
    fn only_a_second_copy_is_followed_by_a_rest() {
        let (names, now, second) = ([TableName::new("d", "a")], Instant::now(), Duration::from_secs(1));
        let mut schedule = Schedule::default();
        for expected in [Ok(&names[0]), Err(now + 5 * second)] {
            schedule.started(&names[0], now);
            schedule.finished(&names[0], now + second);
            assert_eq!(schedule.next(&BTreeSet::from(names.clone()), now + second), Some(expected));
        }
    }
}
