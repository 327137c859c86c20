//! The stand-in for the NUL character, which neither `text` nor `jsonb` can hold.

use serde_json::Value;

pub const STAND_IN: &str = "\u{2400}";

const ESCAPED_NUL: &str = "\\u0000";

/// Two keys of one JSON object differ only in that one has NUL where the other has its stand-in.
pub struct KeysMerge;

/// `json` with a stand-in for each NUL, or `None` if it has none.
pub fn replace_in_json(json: &str) -> Result<Option<String>, KeysMerge> {
    if memchr::memchr(b'\\', json.as_bytes()).is_none() || !json.contains(ESCAPED_NUL) {
        return Ok(None);
    }
    // Escaped backslashes are split off first: a `u0000` after one is plain text.
    let parts: Vec<_> = json.split("\\\\").map(|part| part.replace(ESCAPED_NUL, STAND_IN)).collect();
    let replaced = parts.join("\\\\");
    if replaced == json {
        return Ok(None);
    }
    if json.contains(STAND_IN) || json.contains("\\u2400") {
        let count = |json| serde_json::from_str(json).map(|value| count_keys(&value)).map_err(|_| KeysMerge);
        if count(json)? != count(&replaced)? {
            return Err(KeysMerge);
        }
    }
    Ok(Some(replaced))
}

fn count_keys(value: &Value) -> usize {
    match value {
        Value::Object(members) => members.len() + members.values().map(count_keys).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_keys).sum(),
        _ => 0,
    }
}
