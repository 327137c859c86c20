//! Finds the file in which a GTID set ends.

use std::ops::RangeInclusive;

use rowtide_model::{Gtid, Position};

use crate::Error;
use crate::server::{Session, sql};

const FIRST_EVENT: u64 = 4;

/// Ranges of numbers, each with its `uuid` or `uuid:tag`.
#[derive(Debug, Default)]
pub(super) struct GtidSet(Vec<(String, RangeInclusive<u64>)>);

impl GtidSet {
    /// Reads the form that the server prints: `uuid:1-5:7:tag:1-3,uuid:9`.
    fn parse(text: &str) -> Self {
        let mut ranges = Vec::new();
        for (uuid, parts) in text.split(',').filter_map(|set| set.trim().split_once(':')) {
            let mut source = uuid.to_owned();
            for part in parts.split(':') {
                let (first, last) = part.split_once('-').unwrap_or((part, part));
                match (first.parse(), last.parse()) {
                    (Ok(first), Ok(last)) => ranges.push((source.clone(), first..=last)),
                    _ => source = format!("{uuid}:{part}"),
                }
            }
        }
        Self(ranges)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, gtid: &Gtid) -> bool {
        self.0.iter().any(|(source, numbers)| **source == *gtid.source && numbers.contains(&gtid.number))
    }
}

/// The start of the last file before which all transactions are in `set`, and the set.
pub(super) async fn find_file(session: &mut Session, set: &str) -> Result<(Position, GtidSet), Error> {
    let refuse = |cause: &str| {
        Error::setup(format!("cannot start after the GTID set: {cause}"), "correct it, or start with a copy")
    };
    let set = sql::string(set);
    let sql =
        format!("SELECT GTID_SUBTRACT({set}, ''), GTID_SUBSET({set}, @@GLOBAL.gtid_executed), @@GLOBAL.gtid_mode");
    let facts = match session.query(&sql).await {
        Err(Error::Source { message, .. }) => return Err(refuse(&message)),
        facts => facts?.pop().ok_or_else(|| refuse("the source gave no answer"))?,
    };
    if facts.text(2) != "ON" {
        return Err(refuse("the source does not have gtid_mode=ON"));
    }
    if facts.text(1) != "1" {
        return Err(refuse("the source lacks some of its transactions"));
    }
    for file in session.query("SHOW BINARY LOGS").await?.iter().rev() {
        let events = session.query(&format!("SHOW BINLOG EVENTS IN {} LIMIT 2", sql::string(file.text(0)))).await?;
        let earlier = events.iter().find(|event| event.text(2) == "Previous_gtids").map_or("", |event| event.text(5));
        let covered = session.query(&format!("SELECT GTID_SUBSET({}, {set})", sql::string(earlier))).await?;
        if covered.iter().any(|row| row.text(0) == "1") {
            return Ok((Position { file: file.text(0).into(), offset: FIRST_EVENT }, GtidSet::parse(facts.text(0))));
        }
    }
    Err(refuse("the source has purged transactions that are not in it"))
}
