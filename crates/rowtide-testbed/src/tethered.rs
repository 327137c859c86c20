//! Child processes that end with this one, however it ends.
//!
//! A child gets a process group of its own, which also holds a small shell that reads a pipe from this process. The
//! kernel closes that pipe even after SIGKILL, and the shell then ends the group. `PR_SET_PDEATHSIG` would not do: it
//! fires when the spawning *thread* ends, and only Linux has it.

use std::ffi::OsStr;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use anyhow::{Context, Result};

/// `$0` is the stop signal and `$@` the program, which takes over the shell's process id. The watcher is forked twice,
/// so that the program never meets a child that it did not start.
const TETHER: &str = r#"
exec 3<&0 </dev/null
( (
    trap '' INT TERM QUIT
    while read -r signal; do kill -s "$signal" 0; done
    kill -s "$0" 0
    sleep 2
    kill -s KILL 0
) <&3 >/dev/null 2>&1 & )
exec "$@" 3<&-
"#;

/// A signal for a [`Tethered`] process.
#[derive(Clone, Copy, Debug)]
pub enum Signal {
    /// SIGINT, as from Ctrl-C.
    Interrupt,
    /// SIGTERM.
    Term,
    /// SIGQUIT.
    Quit,
    /// SIGKILL.
    Kill,
}

impl Signal {
    fn name(self) -> &'static str {
        match self {
            Self::Interrupt => "INT",
            Self::Term => "TERM",
            Self::Quit => "QUIT",
            Self::Kill => "KILL",
        }
    }
}

/// A child process that is stopped when this value is dropped or this process dies.
#[derive(Debug)]
pub struct Tethered {
    child: Option<Child>,
    watcher: PipeWriter,
    stop: Signal,
}

impl Tethered {
    /// Starts `program`, to be ended by `stop`. `configure` adds its arguments, environment and output; it gets no
    /// input.
    pub fn spawn(
        program: impl AsRef<OsStr>,
        stop: Signal,
        configure: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Self> {
        let program = program.as_ref();
        let (signals, watcher) = io::pipe()?;
        let child = configure(Command::new("/bin/sh").args(["-c", TETHER, stop.name()]).arg(program))
            .stdin(signals)
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        Ok(Self { child: Some(child), watcher, stop })
    }

    /// The process, to read its output or to wait for it.
    pub fn child(&mut self) -> &mut Child {
        self.child.as_mut().expect("the process was not taken")
    }

    /// The process, for a caller that waits for it by other means. It stays tethered.
    pub fn take_child(&mut self) -> Child {
        self.child.take().expect("the process is taken only once")
    }

    /// Sends `signal` to the process and its group.
    pub fn signal(&mut self, signal: Signal) -> io::Result<()> {
        writeln!(self.watcher, "{}", signal.name())
    }

    /// Sends `signal`, and waits until the process has ended.
    pub fn end(&mut self, signal: Signal) -> Result<()> {
        self.signal(signal)?;
        self.child().wait()?;
        Ok(())
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        // These fail only when there is nothing left to stop.
        let _ = self.signal(self.stop);
        let _ = self.child.as_mut().map(Child::wait);
        let _ = self.signal(Signal::Kill);
    }
}
