//! Makes up a schema that fits a table map, so that a fuzzer's rows get decoded.

use fastrand::Rng;
use rowtide_model::{Charset, Column, ColumnType as T, Table, TableName};

const CHARSETS: [&str; 16] = [
    "utf8mb3", "ucs2", "utf16", "utf16le", "utf32", "big5", "cp932", "eucjpms", "euckr", "gb18030", "gb2312", "gbk",
    "sjis", "latin1", "swe7", "ascii",
];

/// The parts of a table map's body.
pub(crate) struct Layout<'a> {
    pub(crate) types: &'a [u8],
    metadata: &'a [u8],
    /// The body without the optional fields at its end.
    pub(crate) required: &'a [u8],
}

impl<'a> Layout<'a> {
    /// `None` for a map that is cut off, or that has 251 columns or more.
    pub(crate) fn of(map: &'a [u8]) -> Option<Self> {
        let mut rest = map.get(2..)?;
        let mut field = |padding: usize| {
            let length = usize::from(*rest.split_off_first().filter(|&&length| length < 251)?);
            rest.split_off(..length + padding)
        };
        let (_database, _table, types, metadata) = (field(1)?, field(1)?, field(0)?, field(0)?);
        let optional = rest.get(types.len().div_ceil(8)..)?;
        Some(Self { types, metadata, required: &map[..map.len() - optional.len()] })
    }

    /// `choice` decides what the map leaves open. With 0 there is no key, and all is signed and in utf8mb4.
    pub(crate) fn table(&self, choice: u16) -> Table {
        let (mut choices, mut metadata) =
            (Choices((choice != 0).then(|| Rng::with_seed(choice.into()))), self.metadata);
        // A type that no schema has, and all after it, are hidden columns.
        let mut types: Vec<_> = self.types.iter().map_while(|&code| choices.column_type(code, &mut metadata)).collect();
        let period = [T::Timestamp { precision: 6 }, T::Timestamp { precision: 6 }];
        let has_period = types.len() > 2 && types.ends_with(&period) && choices.one_in(2);
        let hides_period = has_period && choices.one_in(2);
        types.truncate(types.len() - if hides_period { 2 } else { 0 });

        let key = (0..types.len()).filter(|_| choices.one_in(6)).collect();
        let columns = types.into_iter().enumerate().map(|(index, ty)| Column::new(format!("c{index}"), ty));
        let mut table = Table::new(TableName::new("d", "t"), columns.collect(), key);
        (table.hidden.period, table.hidden.unexplained) = (hides_period, !choices.one_in(8));
        table.columns.last_mut().into_iter().for_each(|last| last.is_row_end = has_period && !hides_period);
        table
    }
}

struct Choices(Option<Rng>);

impl Choices {
    fn one_in(&mut self, count: u8) -> bool {
        self.0.as_mut().is_some_and(|rng| rng.u8(..count) == 0)
    }

    fn column_type(&mut self, code: u8, metadata: &mut &[u8]) -> Option<T> {
        let size = match code {
            15 | 16 | 141 | 246 | 254 => 2,
            4 | 5 | 17..=19 | 140 | 242 | 245 | 252 | 255 => 1,
            _ => 0,
        };
        let mut integer = |bytes| T::Integer { bytes, unsigned: self.one_in(3) };
        Some(match (code, metadata.split_off(..size)?) {
            (1, _) => integer(1),
            (2, _) => integer(2),
            (9, _) => integer(3),
            (3, _) => integer(4),
            (8, _) => integer(8),
            (4, _) => T::Float,
            (5, _) => T::Double,
            (246, &[precision, scale]) => T::Decimal { precision, scale },
            (16, &[bits, bytes]) => T::Bit { bits: bytes.checked_mul(8)?.checked_add(bits)? },
            (13, _) => T::Year,
            (10, _) => T::Date,
            (7 | 17, digits) => T::Timestamp { precision: digits.first().map_or(0, |&digits| digits) },
            (12 | 18, digits) => T::DateTime { precision: digits.first().map_or(0, |&digits| digits) },
            (11 | 19, digits) => T::Time { precision: digits.first().map_or(0, |&digits| digits) },
            (254, [247, _]) => T::Enum { labels: self.labels() },
            (254, [248, _]) => T::Set { labels: self.labels() },
            (254, [254, 4]) if self.one_in(2) => T::Inet4,
            (254, [254, 16]) if self.one_in(2) => T::Inet6,
            (254, [254, 16]) if self.one_in(2) => T::Uuid,
            (254, &[_, length]) if self.one_in(3) => T::Binary { fixed_length: Some(length) },
            (15 | 140 | 141 | 252, _) if self.one_in(3) => T::Binary { fixed_length: None },
            (15 | 140 | 141 | 252 | 254, _) => {
                let name = CHARSETS.into_iter().find(|_| self.one_in(20)).unwrap_or("utf8mb4");
                T::Text { charset: Charset::from_name(name)?, collation: String::new() }
            }
            (245, _) => T::Json,
            (255, _) => T::Geometry { point: self.one_in(2) },
            (242, _) => T::Vector,
            _ => return None,
        })
    }

    fn labels(&mut self) -> Vec<Option<String>> {
        let label = |letter: char| match () {
            () if self.one_in(16) => None,
            () if self.one_in(16) => Some(String::new()),
            () if self.one_in(16) => Some("\"".into()),
            () => Some(letter.into()),
        };
        ('a'..='j').map(label).collect()
    }
}
