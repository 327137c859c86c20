//! The order of a table's keys: as SQL for reading it in ranges, and for placing a key before or after the cursor.

use std::cmp::Ordering;
use std::collections::HashSet;

use rowtide_model::{Column, ColumnType, Time};

use super::key::{Key, KeyPart, float_of_rank};
use crate::Error;
use crate::server::{Server, sql};
use crate::state::Schema;

/// Well under the smallest `max_allowed_packet` that a server comes with.
const LONGEST_QUESTION: usize = 256 << 10;

/// The index by which a table is read in ranges.
#[derive(Debug)]
pub(crate) struct Paging {
    index: String,
    /// Each key column, and whether it descends.
    columns: Vec<(Column, bool)>,
}

#[derive(Clone, Copy)]
enum Side {
    After,
    UpTo,
}

impl Paging {
    /// `None` if the table has to be read whole, as no index gives its rows in the order of a key.
    pub(super) fn of(schema: &Schema) -> Option<Self> {
        let table = &schema.table;
        let index = table.indexes.iter().find(|index| {
            (index.unique && index.visible && index.method == "BTREE")
                && index.parts.iter().map(|part| part.column).eq(table.key.iter().copied().map(Some))
                && index.parts.iter().all(|part| part.prefix.is_none())
        })?;
        let column =
            |(&column, part): (&usize, &rowtide_model::IndexPart)| (table.columns[column].clone(), part.descending);
        let columns: Vec<_> = table.key.iter().zip(&index.parts).map(column).collect();
        let has_order = |(column, _): &(Column, bool)| match &column.ty {
            ColumnType::Set { .. } | ColumnType::Geometry { .. } => false,
            // The ordinal must follow from the label, and the empty label is that of ordinal 0.
            ColumnType::Enum { labels } => {
                let mut seen = HashSet::from([""]);
                labels.iter().flatten().all(|label| seen.insert(label))
            }
            _ => true,
        };
        (schema.has_views && columns.iter().all(has_order)).then(|| Self { index: index.name.clone(), columns })
    }

    /// What follows the table's name in a SELECT of the rows after `after` and up to `upto`, in key order.
    pub(super) fn range(&self, after: Option<&Key>, upto: Option<&Key>) -> String {
        let bound = |side, key: Option<&Key>| match key {
            Some(key) => {
                self.condition(side, |index, operator| compare_column(&self.columns[index].0, operator, &key.0[index]))
            }
            None => "TRUE".into(),
        };
        let condition = match (after.and_then(|key| self.integer(key)), upto.and_then(|key| self.integer(key))) {
            // The server tests each row against this, and takes less time for one comparison than for two.
            (Some(after), Some(upto)) => {
                format!("{} BETWEEN {} AND {upto}", sql::identifier(&self.columns[0].0.name), after + 1)
            }
            _ => format!("({}) AND ({})", bound(Side::After, after), bound(Side::UpTo, upto)),
        };
        let order = self.columns.iter().map(|(column, descends)| {
            format!("{}{}", sql::identifier(&column.name), if *descends { " DESC" } else { "" })
        });
        format!(
            "FORCE INDEX ({}) WHERE {condition} ORDER BY {}",
            sql::identifier(&self.index),
            order.collect::<Vec<_>>().join(", ")
        )
    }

    /// The greatest key, if keys are single integers that ascend.
    fn greatest_integer(&self) -> Option<i128> {
        let [(Column { ty: ColumnType::Integer { bytes, unsigned }, .. }, false)] = self.columns[..] else {
            return None;
        };
        Some((1 << (8 * bytes - u8::from(!unsigned))) - 1)
    }

    fn integer(&self, key: &Key) -> Option<i128> {
        if let [KeyPart::Number(number)] = key.0[..] { self.greatest_integer().map(|_| number) } else { None }
    }

    /// How many keys there can be after `after` and up to `upto`, if they are integers.
    pub(super) fn distance(&self, after: &Key, upto: &Key) -> Option<usize> {
        (self.integer(upto)? - self.integer(after)?).try_into().ok()
    }

    /// The key at that distance, if there can be one.
    pub(super) fn skip(&self, after: &Key, distance: usize) -> Option<Key> {
        let number = self.integer(after)? + distance as i128;
        (number <= self.greatest_integer()?).then(|| Key(vec![KeyPart::Number(number)]))
    }

