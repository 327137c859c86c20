//! The memory and time of a process, from Linux's `/proc`.
//!
//! The peak that `wait4` gives would count that of the test itself, which a child inherits.

use std::fs;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::harness::Engine;

const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The kernel's own high-water mark of resident bytes, with mapped files.
    pub peak: u64,
    /// The most bytes that were seen resident and not backed by a file.
    pub peak_anonymous: u64,
    pub cpu: Duration,
    pub elapsed: Duration,
}

/// Watches until the process exits.
pub fn watch(engine: &mut Engine) -> JoinHandle<Usage> {
    let (id, started) = (engine.process.child().id(), Instant::now());
    thread::spawn(move || {
        let mut usage = Usage::default();
        while read(id, &mut usage).is_some() {
            thread::sleep(CLOCK_TICK);
        }
        assert!(usage.peak > 0, "/proc tells nothing of the process {id}");
        Usage { elapsed: started.elapsed(), ..usage }
    })
}

/// `None` once the process has no memory.
fn read(id: u32, usage: &mut Usage) -> Option<()> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let user_and_system = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    usage.cpu = CLOCK_TICK * user_and_system.map(|ticks| ticks.parse::<u32>().unwrap()).sum();

    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let bytes = |name| Some(status.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10);
    usage.peak = usage.peak.max(bytes("VmHWM:")?);
    usage.peak_anonymous = usage.peak_anonymous.max(bytes("RssAnon:")?);
    Some(())
}
