//! Parses a query with tantivy's grammar, within limits that keep its recursion shallow.

use tantivy::query_grammar::{UserInputAst, parse_query};

use crate::SearchError;

const MAX_BYTES: usize = 16 << 10;
/// Counted in all and not by depth, so that quotes cannot hide any.
const MAX_GROUPS: usize = 50;

pub fn parse(query: &str) -> Result<UserInputAst, SearchError> {
    let problem = if query.trim().is_empty() {
        "it is empty; give a word, or * for every row".into()
    } else if query.len() > MAX_BYTES {
        format!("it is too long; use at most {MAX_BYTES} bytes")
    } else if query.matches('(').count() + query.matches("NOT").count() > MAX_GROUPS {
        format!("it is nested too deeply; use at most {MAX_GROUPS} opening parentheses and NOTs")
    } else if let Ok(tree) = parse_query(&escape_apostrophes(query)) {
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
