//! What a failed test reports.

use std::fmt;

/// The first place where a sink did not do what the engine needs.
#[non_exhaustive]
pub struct Failure {
    /// The step of the test, such as `a key change`.
    pub step: &'static str,
    /// What should have happened.
    pub expected: String,
    /// What happened instead.
    pub found: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the sink failed the step \"{}\"\nexpected: {}\nfound: {}", self.step, self.expected, self.found)
    }
}

/// The same as `Display`, so that `unwrap` prints it legibly.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}

/// A [`Failure`] that does not know its step yet.
pub(crate) struct Mismatch {
    expected: String,
    found: String,
}

impl Mismatch {
    pub(crate) fn new(expected: impl Into<String>, found: impl Into<String>) -> Self {
        Self { expected: expected.into(), found: found.into() }
    }

    pub(crate) fn in_step(self, step: &'static str) -> Failure {
        Failure { step, expected: self.expected, found: self.found }
    }
}
