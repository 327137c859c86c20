//! Which transactions lie before a position, in terms that hold on every server of a replication topology.

use std::collections::BTreeMap;
use std::sync::Arc;

use rowtide_model::Gtid;
use serde::{Deserialize, Serialize};

/// What another server must have for its log to continue this one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    pub(crate) gtids: GtidSet,
    /// Whether the last transaction had no id, so that the set says too little.
    pub(crate) is_anonymous: bool,
    pub(crate) witness: Option<Witness>,
}

/// The last transaction that has a time which replicas keep. Ids are used again after a reset or a restore, and by
/// unrelated MariaDB servers, but hardly with the same time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Witness {
    pub(crate) source: Arc<str>,
    pub(crate) number: u64,
    pub(crate) unix_seconds: u32,
}

impl History {
    #[inline]
    pub(crate) fn add(&mut self, gtid: Option<&Gtid>, unix_seconds: Option<u32>) {
        self.is_anonymous = gtid.is_none();
        let Some(gtid @ Gtid { source, number }) = gtid else { return };
        self.gtids.add(source, first_implied(gtid), *number);
        if let Some(unix_seconds) = unix_seconds {
            self.witness = Some(Witness { source: source.clone(), number: *number, unix_seconds });
        }
    }
}

/// MariaDB numbers a domain as a whole, so an id stands for all earlier ones of its server.
fn first_implied(gtid: &Gtid) -> u64 {
    if gtid.separator() == "-" { 0 } else { gtid.number }
}

/// For each `uuid`, `uuid:tag` or `domain-server`, the first and last numbers of ranges that are in order and apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct GtidSet(BTreeMap<Arc<str>, Vec<(u64, u64)>>);

impl GtidSet {
    /// Reads what a server prints: `uuid:1-5:7:tag:1-3,uuid:9`, or `0-1-500,1-2-7` with or without brackets.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut set = Self::default();
        for entry in text.trim_matches(['[', ']']).split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let Some((uuid, parts)) = entry.split_once(':') else {
                let numbers: Vec<u64> = entry.split('-').map(|number| number.parse().ok()).collect::<Option<_>>()?;
                let [domain, server, last] = numbers.try_into().ok()?;
                set.add(&format!("{domain}-{server}").into(), 0, last);
                continue;
            };
            let mut source = Arc::from(uuid);
            for part in parts.split(':') {
                let (first, last) = part.split_once('-').unwrap_or((part, part));
                match (first.parse(), last.parse()) {
                    (Ok(first), Ok(last)) => set.add(&source, first, last),
                    _ => source = format!("{uuid}:{part}").into(),
                }
            }
        }
        Some(set)
    }

    #[inline]
    fn add(&mut self, source: &Arc<str>, first: u64, last: u64) {
        let Some(ranges) = self.0.get_mut(source) else {
            self.0.insert(source.clone(), vec![(first, last)]);
            return;
        };
        let start = ranges.partition_point(|range| range.1.saturating_add(1) < first);
        let touched = ranges[start..].iter().take_while(|range| range.0 <= last.saturating_add(1)).count();
        if touched == 0 {
            return ranges.insert(start, (first, last));
        }
        ranges[start] = (first.min(ranges[start].0), last.max(ranges[start + touched - 1].1));
        ranges.drain(start + 1..start + touched);
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        other.ranges().for_each(|(source, first, last)| self.add(source, first, last));
    }

    /// Takes out a transaction, and on MariaDB the later ones of its server.
    pub(crate) fn remove(&mut self, gtid: &Gtid) {
        let (number, Some(ranges)) = (gtid.number, self.0.get_mut(&gtid.source)) else { return };
        let Some(index) = ranges.iter().position(|range| (range.0..=range.1).contains(&number)) else { return };
        let (first, last) = ranges[index];
        let before = (first < number).then(|| (first, number - 1));
        let after = (number < last && first_implied(gtid) == number).then(|| (number + 1, last));
        ranges.splice(index..=index, before.into_iter().chain(after));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ranges().next().is_none()
    }

    pub(crate) fn contains(&self, source: &str, number: u64) -> bool {
        self.covers(source, number, number)
    }

    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        self.ranges().all(|(source, first, last)| other.covers(source, first, last))
    }

    /// Of MariaDB's ids, only the newest of each domain. A replica that was made later never hears of the others.
    pub(crate) fn newest_of_each_domain(&self) -> Self {
        let is_newest = |source, last| self.ranges().all(|other| domain(other.0) != domain(source) || other.2 <= last);
        self.ranges().filter(|&(source, _, last)| is_newest(source, last)).collect()
    }

    /// Of MariaDB's ids, those that a position such as `gtid_binlog_pos` has passed.
    pub(crate) fn up_to(&self, position: &Self) -> Self {
        let end = |source| position.ranges().find(|other| domain(other.0) == domain(source)).map(|other| other.2);
        self.ranges().filter_map(|(source, first, last)| Some((source, first, last.min(end(source)?)))).collect()
    }

    fn covers(&self, source: &str, first: u64, last: u64) -> bool {
        self.0.get(source).is_some_and(|ranges| ranges.iter().any(|range| range.0 <= first && last <= range.1))
    }

    fn ranges(&self) -> impl Iterator<Item = (&Arc<str>, u64, u64)> {
        self.0.iter().flat_map(|(source, ranges)| ranges.iter().map(move |&(first, last)| (source, first, last)))
    }
}

