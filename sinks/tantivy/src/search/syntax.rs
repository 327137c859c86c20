//! Parses a query with tantivy's grammar, within limits that keep its recursion shallow.

use tantivy::query_grammar::{UserInputAst, parse_query};

use crate::SearchError;

const MAX_BYTES: usize = 16 << 10;
/// Counted in all and not by depth, so that quotes cannot hide any.
const MAX_GROUPS: usize = 50;

pub fn parse(query: &str) -> Result<UserInputAst, SearchError> {
    let escaped = escape_apostrophes(query);
    let problem = if query.trim().is_empty() {
        "it is empty; give a word, or * for every row".into()
    } else if query.len() > MAX_BYTES {
        format!("it is too long; use at most {MAX_BYTES} bytes")
    } else if query.matches('(').count() + query.matches("NOT").count() > MAX_GROUPS {
        format!("it is nested too deeply; use at most {MAX_GROUPS} opening parentheses and NOTs")
    } else if let Ok(tree) = parse_query(&escaped).or_else(|_| parse_query(&escape_times(&escaped))) {
        return Ok(tree);
    } else {
        format!(
            "cannot read {query:?}; close each quote and bracket, give each column, AND and OR something to find, and \
             put text with any of ( ) [ ] {{ }} : ^ ' in double quotes"
        )
    };
    Err(SearchError::Query(problem))
}

/// The grammar would take the apostrophe of O'Brien for the start of a phrase.
fn escape_apostrophes(query: &str) -> String {
    let mut escaped = String::with_capacity(query.len());
    for (at, c) in query.char_indices() {
        if c == '\'' && escaped.ends_with(char::is_alphanumeric) && query[at + 1..].starts_with(char::is_alphanumeric) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The grammar would take the colons of `at:08:30` for more column names.
fn escape_times(query: &str) -> String {
    let escape = |word: &str| match word.split_once(':') {
        Some((column, value)) if value.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
            let (sign, value) = value.split_at(usize::from(value.starts_with('-')));
            format!("{column}:{}{}", sign.replace('-', "\\-"), value.replace(':', "\\:"))
        }
        _ => word.to_owned(),
    };
    query.split(' ').map(escape).collect::<Vec<_>>().join(" ")
}

/// Fails for a bare word with a wildcard or a fuzziness that would only be taken for punctuation.
pub fn check_word(word: &str) -> Result<(), SearchError> {
    let is_fuzzy = word.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('~');
    if word.contains(char::is_alphanumeric) && (is_fuzzy || word.trim_end_matches(['*', '?']).contains(['*', '?'])) {
        let problem =
            format!("in {word:?}, only a * at the end stands for other letters; put other text in double quotes");
        return Err(SearchError::Query(problem));
    }
    Ok(())
}
