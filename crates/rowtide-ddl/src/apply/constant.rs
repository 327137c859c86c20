//! The value that a literal has once a column stores it. Whatever the server would round or cut gives `None`.

use rowtide_model::{Charset, Column, ColumnType, Date, DateTime, Time, Value};

use super::temporal;
use crate::collation::holds;
use crate::size::Size;
use crate::syntax::Literal;

/// A [`Value`] that owns its bytes.
pub(super) enum Constant {
    Plain(Value<'static>),
    Decimal(String),
    Text(String),
    Bytes(Vec<u8>),
}

impl Constant {
    pub(super) const NULL: Self = Self::Plain(Value::Null);

    pub(super) fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Decimal(digits) => Value::Decimal(digits),
            Self::Text(text) => Value::Text(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }

    /// What a NOT NULL column without a default gets.
    pub(super) fn implicit(column: &Column) -> Option<Self> {
        Some(Self::Plain(match &column.ty {
            ColumnType::Year => Value::Int(0),
            ColumnType::Date => Value::Date(Date::default()),
            ColumnType::DateTime { .. } => Value::DateTime(DateTime::default()),
            ColumnType::Timestamp { .. } => Value::Timestamp(DateTime::default()),
            ColumnType::Time { .. } => Value::Time(Time::default()),
            ColumnType::Text { .. } | ColumnType::Set { .. } => Value::Text(""),
            ColumnType::Json => Value::Json("null"),
            ColumnType::Enum { labels } => return labels.first()?.clone().map(Self::Text),
            ColumnType::Binary { .. } => return Self::of(&Literal::Bytes(Vec::new()), column),
            _ => return Self::of(&Literal::Number("0".into()), column),
        }))
    }

    pub(super) fn of(literal: &Literal, column: &Column) -> Option<Self> {
        let string = || if let Literal::String(..) = literal { text(literal) } else { None };
        let fits = |length: usize| Size::of(column).is_some_and(|size| length as u64 <= size.characters());
        Some(Self::Plain(match (&column.ty, literal) {
            (_, Literal::Null) => Value::Null,
            (&ColumnType::Integer { bytes, unsigned }, Literal::Bits(_)) => {
                integer(&bit(literal)?.to_string(), bytes, unsigned)?
            }
            (&ColumnType::Integer { bytes, unsigned }, _) => integer(&text(literal)?, bytes, unsigned)?,
            (&ColumnType::Decimal { precision, scale }, _) => {
                return decimal(&text(literal)?, precision, scale)
                    .filter(|digits| has_sign_for(digits, column))
                    .map(Self::Decimal);
            }
            (ColumnType::Float, _) => {
                Value::Float(Some(real(&text(literal)?, column)? as f32).filter(|it| it.is_finite())?)
            }
            (ColumnType::Double, _) => Value::Double(real(&text(literal)?, column)?),
            (&ColumnType::Bit { bits }, _) => {
                Value::Bit(bit(literal).filter(|it| it.leading_zeros() + u32::from(bits) >= 64)?)
            }
            (ColumnType::Year, _) => {
                let year = text(literal).filter(|year| year.len() == 4)?.parse().ok();
                Value::Int(year.filter(|year| (1901..=2155).contains(year))?)
            }
            (
                ColumnType::Date | ColumnType::DateTime { .. } | ColumnType::Timestamp { .. } | ColumnType::Time { .. },
                _,
            ) => temporal::parse(&string()?, &column.ty)?,
            (ColumnType::Text { charset, .. }, _) => {
                let written_in = if let Literal::String(_, charset) = literal { *charset } else { Charset::UTF8MB4 };
                let text = canonical_text(literal).filter(|text| holds(*charset, text, written_in))?;
                let kept = match Size::of(column)? {
                    Size::Fixed(_) => text.trim_end_matches(' '),
                    Size::Large(_) if !fits(text.len() * 4) => return None,
                    _ => &text,
                };
                return fits(kept.chars().count()).then(|| Self::Text(kept.to_owned()));
            }
            (ColumnType::Binary { fixed_length }, Literal::Bytes(bytes) | Literal::String(bytes, _))
                if fits(bytes.len()) =>
            {
                let mut bytes = bytes.clone();
                bytes.resize(fixed_length.map_or(bytes.len(), usize::from), 0);
                return Some(Self::Bytes(bytes));
            }
            (ColumnType::Enum { labels }, _) => {
                return Some(string()).filter(|label| labels.contains(label))?.map(Self::Text);
            }
            (ColumnType::Set { labels }, _) => return members(&string()?, labels).map(Self::Text),
            (ColumnType::Json, _) => {
                let text = string()?;
                Value::Json(["{}", "[]", "null"].into_iter().find(|document| *document == text)?)
            }
            _ => return None,
        }))
    }
}

fn text(literal: &Literal) -> Option<String> {
    match literal {
        Literal::Number(digits) => Some(digits.clone()),
        Literal::String(bytes, charset) if charset.round_trips(bytes) => {
            let mut text = String::new();
            charset.decode(bytes, &mut text);
            Some(text)
        }
        _ => None,
    }
}

/// The server prints a number anew when it makes text of it.
fn canonical_text(literal: &Literal) -> Option<String> {
    match literal {
        Literal::Number(digits) => digits.parse::<i64>().ok().map(|number| number.to_string()),
        _ => text(literal),
    }
}

fn integer(text: &str, bytes: u8, unsigned: bool) -> Option<Value<'static>> {
    let number: i128 = decimal(text, 20, 0)?.parse().ok()?;
    let count = 1_i128 << (8 * bytes.min(8));
    let range = if unsigned { 0..count } else { -count / 2..count / 2 };
    range.contains(&number).then_some(if unsigned && bytes == 8 {
        Value::UInt(number as u64)
    } else {
        Value::Int(number as i64)
    })
}

