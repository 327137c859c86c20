//! A type as it is written, to the type that the catalog shows.

use std::collections::HashSet;

use rowtide_model::{Column, ColumnType};

use crate::collation::{holds, widest_character};
use crate::size::Size;
use crate::syntax::{ColumnDefinition, DataType, TypeKind};
use crate::{NotReplayable, Server, Session, require};

const UNKNOWN_TYPE: NotReplayable = NotReplayable("the type of a column is not understood");

/// Each integer type with its bytes, and its display width when it is signed and when it is not.
const INTEGERS: [(&str, u8, [u32; 2]); 5] = [
    ("tinyint", 1, [4, 3]),
    ("smallint", 2, [6, 5]),
    ("mediumint", 3, [9, 8]),
    ("int", 4, [11, 10]),
    ("bigint", 8, [20, 20]),
];

const SHAPES: &[&str] = &[
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
];

/// The column with its name and its type, in a table whose default collation is `inherited`.
pub(super) fn column(
    definition: &ColumnDefinition,
    inherited: &str,
    session: &Session<'_>,
) -> Result<Column, NotReplayable> {
    let written = &definition.ty;
    let collation = || written.collation.resolve(inherited, session.server);
    let sized = |size: Size, ty: ColumnType| Some((size.definition(&ty)?, ty));
    let text = |size| collation().map(|it| sized(size, ColumnType::Text { charset: it.charset, collation: it.name }));
    let (spelling, ty) = match &written.kind {
        TypeKind::Plain(name, numbers) => plain(name, numbers, written, session.server),
        TypeKind::Text(size) => text(*size)?,
        TypeKind::TextFor(length) => text(Size::Large(u64::from(*length) * widest_character(collation()?.charset)))?,
        TypeKind::Binary(size) => {
            let fixed_length = if let Size::Fixed(length) = *size { u8::try_from(length).ok() } else { None };
            sized(*size, ColumnType::Binary { fixed_length })
        }
        TypeKind::Enum(labels) | TypeKind::Set(labels) => {
            let (charset, is_set) = (collation()?.charset, matches!(written.kind, TypeKind::Set(_)));
            // 5.7 can garble the labels of the table's other columns when it stores these.
            let is_wide = ["ucs2", "utf16", "utf16le", "utf32"].contains(&charset.name());
            require(!is_wide || session.server.version >= (8, 0, 0), "a column has labels in a wide character set")?;
            // The catalog prints what it cannot show as a question mark.
            let is_certain = |label: &String| {
                label.chars().all(|character| character != '?' && character <= '\u{FFFF}')
                    && holds(charset, label, session.charset)
                    && !(is_set && label.is_empty())
            };
            // Only strict mode fails labels that are equal in their collation.
            let are_distinct = session.is_strict() || are_plainly_distinct(labels.iter());
            require(labels.iter().all(is_certain) && are_distinct, "the labels of a column are not known for certain")?;
            Some(labelled(labels, is_set))
        }
    }
    .ok_or(UNKNOWN_TYPE)?;
    let mut column = Column::new(&definition.name, ty);
    column.definition = spelling;
    Ok(column)
}

/// Whether no two labels are equal in any collation.
fn are_plainly_distinct<'a>(mut labels: impl Iterator<Item = &'a String>) -> bool {
    let mut seen = HashSet::new();
    labels.all(|label| label.bytes().all(|byte| matches!(byte, b' '..=b'~')) && seen.insert(label.to_ascii_lowercase()))
}

fn labelled(labels: &[String], is_set: bool) -> (String, ColumnType) {
    let list = labels.iter().map(|label| quote(label)).collect::<Vec<_>>().join(",");
    let labels = labels.iter().cloned().map(Some).collect();
    match is_set {
        true => (format!("set({list})"), ColumnType::Set { labels }),
        false => (format!("enum({list})"), ColumnType::Enum { labels }),
    }
}

/// Text as the catalog quotes it.
pub(super) fn quote(text: &str) -> String {
    let escaped =
        text.replace('\\', r"\\").replace('\'', "''").replace('\0', r"\0").replace('\n', r"\n").replace('\r', r"\r");
    format!("'{escaped}'")
}

fn plain(name: &str, numbers: &[u32], written: &DataType, server: Server) -> Option<(String, ColumnType)> {
    let DataType { unsigned, zerofill, .. } = *written;
    let shows_widths = !server.is_mysql_since((8, 0, 19));
    let small =
        |index: usize, default: u8| numbers.get(index).map_or(Some(default), |&number| u8::try_from(number).ok());
    let flags = [if unsigned { " unsigned" } else { "" }, if zerofill { " zerofill" } else { "" }].concat();
    let with_precision = |precision| if precision == 0 { name.to_owned() } else { format!("{name}({precision})") };

    if let Some(&(_, bytes, widths)) = INTEGERS.iter().find(|integer| integer.0 == name) {
        let width = numbers.first().copied().filter(|&width| width > 0).unwrap_or(widths[usize::from(unsigned)]);
        let is_boolean = bytes == 1 && width == 1 && !unsigned;
        let width = if shows_widths || zerofill || is_boolean { format!("({width})") } else { String::new() };
        return Some((format!("{name}{width}{flags}"), ColumnType::Integer { bytes, unsigned }));
    }
    Some(match (name, numbers) {
        ("decimal", _) => {
            let (precision, scale) = (small(0, 10).filter(|&precision| precision > 0)?, small(1, 0)?);
            (format!("decimal({precision},{scale}){flags}"), ColumnType::Decimal { precision, scale })
        }
        ("float" | "double", [] | [1..=255, _]) => {
            let digits = if let [all, fraction] = numbers { format!("({all},{fraction})") } else { String::new() };
            (format!("{name}{digits}{flags}"), if name == "float" { ColumnType::Float } else { ColumnType::Double })
        }
        ("bit", [] | [1..=64]) => (with_precision(small(0, 1)?), ColumnType::Bit { bits: small(0, 1)? }),
        ("year", [] | [4]) => (with_precision(if shows_widths { 4 } else { 0 }), ColumnType::Year),
        ("date", []) => (name.into(), ColumnType::Date),
        ("datetime", [] | [..=6]) => (with_precision(small(0, 0)?), ColumnType::DateTime { precision: small(0, 0)? }),
        ("timestamp", [] | [..=6]) => (with_precision(small(0, 0)?), ColumnType::Timestamp { precision: small(0, 0)? }),
        ("time", [] | [..=6]) => (with_precision(small(0, 0)?), ColumnType::Time { precision: small(0, 0)? }),
        ("json", []) => (name.into(), ColumnType::Json),
        ("vector", [] | [_]) if !server.is_mariadb => {
            (format!("vector({})", numbers.first().unwrap_or(&2048)), ColumnType::Vector)
        }
        (_, []) if SHAPES.contains(&name) => {
            let is_shortened = name == "geometrycollection" && server.is_mysql_since((8, 0, 0));
            (if is_shortened { "geomcollection" } else { name }.into(), ColumnType::Geometry { point: name == "point" })
        }
        _ => return None,
    })
}
