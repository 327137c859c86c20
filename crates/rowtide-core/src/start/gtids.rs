//! Finds the file in which a GTID set ends.

use std::ops::RangeInclusive;

use rowtide_model::{Gtid, Position};

use crate::Error;
use crate::server::{Session, sql};

const FIRST_EVENT: u64 = 4;

/// Ranges of numbers, each with its `uuid` or `uuid:tag`, or on MariaDB its domain.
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

    /// Reads `domain-server-number,…`, where each stands for all of its domain up to that number.
    fn parse_mariadb(text: &str) -> Option<Self> {
        let range = |gtid: &str| match gtid.split('-').map(str::parse).collect::<Result<Vec<u64>, _>>().ok()?[..] {
            [domain, _server, last] => Some((domain.to_string(), 0..=last)),
            _ => None,
        };
        text.split(',').map(str::trim).filter(|gtid| !gtid.is_empty()).map(range).collect::<Option<_>>().map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, gtid: &Gtid) -> bool {
        let source = if gtid.separator() == "-" { gtid.source.split('-').next() } else { Some(&*gtid.source) };
        source.is_some_and(|source| self.has(source, gtid.number))
    }

    fn has(&self, wanted: &str, number: u64) -> bool {
        self.0.iter().any(|(source, numbers)| source == wanted && numbers.contains(&number))
    }

    /// Whether it holds the last transaction of each range of `other`.
    fn reaches(&self, other: &Self) -> bool {
        other.0.iter().all(|(source, numbers)| self.has(source, *numbers.end()))
    }
}

/// The start of the last file before which all transactions are in the set that `text` spells, and the set.
pub(super) async fn find_file(session: &mut Session, text: &str) -> Result<(Position, GtidSet), Error> {
    let is_mariadb = session.connection.is_mariadb();
    let (set, is_executed) = if is_mariadb { read_mariadb(session, text).await? } else { read(session, text).await? };
    if !is_executed {
        return Err(refuse("the source lacks some of its transactions"));
    }
    for file in session.query("SHOW BINARY LOGS").await?.iter().rev() {
        let events = session.query(&format!("SHOW BINLOG EVENTS IN {} LIMIT 3", sql::string(file.text(0)))).await?;
        let list = events.iter().find(|event| matches!(event.text(2), "Previous_gtids" | "Gtid_list"));
        let earlier = list.map_or("", |event| event.text(5));
        let is_covered = if is_mariadb {
            GtidSet::parse_mariadb(earlier.trim_matches(['[', ']'])).is_some_and(|earlier| set.reaches(&earlier))
        } else {
            let sql = format!("SELECT GTID_SUBSET({}, {})", sql::string(earlier), sql::string(text));
            session.query(&sql).await?.iter().any(|row| row.text(0) == "1")
        };
        if is_covered {
            return Ok((Position { file: file.text(0).into(), offset: FIRST_EVENT }, set));
        }
    }
    Err(refuse("the source has purged transactions that are not in it"))
}

/// The set, and whether the source has all of it.
async fn read(session: &mut Session, text: &str) -> Result<(GtidSet, bool), Error> {
    let set = sql::string(text);
    let sql =
        format!("SELECT GTID_SUBTRACT({set}, ''), GTID_SUBSET({set}, @@GLOBAL.gtid_executed), @@GLOBAL.gtid_mode");
    let facts = match session.query(&sql).await {
        Err(Error::Source { message, .. }) => return Err(refuse(&message)),
        facts => facts?.pop().ok_or_else(|| refuse("the source gave no answer"))?,
    };
    if facts.text(2) != "ON" {
        return Err(refuse("the source does not have gtid_mode=ON"));
    }
    Ok((GtidSet::parse(facts.text(0)), facts.text(1) == "1"))
}

async fn read_mariadb(session: &mut Session, text: &str) -> Result<(GtidSet, bool), Error> {
    let set = GtidSet::parse_mariadb(text).ok_or_else(|| refuse("MariaDB's are written as 0-1-500,1-2-7"))?;
    let logged = session.query("SELECT @@GLOBAL.gtid_binlog_pos").await?;
    let is_executed = logged.iter().filter_map(|row| GtidSet::parse_mariadb(row.text(0))).any(|all| all.reaches(&set));
    Ok((set, is_executed))
}

fn refuse(cause: &str) -> Error {
    Error::setup(format!("cannot start after the GTID set: {cause}"), "correct it, or start with a copy")
}
