//! Runs the bank through seeded random faults.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use postgres::{Client, NoTls};
use rowtide_testbed::{PostgresServer, Signal};

use super::{Bank, COINS, LEDGER, Network, Progress, SAVINGS, VAULT};
use crate::harness::{Engine, Rig};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillEngine,
    StopEngine,
    CutMysql,
    CutPostgres,
    CrashMysql,
    RestartMysql,
    CrashPostgres,
    RestartPostgres,
}

/// What the source does just before a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Work {
    Transfers,
    ReplayableDdl,
    Recopy,
    Spill,
}

/// How many of a hundred faults are of each kind. The rest are kills.
const FAULTS: [(Fault, usize); 7] = [
    (Fault::StopEngine, 2),
    (Fault::CutMysql, 4),
    (Fault::CutPostgres, 4),
    (Fault::CrashMysql, 2),
    (Fault::RestartMysql, 1),
    (Fault::CrashPostgres, 2),
    (Fault::RestartPostgres, 1),
];
const WORK: [(Work, usize); 3] = [(Work::ReplayableDdl, 15), (Work::Recopy, 20), (Work::Spill, 8)];

/// At least `count` in a random order, with every kind among them.
fn deal<T: Copy>(count: usize, shares: &[(T, usize)], rest: T, random: &mut Rng) -> Vec<T> {
    let mut deck: Vec<_> = shares.iter().flat_map(|&(kind, share)| vec![kind; (count * share).div_ceil(100)]).collect();
    deck.resize(count.max(deck.len() + 1), rest);
    random.shuffle(&mut deck);
    deck
}

fn counts<T: Ord>(kinds: &[T]) -> BTreeMap<&T, usize> {
    kinds.iter().map(|kind| (kind, kinds.iter().filter(|other| *other == kind).count())).collect()
}

pub fn run(count: usize, seed: u64) {
    let mut random = Rng::with_seed(seed);
    let faults = deal(count, &FAULTS, Fault::KillEngine, &mut random);
    let work = deal(faults.len(), &WORK, Work::Transfers, &mut random);
    println!("seed {seed}\n{} faults: {:?}\njust before them: {:?}", faults.len(), counts(&faults), counts(&work));

    let mut run = Run::start(random);
    let mut engine = run.start_engine();
    for (fault, work) in faults.into_iter().zip(work) {
        engine = run.inflict(fault, work, engine);
        if run.bank.has_failed() {
            break;
        }
    }
    let Kills { after_progress: [none, one, two, three], in_copy } = run.kills;
    println!("kills after 3, 2, 1 and 0 sinks had moved on: {three}, {two}, {one}, {none}; in a re-copy: {in_copy}");
    run.bank.close(Some(engine));
}

#[derive(Default)]
struct Kills {
    /// By the number of sinks that had moved on in that run.
    after_progress: [usize; 4],
    in_copy: usize,
}

struct Run {
    bank: Bank,
    network: Network,
    postgres: PostgresServer,
    random: Rng,
    /// Where the sinks stood after the last fault.
    last: Progress,
    kills: Kills,
}

impl Run {
    fn start(mut random: Rng) -> Self {
        let mut rig = Rig::with_own_server(&["--sync-binlog=1", "--innodb-flush-log-at-trx-commit=1"]);
        // Its processes crash, but the machine does not.
        let postgres = PostgresServer::start_with(&["--fsync=off", "--deadlock_timeout=100ms"]).unwrap();
        rig.target.url = postgres.url();
        rig.target.client = Client::connect(&postgres.url(), NoTls).unwrap();
        let (mut bank, network) = Bank::open(rig, random.u64(..));
        bank.copy_and_audit();
        Self { last: bank.progress(), bank, network, postgres, random, kills: Kills::default() }
    }

    fn start_engine(&mut self) -> Engine {
        self.last = self.bank.progress();
        self.bank.rig.start(&[])
    }

    /// Returns the engine that runs afterwards.
    fn inflict(&mut self, fault: Fault, work: Work, mut engine: Engine) -> Engine {
        // Only a kill may meet an engine that is starting, for which any failure is final.
        let sinks = if fault == Fault::KillEngine { self.random.choice([0, 1, 2, 3, 3, 3]).unwrap() } else { 3 };
        self.bank.wait_for_progress(&mut engine, &self.last, sinks);
        self.make_work(work);
        // Spreads the faults over what the engine does next.
        std::thread::sleep(Duration::from_micros(self.random.u64(..80_000)));

        match fault {
            Fault::KillEngine => {
                let log = engine.kill();
                let moved = self.bank.progress().since(&self.last);
                self.kills.after_progress[moved.iter().filter(|moved| **moved).count()] += 1;
                self.kills.in_copy += usize::from(log.rfind("copying ") > log.rfind("copied "));
                return self.start_engine();
            }
            Fault::StopEngine => {
                engine.stop(Signal::Term);
                return self.start_engine();
            }
            Fault::CutMysql => self.network.mysql.cut(),
            Fault::CutPostgres => self.network.postgres.cut(),
            Fault::CrashMysql => self.restart_mysql(Signal::Kill),
            Fault::RestartMysql => self.restart_mysql(Signal::Term),
            Fault::CrashPostgres => self.restart_postgres(Signal::Quit),
            Fault::RestartPostgres => self.restart_postgres(Signal::Interrupt),
        }
        // The same process must get over it.
        self.last = self.bank.progress();
        self.bank.wait_for_progress(&mut engine, &self.last, 3);
        engine
    }

    /// Not on a thread of its own: some servers lose DDL from their log if they crash in the middle of it.
    fn make_work(&mut self, work: Work) {
        match work {
            Work::Transfers => {}
            Work::ReplayableDdl => self.bank.alter(self.random.choice([SAVINGS, LEDGER]).unwrap()),
            Work::Recopy => self.bank.alter(self.random.choice([VAULT, COINS]).unwrap()),
            Work::Spill => self.bank.transfer_with_spill(),
        }
    }

    fn restart_mysql(&mut self, signal: Signal) {
        let rig = &mut self.bank.rig;
        let server = rig.server.as_mut().unwrap();
        server.stop(signal).and_then(|()| server.start_again()).unwrap();
        rig.source.connection = rig.source.connect();
    }

    fn restart_postgres(&mut self, signal: Signal) {
        self.postgres.stop(signal).and_then(|()| self.postgres.start_again()).unwrap();
        self.bank.rig.target.client = Client::connect(&self.postgres.url(), NoTls).unwrap();
    }
}