impl<'a> FromIterator<(&'a Arc<str>, u64, u64)> for GtidSet {
    fn from_iter<I: IntoIterator<Item = (&'a Arc<str>, u64, u64)>>(ranges: I) -> Self {
        let mut set = Self::default();
        ranges.into_iter().for_each(|(source, first, last)| set.add(source, first, last));
        set
    }
}

fn domain(source: &str) -> Option<&str> {
    source.split('-').next()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const UUID: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

    fn set(text: &str) -> GtidSet {
        GtidSet::parse(&text.replace("U", UUID)).unwrap()
    }

    #[test]
    fn holds_what_was_added_and_not_removed_in_as_few_ranges_as_can_be() {
        for seed in 0..200 {
            let (mut random, mut history, mut model) =
                (fastrand::Rng::with_seed(seed), History::default(), BTreeSet::new());
            for _ in 0..60 {
                let gtid = Gtid { source: UUID.into(), number: random.u64(1..30) };
                if random.u8(..3) == 0 {
                    history.gtids.remove(&gtid);
                    model.remove(&gtid.number);
                } else {
                    history.add(Some(&gtid), None);
                    model.insert(gtid.number);
                }
                assert!((0..32).all(|number| history.gtids.contains(UUID, number) == model.contains(&number)));
                let runs = model.iter().filter(|&number| !model.contains(&(number - 1))).count();
                assert_eq!(history.gtids.ranges().count(), runs);
            }
        }
    }

    #[test]
    fn reads_tags_and_compares_whole_ranges() {
        let tagged = set("U:1-5:7:tag:1-3,\nU:6");
        assert_eq!(tagged, set("U:1-7,U:tag:1-3"));
        assert!(set("U:2-7:tag:3").is_subset(&tagged) && set("").is_subset(&tagged));
        assert!(!set("U:tag:4").is_subset(&tagged) && !set("U:1-7").is_subset(&set("U:1-5:7")));
    }

    #[test]
    fn mariadb_ids_stand_for_the_earlier_ones_of_their_server() {
        let mut state = set("[0-1-500,0-2-520,7-1-3]");
        assert!(state.contains("0-1", 499) && !state.contains("0-1", 510));
        assert_eq!(state.newest_of_each_domain(), set("0-2-520,7-1-3"));
        assert_eq!(state.up_to(&set("0-2-510")), set("0-1-500,0-2-510"));
        state.remove(&Gtid { source: "0-2".into(), number: 515 });
        assert_eq!(state, set("0-1-500,0-2-514,7-1-3"));
        assert_eq!(GtidSet::parse("0-1"), None);
    }
}
