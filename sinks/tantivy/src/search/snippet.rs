//! The part of a column's text that shows why a row was found.

use std::collections::VecDeque;
use std::ops::Range;

use serde::Serialize;
use tantivy::tokenizer::TokenStream;

use crate::layout::automatic::{Kind, json_words};
use crate::layout::words::Words;

/// How many bytes are shown before the first match, and from its start on.
const BEFORE: usize = 60;
const AFTER: usize = 140;

/// The text around the first match in a column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Snippet {
    /// The column's name.
    pub column: String,
    /// A part of its text, with `…` where it is cut. It is not escaped in any way.
    pub text: String,
    /// The bytes of `text` that match, in order and without overlap.
    pub highlights: Vec<Range<usize>>,
}

/// Words that a query looks for, one after another.
pub(super) struct Phrase {
    /// In lower case; `None` for any column.
    pub column: Option<String>,
    pub words: Vec<String>,
    /// Whether the last word need only be the start of one.
    pub is_prefix: bool,
}

impl Snippet {
    /// The text in pieces, each with whether it is highlighted.
    pub fn parts(&self) -> impl Iterator<Item = (&str, bool)> {
        let edges = || self.highlights.iter().flat_map(|range| [range.start, range.end]);
        let pieces = [0].into_iter().chain(edges()).zip(edges().chain([self.text.len()]));
        pieces.map(|(start, end)| &self.text[start..end]).zip([false, true].into_iter().cycle())
    }

    pub(super) fn find(column: &str, kind: Kind, text: &str, phrases: &[Phrase]) -> Option<Self> {
        let text = match kind {
            Kind::Text => text.into(),
            Kind::Json => json_words(text),
            _ => return None,
        };
        let name = column.to_lowercase();
        let applies = |phrase: &&Phrase| phrase.column.as_ref().is_none_or(|column| *column == name);
        let matches = first_matches(&text, &phrases.iter().filter(applies).collect::<Vec<_>>());
        let (first, last) = (matches.first()?.start, matches.last()?.end);
        let start = text.floor_char_boundary(first.saturating_sub(BEFORE));
        let end = text.ceil_char_boundary(first + AFTER).max(last);
        let mark = |is_cut| if is_cut { "…" } else { "" };
        let shifted = |offset| offset - start + mark(start > 0).len();
        Some(Self {
            column: column.to_owned(),
            text: [mark(start > 0), &text[start..end], mark(end < text.len())].concat(),
            highlights: matches.iter().map(|range| shifted(range.start)..shifted(range.end)).collect(),
        })
    }
}

/// The first match, and those that start within a snippet of it.
fn first_matches(text: &str, phrases: &[&Phrase]) -> Vec<Range<usize>> {
    let mut matches = Vec::<Range<usize>>::new();
    let Some(longest) = phrases.iter().map(|phrase| phrase.words.len()).max() else { return matches };
    let (mut words, mut recent) = (Words::new(text), VecDeque::new());
    while let Some(word) = words.next() {
        if matches.first().is_some_and(|first| word.offset_from > first.start + AFTER) {
            break;
        }
        recent.push_front((word.text.clone(), word.offset_from));
        recent.truncate(longest);
        for phrase in phrases {
            let Some(&(_, mut start)) = recent.get(phrase.words.len() - 1) else { continue };
            let mut backwards = phrase.words.iter().rev().zip(&recent).enumerate();
            if backwards.all(|(index, (wanted, (found, _)))| {
                found == wanted || index == 0 && phrase.is_prefix && found.starts_with(wanted)
            }) {
                while let Some(overlapped) = matches.pop_if(|last| last.end >= start) {
                    start = start.min(overlapped.start);
                }
                matches.push(start..word.offset_to);
            }
        }
    }
    matches
}
