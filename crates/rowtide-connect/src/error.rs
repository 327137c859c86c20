//! Failures that may pass, and those that will not.

use std::io;

/// A setting, a file or a certificate with which trying again cannot help. It never holds a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}; {fix}")]
pub struct Unusable {
    /// What is wrong.
    pub cause: String,
    /// What mends it.
    pub fix: String,
}

impl Unusable {
    /// Control characters are replaced, since names from files and certificates must not forge a log line.
    pub fn new(cause: impl AsRef<str>, fix: impl Into<String>) -> Self {
        Self { cause: cause.as_ref().replace(char::is_control, "\u{FFFD}"), fix: fix.into() }
    }
}

/// Why TLS did not come about.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The connection broke.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The two sides do not agree, and never will.
    #[error(transparent)]
    Unusable(#[from] Unusable),
}
