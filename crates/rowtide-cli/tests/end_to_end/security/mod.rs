//! TLS and passwords, and connections that go silent.

mod mysql_tls;
mod passwords;
mod postgres_tls;
mod silence;

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use rowtide_testbed::{Fate, Proxy, Release};

/// Every password here has it, and no output may.
const SECRET: &str = "sesame";

/// `rowtide` with all its logging on, and none of the user's own settings.
fn rowtide(folder: &Path, arguments: &[&str], environment: &[(&str, &str)]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rowtide"));
    command.env_clear().env("HOME", folder).env("ROWTIDE_LOG", "trace").envs(environment.iter().copied());
    let output = command.current_dir(folder).args(arguments).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!text.contains(SECRET) && !text.contains("panicked"), "{text}");
    Outcome { is_success: output.status.success(), text: format!("{arguments:?} {environment:?}\n{text}") }
}

#[must_use]
struct Outcome {
    is_success: bool,
    text: String,
}

impl Outcome {
    #[track_caller]
    fn works(self) -> String {
        assert!(self.is_success, "{}", self.text);
        self.text
    }

    /// With an error that is not one of those which are tried again.
    #[track_caller]
    fn fails_for_good(self, parts: &[&str]) {
        let message = self.text.split_once("\nerror: ").expect(&self.text).1;
        let is_right = parts.iter().all(|part| message.contains(part)) && !message.contains("is running");
        assert!(!self.is_success && is_right, "no final error with {parts:?}: {}", self.text);
    }

    #[track_caller]
    fn fails_for_now(self) {
        assert!(!self.is_success && self.text.contains("is running"), "{}", self.text);
    }
}

/// Tells whether some text crosses a proxy unencrypted.
struct Tap(Arc<Mutex<Vec<u8>>>);

impl Tap {
    fn on(proxy: &Proxy) -> Self {
        let seen = Arc::<Mutex<Vec<u8>>>::default();
        let tap = Self(seen.clone());
        proxy.filter(move |traffic| {
            seen.lock().unwrap().extend(&traffic.bytes);
            Fate::Pass
        });
        tap
    }

    /// Since the last call.
    fn saw(&self, text: &str) -> bool {
        has(&std::mem::take(&mut *self.0.lock().unwrap()), text)
    }
}

fn has(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// Whether a piece of traffic starts with a record of the TLS handshake.
fn is_handshake(bytes: &[u8]) -> bool {
    bytes.starts_with(&[22, 3, 3])
}

/// Makes the server seem to speak no version of TLS that rustls does.
fn refuse_handshakes(proxy: &Proxy) {
    const PROTOCOL_VERSION_ALERT: [u8; 7] = [21, 3, 1, 0, 2, 2, 70];
    proxy.filter(|traffic| {
        if traffic.from_server && is_handshake(&traffic.bytes) {
            traffic.bytes = PROTOCOL_VERSION_ALERT.into();
            return Fate::Cut;
        }
        Fate::Pass
    });
}

fn cut_handshakes(proxy: &Proxy) {
    proxy.filter(|traffic| {
        if traffic.from_server && is_handshake(&traffic.bytes) {
            traffic.bytes.truncate(20);
            return Fate::Cut;
        }
        Fate::Pass
    });
}

/// Whether the source makes certificates for itself, and so offers TLS as installed.
fn has_own_certificates() -> bool {
    !matches!(Release::under_test(), Release::Mysql57 | Release::MariaDb)
}
