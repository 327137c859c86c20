//! The MySQL server that the contenders of one race read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::{Result, ensure};
use mysql::prelude::Queryable;
use rowtide_testbed::{MysqlServer, Proxy};

use super::workload::{Job, Workload};

#[derive(Clone)]
pub struct Source {
    pub url: String,
    pub port: u16,
    pub workload: Arc<Workload>,
    pub job: Job,
    /// Past any delay.
    direct_url: String,
    _network: Option<Arc<Proxy>>,
}

impl Source {
    pub fn new(server: &MysqlServer, workload: &Arc<Workload>, job: Job) -> Result<Self> {
        let (network, url) = workload.network_to(&server.url())?;
        let port = network.as_ref().map_or(server.port(), Proxy::port);
        Ok(Self {
            url,
            port,
            workload: workload.clone(),
            job,
            direct_url: server.url(),
            _network: network.map(Arc::new),
        })
    }

    /// The pattern of the captured tables.
    pub fn tables(&self) -> String {
        format!("{}.*", self.workload.database)
    }

    pub fn connect(&self) -> Result<mysql::Conn> {
        Ok(mysql::Conn::new(self.direct_url.as_str())?)
    }

    /// MySQL's answers to the workload's digests.
    pub fn digests(&self) -> Result<Vec<String>> {
        let mut connection = self.connect()?;
        self.workload.digests().map(|sql| Ok(connection.query_first(sql)?.unwrap_or_default())).collect()
    }

    pub fn rows(&self) -> Result<u64> {
        self.digests()?.iter().map(|digest| Ok(digest.split(' ').next().unwrap_or_default().parse::<u64>()?)).sum()
    }

    /// How many events the job gives.
    pub fn events(&self) -> Result<u64> {
        if self.job == Job::Log { Ok(self.workload.changes) } else { self.rows() }
    }

    pub fn check_events(&self, events: u64) -> Result<()> {
        let expected = self.events()?;
        let is_right = events == expected || (events > expected && self.workload.meanwhile.is_some());
        ensure!(is_right, "it gave {events} events, not {expected}");
        Ok(())
    }

    /// Calls `timed` while the workload's writer, if it has one, works as fast as it can.
    pub fn under_load<T>(&self, timed: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(sql) = &self.workload.meanwhile else { return timed() };
        let (mut connection, is_over) = (self.connect()?, AtomicBool::new(false));
        thread::scope(|scope| {
            let writer = scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    connection.query_drop(sql)?;
                }
                anyhow::Ok(())
            });
            let outcome = timed();
            is_over.store(true, Relaxed);
            writer.join().expect("the writer does not panic").and(outcome)
        })
    }
}
