//! MySQL's storage formats for single values, as the log carries them.

pub(crate) mod decimal;
pub(crate) mod json;
pub(crate) mod time;
