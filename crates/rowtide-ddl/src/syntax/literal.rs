//! What can follow DEFAULT.

use rowtide_model::Charset;

use super::Parser;
use crate::cursor::Cursor;
use crate::lexer::Token;

pub(crate) enum DefaultClause {
    Constant(Literal),
    /// A literal in parentheses, which is the only way to give a TEXT, a BLOB or a JSON column a default.
    Enclosed(Literal),
    /// With the digits of a second.
    CurrentTimestamp(u32),
    Computed,
}

pub(crate) enum Literal {
    Null,
    /// With its minus sign, if it has one.
    Number(String),
    String(Vec<u8>, Charset),
    /// Written in hexadecimal or after `_binary`. Servers differ on whether that is a number.
    Bytes(Vec<u8>),
    Bits(Vec<u8>),
}

impl Parser<'_> {
    pub(super) fn default_clause(&mut self) -> Option<DefaultClause> {
        if let Some(precision) = self.current_timestamp() {
            return Some(DefaultClause::CurrentTimestamp(precision));
        }
        let cursor = &mut self.cursor;
        if !cursor.accept("(") {
            // MariaDB needs no parentheses around a call.
            if matches!(cursor.peek(0), Some(Token::Word(_))) && cursor.peek(1) == Some(&Token::Symbol(b'(')) {
                cursor.next();
                return cursor.skip_parentheses().map(|()| DefaultClause::Computed);
            }
            return literal(cursor).map(DefaultClause::Constant);
        }
        if let Some(literal) = literal(cursor)
            && cursor.accept(")")
        {
            return Some(DefaultClause::Enclosed(literal));
        }
        while !cursor.accept(")") {
            cursor.skip_item()?;
        }
        Some(DefaultClause::Computed)
    }

    pub(super) fn current_timestamp(&mut self) -> Option<u32> {
        self.cursor.accept_any(&["CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP"]).then_some(())?;
        if self.cursor.accept("( )") || !self.cursor.sees("(") {
            return Some(0);
        }
        self.cursor.list(1, Cursor::number)?.pop()
    }
}

/// Takes no parenthesis, even if it fails.
fn literal(cursor: &mut Cursor<'_>) -> Option<Literal> {
    let sign = if !cursor.accept("+") && cursor.accept("-") { "-" } else { "" };
    let number = |token: &Token| if let Token::Number(digits) = token { Some(format!("{sign}{digits}")) } else { None };
    if let Some(number) = cursor.take_if(number) {
        return Some(Literal::Number(number));
    }
    sign.is_empty().then_some(())?;
    if let Some(bytes) = cursor.string() {
        return Some(Literal::String(bytes, cursor.session.charset));
    }
    let word = cursor.keyword()?;
    Some(match word.as_bytes() {
        b"NULL" => Literal::Null,
        b"TRUE" => Literal::Number("1".into()),
        b"FALSE" => Literal::Number("0".into()),
        b"X" => Literal::Bytes(pack(&cursor.string()?, 4)?),
        b"B" => Literal::Bits(pack(&cursor.string()?, 1)?),
        [b'0', b'X', digits @ ..] => Literal::Bytes(pack(digits, 4)?),
        [b'0', b'B', digits @ ..] => Literal::Bits(pack(digits, 1)?),
        b"_BINARY" => Literal::Bytes(cursor.string()?),
        b"N" => Literal::String(cursor.string()?, Charset::from_name("utf8mb3")?),
        _ => {
            let charset = Charset::from_name(word.strip_prefix('_')?)?;
            Literal::String(cursor.string()?, charset)
        }
    })
}

/// The bytes that digits of so many bits stand for. The first byte may have fewer digits than the others.
fn pack(digits: &[u8], bits: u32) -> Option<Vec<u8>> {
    let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, 1 << bits).ok();
    digits.rchunks(8 / bits as usize).rev().map(byte).collect()
}
