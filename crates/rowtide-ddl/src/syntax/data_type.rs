//! A column's type, under any of its names.

use super::Parser;
use super::column::set_once;
use crate::collation::CollationChoice;
use crate::cursor::Cursor;
use crate::session::Mode;
use crate::size::Size;

const MOST_LABELS: usize = 65_535;

/// Each phrase comes before the shorter ones that begin it.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("tinyint", &["INT1"]),
    ("smallint", &["INT2"]),
    ("mediumint", &["INT3", "MIDDLEINT"]),
    ("int", &["INT4", "INTEGER"]),
    ("bigint", &["INT8"]),
    ("bool", &["BOOLEAN"]),
    ("decimal", &["DEC", "NUMERIC", "FIXED"]),
    ("float", &["FLOAT4"]),
    ("double", &["FLOAT8", "DOUBLE PRECISION"]),
    ("varchar", &["CHAR VARYING", "CHARACTER VARYING", "VARCHARACTER"]),
    ("char", &["CHARACTER"]),
    (
        "nvarchar",
        &["NATIONAL VARCHAR", "NATIONAL CHAR VARYING", "NATIONAL CHARACTER VARYING", "NCHAR VARCHAR", "NCHAR VARYING"],
    ),
    ("nchar", &["NATIONAL CHAR", "NATIONAL CHARACTER"]),
    ("mediumblob", &["LONG VARBINARY"]),
    ("mediumtext", &["LONG VARCHAR", "LONG CHAR VARYING", "LONG"]),
    ("geometrycollection", &["GEOMCOLLECTION"]),
];

pub(crate) struct DataType {
    pub(crate) kind: TypeKind,
    pub(crate) collation: CollationChoice,
    pub(crate) unsigned: bool,
    pub(crate) zerofill: bool,
}

pub(crate) enum TypeKind {
    /// A type under its name in the catalog, with the numbers in its parentheses.
    Plain(String, Vec<u32>),
    Text(Size),
    /// TEXT(n), the smallest type for so many characters.
    TextFor(u32),
    Binary(Size),
    Enum(Vec<String>),
    Set(Vec<String>),
}

impl Parser<'_> {
    pub(super) fn data_type(&mut self) -> Option<DataType> {
        let cursor = &mut self.cursor;
        let synonym = SYNONYMS.iter().find(|(_, phrases)| cursor.accept_any(phrases));
        let name =
            synonym.map(|(name, _)| name.to_string()).or_else(|| Some(cursor.keyword()?.to_ascii_lowercase()))?;
        let mut collation = CollationChoice::default();
        let kind = match name.as_str() {
            "enum" => TypeKind::Enum(cursor.list(MOST_LABELS, label)?),
            "set" => TypeKind::Set(cursor.list(64, label)?),
            "json" if cursor.session.server.is_mariadb => {
                collation.collation = Some("utf8mb4_bin".into());
                TypeKind::Text(Size::of_large_type("longtext")?)
            }
            "nchar" | "nvarchar" => {
                collation.charset = Some("utf8mb3".into());
                sized_type(cursor, &name[1..])?
            }
            _ => sized_type(cursor, &name)?,
        };
        let (mut unsigned, mut zerofill) = (false, false);
        loop {
            if cursor.accept("ZEROFILL") {
                (unsigned, zerofill) = (true, true);
            } else if cursor.accept("UNSIGNED") {
                unsigned = true;
            } else if !cursor.accept("SIGNED") {
                return Some(DataType { kind, collation, unsigned, zerofill });
            }
        }
    }

    /// Whether there was one.
    pub(super) fn collation_attribute(&mut self, choice: &mut CollationChoice) -> Option<bool> {
        if self.cursor.accept("BINARY") {
            choice.is_binary = true;
        } else if self.cursor.accept("ASCII") {
            set_once(&mut choice.charset, "latin1".into())?;
        } else if self.cursor.accept("UNICODE") {
            set_once(&mut choice.charset, "ucs2".into())?;
        } else {
            return collation_setting(&mut self.cursor, choice);
        }
        Some(true)
    }
}

/// Reads CHARACTER SET or COLLATE, and tells whether there was one.
pub(super) fn collation_setting(cursor: &mut Cursor<'_>, choice: &mut CollationChoice) -> Option<bool> {
    let slot = if cursor.accept_any(&["CHARACTER SET", "CHAR SET", "CHARSET"]) {
        &mut choice.charset
    } else if cursor.accept("COLLATE") {
        &mut choice.collation
    } else {
        return Some(false);
    };
    cursor.accept("=");
    set_once(slot, cursor.setting()?).map(|()| true)
}

fn sized_type(cursor: &mut Cursor<'_>, name: &str) -> Option<TypeKind> {
    let numbers = if cursor.sees("(") { cursor.list(2, Cursor::number)? } else { Vec::new() };
    let length = numbers.first().map_or(1, |&length| length.into());
    let plain = |name: &str, numbers: &[u32]| TypeKind::Plain(name.into(), numbers.into());
    Some(match (name, &numbers[..]) {
        ("char", _) => TypeKind::Text(Size::Fixed(length)),
        ("varchar", [_]) => TypeKind::Text(Size::Varying(length)),
        ("binary", _) => TypeKind::Binary(Size::Fixed(length)),
        ("varbinary", [_]) => TypeKind::Binary(Size::Varying(length)),
        ("text", &[characters @ 1..=u32::MAX]) => TypeKind::TextFor(characters),
        ("blob", [1..=u32::MAX]) => TypeKind::Binary(Size::Large(length)),
        (_, []) if name.ends_with("text") => TypeKind::Text(Size::of_large_type(name)?),
        (_, []) if name.ends_with("blob") => TypeKind::Binary(Size::of_large_type(name)?),
        ("bool", []) => plain("tinyint", &[1]),
        ("real", _) => plain(if cursor.session.has(Mode::RealAsFloat) { "float" } else { "double" }, &numbers),
        ("float", &[bits]) => plain(if bits <= 24 { "float" } else { "double" }, &[]),
        _ => plain(name, &numbers),
    })
}

fn label(cursor: &mut Cursor<'_>) -> Option<String> {
    let bytes = cursor.string().filter(|bytes| cursor.session.charset.round_trips(bytes))?;
    Some(cursor.session.text(&bytes).trim_end_matches(' ').to_owned())
}
