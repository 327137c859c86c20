//! Splits a statement into words, quoted names and the rest, as the server did.

use crate::Session;

const ANSI_QUOTES: u64 = 1 << 2;
const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token {
    /// A keyword, a number or a bare name.
    Word(String),
    QuotedName(String),
    String,
    Symbol(u8),
}

impl Token {
    pub(crate) fn is(&self, keyword: &str) -> bool {
        matches!(self, Token::Word(word) if word.eq_ignore_ascii_case(keyword))
    }
}

pub(crate) struct Lexer<'a> {
    rest: &'a [u8],
    session: &'a Session<'a>,
    in_version_comment: bool,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(sql: &'a [u8], session: &'a Session<'a>) -> Self {
        Self { rest: sql, session, in_version_comment: false }
    }

    /// Takes a whole character, since the second byte of one in GBK or SJIS can look like a quote or a backslash.
    fn character(&mut self) -> Option<&'a [u8]> {
        self.rest.split_off(..self.session.charset.char_len(self.rest))
    }

    fn skip_past(&mut self, end: &[u8]) {
        let found = self.rest.windows(end.len()).position(|window| window == end);
        self.rest = found.map_or(&[], |start| &self.rest[start + end.len()..]);
    }

    fn word(&mut self) -> String {
        let start = self.rest;
        while self.rest.first().is_some_and(|&byte| is_word_byte(byte)) {
            self.character();
        }
        self.text(&start[..start.len() - self.rest.len()])
    }

    /// What stands between `quote` and its partner.
    fn quoted(&mut self, quote: u8, backslash_escapes: bool) -> Vec<u8> {
        self.character();
        let mut content = Vec::new();
        while let Some(character) = self.character() {
            if character == [quote] && self.rest.first() != Some(&quote) {
                break;
            }
            let escapes = character == [quote] || (backslash_escapes && character == b"\\");
            content.extend(if escapes { self.rest.split_off(..1).unwrap_or_default() } else { character });
        }
        content
    }

    fn text(&self, bytes: &[u8]) -> String {
        let mut text = String::new();
        self.session.charset.decode(bytes, &mut text);
        text
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let mode = self.session.sql_mode;
        loop {
            match *self.rest {
                [] => return None,
                [..=b' ', ref rest @ ..] => self.rest = rest,
                [b'#', ..] | [b'-', b'-', ..=b' ', ..] => self.skip_past(b"\n"),
                // The server blanks the '!' of each version comment that it did not run.
                [b'/', b'*', b'!', ref rest @ ..] => {
                    let digits = rest.iter().take(6).take_while(|byte| byte.is_ascii_digit()).count();
                    self.rest = &rest[if digits < 5 { 0 } else { digits }..];
                    self.in_version_comment = true;
                }
                [b'*', b'/', ref rest @ ..] if self.in_version_comment => {
                    self.rest = rest;
                    self.in_version_comment = false;
                }
                [b'/', b'*', ref rest @ ..] => {
                    self.rest = rest;
                    self.skip_past(b"*/");
                }
                [quote @ (b'`' | b'"'), ..] if quote == b'`' || mode & ANSI_QUOTES != 0 => {
                    let name = self.quoted(quote, false);
                    return Some(Token::QuotedName(self.text(&name)));
                }
                [quote @ (b'\'' | b'"'), ..] => {
                    self.quoted(quote, mode & NO_BACKSLASH_ESCAPES == 0);
                    return Some(Token::String);
                }
                [byte, ..] if is_word_byte(byte) => return Some(Token::Word(self.word())),
                [symbol, ref rest @ ..] => {
                    self.rest = rest;
                    return Some(Token::Symbol(symbol));
                }
            }
        }
    }
}
