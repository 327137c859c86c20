//! Splits text into words without case or accents.
//!
//! In scripts that use no spaces, each character is a word, and a query's word is a phrase of them. That finds any
//! word, one of a single character too, with no dictionary.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A longer word goes on in the next token, so it is found as a phrase.
const MAX_WORD_BYTES: usize = 128;

#[derive(Clone)]
pub struct Splitter {
    /// Whether a text starts with a column's label, which each of its words then gets.
    pub labelled: bool,
}

impl Tokenizer for Splitter {
    type TokenStream<'a> = Words<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Words<'a> {
        let label = if self.labelled { text.find('\0').map_or(0, |end| end + 1) } else { 0 };
        Words::after_label(text, label)
    }
}

pub struct Words<'a> {
    text: &'a str,
    label: usize,
    token: Token,
    after_unspaced: bool,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::after_label(text, 0)
    }

    fn after_label(text: &'a str, label: usize) -> Self {
        let mut token = Token { offset_to: label, text: String::with_capacity(label + 64), ..Token::default() };
        token.text.push_str(&text[..label]);
        Self { text, label, token, after_unspaced: false }
    }
}

impl TokenStream for Words<'_> {
    fn advance(&mut self) -> bool {
        let starts_word = |c: char| c.is_alphanumeric() || is_emoji(c);
        let rest = &self.text[self.token.offset_to..];
        let Some(start) = rest.find(starts_word) else { return false };
        let (skipped, mut rest) = rest.split_at(start);
        let unspaced = rest.starts_with(is_unspaced);
        // Punctuation ends a word, which must not be found across it.
        let gap = unspaced && self.after_unspaced && !skipped.trim().is_empty();
        self.after_unspaced = unspaced;

        let token = &mut self.token;
        token.position = token.position.wrapping_add(1 + usize::from(gap));
        token.offset_from = token.offset_to + start;
        token.text.truncate(self.label);
        while let Some(c) = rest.chars().next() {
            if c.is_ascii_alphanumeric() {
                token.text.push(c.to_ascii_lowercase());
                rest = &rest[1..];
            } else if unspaced || !c.is_ascii() && (c.is_alphanumeric() || is_mark(c)) && !is_unspaced(c) {
                let marks = rest[c.len_utf8()..].chars().take(30).take_while(|&c| is_mark(c));
                let (letter, after) = rest.split_at(c.len_utf8() + marks.map(char::len_utf8).sum::<usize>());
                fold(letter, &mut token.text);
                rest = after;
            } else {
                break;
            }
            if unspaced || token.text.len() - self.label >= MAX_WORD_BYTES {
                break;
            }
        }
        token.offset_to = self.text.len() - rest.len();
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

/// Appends a letter with its marks, in lower case and without accents.
fn fold(letter: &str, word: &mut String) {
    for c in letter.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_accent(c)).nfc() {
        // Unicode does not take these apart.
        match c {
            'ß' => word.push_str("ss"),
            'æ' => word.push_str("ae"),
            'œ' => word.push_str("oe"),
            'þ' => word.push_str("th"),
            'đ' | 'ð' => word.push('d'),
            'ħ' => word.push('h'),
            'ı' => word.push('i'),
            'ł' => word.push('l'),
            'ø' => word.push('o'),
            'ŧ' => word.push('t'),
            'ς' => word.push('σ'),
            _ => word.push(c),
        }
    }
}

/// Marks that writers may leave out: European accents, Hebrew and Arabic vowels, and variation selectors.
fn is_accent(c: char) -> bool {
    matches!(c as u32, 0x300..=0x36F | 0x591..=0x5C7 | 0x64B..=0x65F | 0x670 | 0xFE00..=0xFE0F | 0xE0100..=0xE01EF)
}

/// What belongs to the letter before it, Hangul's vowels and finals and half-width voicing marks included.
fn is_mark(c: char) -> bool {
    is_combining_mark(c) || matches!(c as u32, 0x1160..=0x11FF | 0xFF9E | 0xFF9F)
}

fn is_emoji(c: char) -> bool {
    matches!(c as u32, 0x2600..=0x27BF | 0x1F300..=0x1FAFF)
}

/// Thai, Lao, Myanmar, Khmer, Hangul, kana and Han.
fn is_unspaced(c: char) -> bool {
    is_emoji(c)
        || matches!(c as u32, 0xE00..=0xEFF | 0x1000..=0x109F | 0x1100..=0x11FF | 0x1780..=0x17FF | 0x2E80..=0x9FFF
            | 0xAC00..=0xD7FF | 0xF900..=0xFAFF | 0xFF66..=0xFFDC | 0x20000..=0x3FFFF)
}
