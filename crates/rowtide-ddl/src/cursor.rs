//! Walks through the tokens of a statement, with a few of them in sight.

use std::collections::VecDeque;

use rowtide_model::TableName;

use crate::Session;
use crate::lexer::{Lexer, Token};

/// In bytes, and more than the server allows. It bounds the cost of comparing two names.
const LONGEST_NAME: usize = 1024;

pub(crate) struct Cursor<'a> {
    pub(crate) session: &'a Session<'a>,
    lexer: Lexer<'a>,
    ahead: VecDeque<Token>,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(sql: &'a [u8], session: &'a Session<'a>) -> Self {
        Self { session, lexer: Lexer::new(sql, session), ahead: VecDeque::new() }
    }

    pub(crate) fn peek(&mut self, distance: usize) -> Option<&Token> {
        while self.ahead.len() <= distance {
            self.ahead.push_back(self.lexer.next()?);
        }
        self.ahead.get(distance)
    }

    /// Whether `phrase` comes next: keywords and symbols, with a space between each two.
    pub(crate) fn sees(&mut self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(distance, part)| match self.peek(distance) {
            Some(&Token::Symbol(symbol)) => part.as_bytes() == [symbol],
            token => token.is_some_and(|token| token.is(part)),
        })
    }

    pub(crate) fn accept(&mut self, phrase: &str) -> bool {
        let is_next = self.sees(phrase);
        if is_next {
            self.ahead.drain(..phrase.split(' ').count());
        }
        is_next
    }

    pub(crate) fn accept_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.accept(phrase))
    }

    pub(crate) fn expect(&mut self, phrase: &str) -> Option<()> {
        self.accept(phrase).then_some(())
    }

    /// Takes the next token if `read` makes something of it.
    pub(crate) fn take_if<T>(&mut self, read: impl FnOnce(&Token) -> Option<T>) -> Option<T> {
        read(self.peek(0)?).inspect(|_| _ = self.next())
    }

    /// A bare word, in upper case.
    pub(crate) fn keyword(&mut self) -> Option<String> {
        self.take_if(|token| if let Token::Word(word) = token { Some(word.to_ascii_uppercase()) } else { None })
    }

    pub(crate) fn name(&mut self) -> Option<String> {
        self.take_if(|token| match token {
            Token::Word(name) | Token::QuotedName(name) if name.len() <= LONGEST_NAME => Some(name.clone()),
            _ => None,
        })
    }

    pub(crate) fn number(&mut self) -> Option<u32> {
        self.take_if(|token| if let Token::Number(digits) = token { digits.parse().ok() } else { None })
    }

    pub(crate) fn string(&mut self) -> Option<Vec<u8>> {
        self.take_if(|token| if let Token::String(bytes) = token { Some(bytes.clone()) } else { None })
    }

    /// A name that may also be written as a string, such as an engine's or a collation's, in lower case.
    pub(crate) fn setting(&mut self) -> Option<String> {
        self.name().or_else(|| String::from_utf8(self.string()?).ok()).map(|name| name.to_ascii_lowercase())
    }

    /// One to `most` items in parentheses, with commas between them.
    pub(crate) fn list<T>(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.expect("(")?;
        let mut items = vec![item(self)?];
        while items.len() < most && self.accept(",") {
            items.push(item(self)?);
        }
        self.expect(")").map(|()| items)
    }

    pub(crate) fn table(&mut self) -> Option<TableName> {
        self.table_in(self.session.database)
    }

    /// A table that is in `database` unless it names its own.
    pub(crate) fn table_in(&mut self, database: &str) -> Option<TableName> {
        let first = self.name()?;
        Some(if self.accept(".") { TableName::new(first, self.name()?) } else { TableName::new(database, first) })
    }

    /// Passes one token, or all from a parenthesis to its partner.
    pub(crate) fn skip_item(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            match self.next()? {
                Token::Symbol(b'(') => depth += 1,
                Token::Symbol(b')') => depth = depth.checked_sub(1)?,
                _ => {}
            }
            if depth == 0 {
                return Some(());
            }
        }
    }

    pub(crate) fn skip_parentheses(&mut self) -> Option<()> {
        self.sees("(").then(|| self.skip_item())?
    }

    /// Passes MariaDB's limit on the wait for a lock.
    pub(crate) fn skip_wait(&mut self) {
        if !self.accept("NOWAIT") && self.accept("WAIT") {
            self.accept("+");
            self.next();
        }
    }
}

impl Iterator for Cursor<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        self.ahead.pop_front().or_else(|| self.lexer.next())
    }
}
