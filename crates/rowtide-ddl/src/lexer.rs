//! Splits a statement into words, quoted names and the rest, as the server did.

use crate::Session;
use crate::session::Mode;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token {
    /// A keyword or a bare name.
    Word(String),
    QuotedName(String),
    /// Without its sign.
    Number(String),
    /// In the session's character set, with its escapes resolved.
    String(Vec<u8>),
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
    /// How much was left at the end of the last name. A dot there joins two names, and begins no number.
    name_end: Option<usize>,
    /// How much was left after the last dot, which a name follows.
    dot_end: Option<usize>,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(sql: &'a [u8], session: &'a Session<'a>) -> Self {
        Self { rest: sql, session, in_version_comment: false, name_end: None, dot_end: None }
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
        self.name_end = Some(self.rest.len());
        self.session.text(&start[..start.len() - self.rest.len()])
    }

    /// Takes a number, unless its digits begin a name such as `1st` or stand in one such as `shop.1e3`.
    fn number(&mut self) -> Option<Token> {
        let rest = self.rest;
        if self.dot_end == Some(rest.len()) && rest[0] != b'.' {
            return None;
        }
        let past_digits = |start: usize| start + rest[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole = past_digits(0);
        let fraction = if rest.get(whole) == Some(&b'.') { past_digits(whole + 1) } else { whole };
        let end = match rest[fraction..] {
            [b'e' | b'E', b'0'..=b'9', ..] => past_digits(fraction + 1),
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => past_digits(fraction + 2),
            [byte, ..] if fraction == whole && is_word_byte(byte) => return None,
            _ => fraction,
        };
        self.rest = &rest[end..];
        Some(Token::Number(self.session.text(&rest[..end])))
    }

    /// The server blanks the '!' of each version comment that it did not run.
    fn enter_version_comment(&mut self, rest: &'a [u8]) {
        let digits = rest.iter().take(6).take_while(|byte| byte.is_ascii_digit()).count();
        self.rest = &rest[if digits < 5 { 0 } else { digits }..];
        self.in_version_comment = true;
    }

    /// What stands between `quote` and its partner.
    fn quoted(&mut self, quote: u8, backslash_escapes: bool) -> Vec<u8> {
        self.character();
        let mut content = Vec::new();
        while let Some(character) = self.character() {
            if character == [quote] && self.rest.first() != Some(&quote) {
                break;
            }
            if character == [quote] {
                content.extend(self.rest.split_off_first());
            } else if backslash_escapes && character == b"\\" {
                match self.rest.split_off_first() {
                    Some(b'0') => content.push(0),
                    Some(b'b') => content.push(8),
                    Some(b'n') => content.push(b'\n'),
                    Some(b'r') => content.push(b'\r'),
                    Some(b't') => content.push(b'\t'),
                    Some(b'Z') => content.push(26),
                    Some(&wildcard @ (b'%' | b'_')) => content.extend([b'\\', wildcard]),
                    other => content.extend(other),
                }
            } else {
                content.extend(character);
            }
        }
        content
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let session = self.session;
        loop {
            match *self.rest {
                [] => return None,
                [..=b' ', ref rest @ ..] => self.rest = rest,
                [b'#', ..] | [b'-', b'-', ..=b' ', ..] => self.skip_past(b"\n"),
                [b'/', b'*', b'!', ref rest @ ..] => self.enter_version_comment(rest),
                [b'/', b'*', b'M', b'!', ref rest @ ..] if session.server.is_mariadb => {
                    self.enter_version_comment(rest)
                }
                [b'*', b'/', ref rest @ ..] if self.in_version_comment => {
                    self.rest = rest;
                    self.in_version_comment = false;
                }
                [b'/', b'*', ref rest @ ..] => {
                    self.rest = rest;
                    self.skip_past(b"*/");
                }
                [quote @ (b'`' | b'"'), ..] if quote == b'`' || session.has(Mode::AnsiQuotes) => {
                    let name = self.quoted(quote, false);
                    self.name_end = Some(self.rest.len());
                    return Some(Token::QuotedName(session.text(&name)));
                }
                [quote @ (b'\'' | b'"'), ..] => {
                    return Some(Token::String(self.quoted(quote, !session.has(Mode::NoBackslashEscapes))));
                }
                [b'0'..=b'9', ..] => return self.number().or_else(|| Some(Token::Word(self.word()))),
                [b'.', b'0'..=b'9', ..] if self.name_end != Some(self.rest.len()) => return self.number(),
                [byte, ..] if is_word_byte(byte) => return Some(Token::Word(self.word())),
                [symbol, ref rest @ ..] => {
                    self.rest = rest;
                    self.dot_end = (symbol == b'.').then_some(rest.len());
                    return Some(Token::Symbol(symbol));
                }
            }
        }
    }
}