fn decimal(text: &str, precision: u8, scale: u8) -> Option<String> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let is_number =
        whole.len() + fraction.len() > 0 && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let (whole, fraction, scale) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'), usize::from(scale));
    let is_negative = text.starts_with('-');
    let is_negative_zero = is_negative && whole.is_empty() && fraction.is_empty();
    (is_number && !is_negative_zero && fraction.len() <= scale && whole.len() + scale <= precision.into()).then(|| {
        format!(
            "{}{whole:0>1}{}{fraction:0<scale$}",
            if is_negative { "-" } else { "" },
            if scale > 0 { "." } else { "" }
        )
    })
}

fn has_sign_for(digits: &str, column: &Column) -> bool {
    !(digits.starts_with('-') && column.definition.contains("unsigned"))
}

fn real(text: &str, column: &Column) -> Option<f64> {
    let number = text.parse().ok().filter(|number: &f64| number.is_normal() || number.to_bits() == 0)?;
    // FLOAT(m,d) rounds in binary, which leaves alone only a fraction that is exact there.
    let mut digits = column.definition.split(['(', ',', ')']).skip(1).map(str::parse);
    if let (Some(Ok(precision)), Some(Ok(scale))) = (digits.next(), digits.next()) {
        decimal(text, precision, scale).filter(|_| (number * 16.0).fract() == 0.0 && scale <= 15)?;
    }
    (text.len() <= 30 && has_sign_for(text, column)).then_some(number)
}

fn bit(literal: &Literal) -> Option<u64> {
    match literal {
        Literal::Number(digits) => digits.parse().ok(),
        Literal::Bytes(bytes) | Literal::Bits(bytes) if bytes.len() <= 8 => {
            Some(bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        }
        _ => None,
    }
}

/// The chosen labels of a SET, in the column's order.
fn members(text: &str, labels: &[Option<String>]) -> Option<String> {
    let mut is_chosen = vec![false; labels.len()];
    for member in text.split(',').filter(|_| !text.is_empty()) {
        is_chosen[labels.iter().position(|label| label.as_deref() == Some(member))?] = true;
    }
    let chosen = labels.iter().zip(is_chosen).filter_map(|(label, is_chosen)| label.as_deref().filter(|_| is_chosen));
    Some(chosen.collect::<Vec<_>>().join(","))
}
