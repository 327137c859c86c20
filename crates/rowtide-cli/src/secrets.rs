//! Keeps a password out of the messages about a misplaced argument.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue};

/// clap quotes an argument that it does not expect. That may be a URL, or a piece of one that the shell has split.
pub fn hidden_in(mut error: clap::Error) -> clap::Error {
    let has_url = std::env::args_os().any(|argument| argument.to_string_lossy().contains("://"));
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(text)) = error.get(kind)
            && (text.contains([':', '@']) || has_url && !text.is_empty() && !text.starts_with("--"))
        {
            error.insert(kind, ContextValue::String("<not shown, as it may hold a password>".into()));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}

/// Reads a pattern. Messages quote it.
pub fn pattern() -> impl TypedValueParser<Value = String> {
    not_a_url().try_map(|text| text.into_string().map_err(|_| "it is not UTF-8"))
}

/// Reads a folder's path. Messages quote it.
pub fn folder() -> impl TypedValueParser<Value = PathBuf> {
    not_a_url().try_map(|path| if path.is_empty() { Err("it is empty") } else { Ok(path.into()) })
}

fn not_a_url() -> impl TypedValueParser<Value = OsString> {
    OsStringValueParser::new().try_map(|text| match text.to_string_lossy().contains("://") {
        true => Err("it is a URL, which belongs after --source or --sink of `rowtide run`"),
        false => Ok(text),
    })
}
