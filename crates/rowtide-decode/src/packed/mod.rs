//! MySQL's storage formats for single values, as the log carries them.

pub(crate) mod address;
pub(crate) mod decimal;
pub(crate) mod json;
mod json_diff;
pub(crate) mod time;
pub(crate) mod zlib;
