//! pg_chameleon as a contender, timed from its start until Postgres has all the changes.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::contender::{Contender, Measurement};
use super::postgres::{TARGET, Target};
use super::source::Source;

/// Each look reads the whole table.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct Chameleon {
    replica: rowtide_testbed::Chameleon,
    target: Target,
    source: Source,
}

impl Chameleon {
    pub fn new(source: &Source) -> Result<Self> {
        let target = Target::start(source)?;
        let replica =
            rowtide_testbed::Chameleon::new((source.port, source.workload.database), (target.server.port(), TARGET))?;
        Ok(Self { replica, target, source: source.clone() })
    }
}

impl Contender for Chameleon {
    fn mark_start(&mut self) -> Result<()> {
        self.target.restore()?;
        self.replica.copy()?;
        self.target.save()
    }

    fn measure(&mut self) -> Result<Measurement> {
        self.target.restore()?;
        let (expected, started) = (self.source.digests()?, Instant::now());
        let process = self.replica.follow_until(|| {
            thread::sleep(POLL_INTERVAL);
            self.target.digests(&self.source).is_ok_and(|found| found == expected)
        })?;
        let elapsed = started.elapsed();
        drop(process);
        self.target.check_and_drop(&self.source)?;
        Ok(Measurement { elapsed, ..Measurement::default() })
    }
}