    /// For each key, whether it comes no later than `bound`. Only the server can order collated text.
    pub(super) async fn are_up_to(&self, server: &Server, keys: &[&Key], bound: &Key) -> Result<Vec<bool>, Error> {
        let is_local = |ty: &ColumnType| {
            !matches!(ty, ColumnType::Text { .. } | ColumnType::Decimal { .. }) && address_type(ty).is_none()
        };
        if keys.is_empty() || self.columns.iter().all(|(column, _)| is_local(&column.ty)) {
            return Ok(keys.iter().map(|key| self.compare_locally(key, bound).is_le()).collect());
        }
        let mut session = server.session().await?;
        let (mut answers, mut question) = (Vec::with_capacity(keys.len()), String::new());
        for (number, key) in keys.iter().enumerate() {
            question += ", ";
            question += &self.condition(Side::UpTo, |index, operator| {
                let ty = &self.columns[index].0.ty;
                let operand = |part: &KeyPart| match part {
                    KeyPart::Number(number) => number.to_string(),
                    _ => literal(ty, part),
                };
                format!("{} {operator} {}", operand(&key.0[index]), operand(&bound.0[index]))
            });
            if question.len() > LONGEST_QUESTION || number + 1 == keys.len() {
                let rows = session.query(&format!("SELECT CONCAT(''{})", std::mem::take(&mut question))).await?;
                answers.extend(rows.iter().flat_map(|row| row.text(0).bytes()).map(|digit| digit == b'1'));
            }
        }
        server.give_back(session);
        if answers.len() != keys.len() {
            return Err(Error::Source { code: None, message: "the source could not compare two keys".into() });
        }
        Ok(answers)
    }

    fn compare_locally(&self, left: &Key, right: &Key) -> Ordering {
        let parts = left.0.iter().zip(&right.0).zip(&self.columns);
        let mut orders =
            parts.map(|((left, right), (_, descends))| if *descends { right.cmp(left) } else { left.cmp(right) });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Spells out `(a, b) > (x, y)` as `a > x OR a = x AND b > y`, the form that MySQL reads as a range.
    fn condition(&self, side: Side, compare: impl Fn(usize, &str) -> String) -> String {
        let alternatives = self.columns.iter().enumerate().map(|(index, (_, descends))| {
            let is_last = index + 1 == self.columns.len();
            let operator = match (side, descends, is_last) {
                (Side::After, false, _) | (Side::UpTo, true, false) => ">",
                (Side::After, true, _) | (Side::UpTo, false, false) => "<",
                (Side::UpTo, false, true) => "<=",
                (Side::UpTo, true, true) => ">=",
            };
            let terms = (0..index).map(|earlier| compare(earlier, "=")).chain([compare(index, operator)]);
            terms.collect::<Vec<_>>().join(" AND ")
        });
        alternatives.collect::<Vec<_>>().join(" OR ")
    }
}

fn compare_column(column: &Column, operator: &str, part: &KeyPart) -> String {
    let name = sql::identifier(&column.name);
    let (ColumnType::Enum { labels }, KeyPart::Number(bound)) = (&column.ty, part) else {
        return format!("{name} {operator} {}", literal(&column.ty, part));
    };
    // An index serves an ENUM only for equality.
    let chosen = (0..=labels.len() as i128).filter(|ordinal| match ordinal.cmp(bound) {
        Ordering::Less => operator.contains('<'),
        Ordering::Equal => operator.contains('='),
        Ordering::Greater => operator.contains('>'),
    });
    match chosen.map(|ordinal| ordinal.to_string()).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "FALSE".into(),
        ordinals => format!("{name} IN ({ordinals})"),
    }
}

fn literal(ty: &ColumnType, part: &KeyPart) -> String {
    match (part, ty) {
        (KeyPart::Number(rank), ColumnType::Float | ColumnType::Double) => format!("{:e}", float_of_rank(*rank)),
        (KeyPart::Number(micros), ColumnType::Time { .. }) => format!("'{}'", Time { micros: *micros as i64 }),
        (KeyPart::Number(number), _) => number.to_string(),
        (KeyPart::Bytes(bytes), _) => format!("_binary X'{}'", hex::encode(bytes)),
        (KeyPart::Text(text), ColumnType::Text { charset, collation }) => {
            format!("CONVERT(_utf8mb4 X'{}' USING {charset}) COLLATE {}", hex::encode(text), sql::identifier(collation))
        }
        (KeyPart::Text(digits), ColumnType::Decimal { precision, scale }) => {
            format!("CAST({} AS DECIMAL({precision}, {scale}))", sql::string(digits))
        }
        (KeyPart::Text(text), _) => match address_type(ty) {
            Some(name) => format!("CAST({} AS {name})", sql::string(text)),
            None => sql::string(text),
        },
    }
}

/// The name of one of MariaDB's types that are printed as text, but do not order as it.
fn address_type(ty: &ColumnType) -> Option<&'static str> {
    match ty {
        ColumnType::Uuid => Some("UUID"),
        ColumnType::Inet4 => Some("INET4"),
        ColumnType::Inet6 => Some("INET6"),
        _ => None,
    }
}
