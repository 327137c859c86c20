//! Numbers for people to read.

/// `1234567` as `1,234,567`.
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A Markdown table and an empty line, or nothing if there are no rows. Columns after the first `left` hold figures.
pub fn table<const N: usize>(header: [&str; N], left: usize, rows: impl IntoIterator<Item = [String; N]>) -> String {
    let body: String = rows.into_iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    if body.is_empty() {
        return body;
    }
    format!("| {} |\n|{}{}\n{body}\n", header.join(" | "), "---|".repeat(left), "--:|".repeat(N - left))
}
