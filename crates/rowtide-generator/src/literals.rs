//! Random values of each type.

use fastrand::Rng;

use crate::charsets::Charset;
use crate::kind::{Kind, Size, label};
use crate::pick;

impl Kind {
    pub(crate) fn value(self, rng: &mut Rng) -> String {
        match self {
            Self::Integer { rank, unsigned } => {
                let count = 1_i128 << [8, 16, 24, 32, 64][rank];
                let lowest = if unsigned { 0 } else { -count / 2 };
                let offsets = [0, count - 1, rng.i128(0..count)];
                let number = lowest + pick(rng, &offsets);
                if rng.bool() { number.to_string() } else { format!("'{number}'") }
            }
            Self::Decimal { whole, scale } => {
                let (whole, scale) = (rng.usize(..whole), rng.usize(..=scale));
                format!("{}{}{}.{}0", pick(rng, &["", "-"]), rng.u8(1..10), digits(rng, whole), digits(rng, scale))
            }
            Self::Float | Self::Double => format!("{}.{}e{}", rng.i8(..), digits(rng, 9), rng.i8(-20..20)),
            Self::Bit(bits) => format!("b'{:b}'", rng.u64(..) >> (64 - bits)),
            Self::Year => rng.u16(1901..=2155).to_string(),
            Self::Date => format!("'{}'", date(rng, 1000..9999)),
            Self::DateTime(precision) => format!("'{} {}'", date(rng, 1000..9999), clock(rng, 24, precision)),
            Self::Timestamp(precision) => format!("'{} {}'", date(rng, 1971..2037), clock(rng, 24, precision)),
            Self::Time(precision) => format!("'{}{}'", pick(rng, &["", "-"]), clock(rng, 838, precision)),
            Self::Text(_, charset) => {
                let letter = charset.letter.to_string();
                let text: String =
                    (0..rng.u8(..7)).map(|_| pick(rng, &["a", "B", " ", "''", "\\n", &letter, &letter])).collect();
                format!("'{text}'")
            }
            Self::Binary(_) => {
                let hex: String = (0..rng.u8(..7)).map(|_| pick(rng, &["00", "20", "61", "FF"])).collect();
                format!("x'{hex}'")
            }
            Self::Enum(count) => format!("'{}'", label(rng.usize(..count))),
            Self::Set(count) => {
                format!("'{}'", (0..count).rev().filter(|_| rng.bool()).map(label).collect::<Vec<_>>().join(","))
            }
            Self::Json => pick(rng, &["'{}'", "'[1, 2.5, null]'", r#"'{"a": {"潮": true}}'"#]).into(),
            Self::Geometry(name) => {
                let point = format!("POINT({}, {})", rng.i8(..), rng.i8(..));
                if matches!(name, "POINT" | "GEOMETRY") { point } else { format!("{name}({point}, POINT(0.5, 1))") }
            }
        }
    }

    /// A default that every server takes, and that is the same in each time zone.
    pub(crate) fn default(self, rng: &mut Rng) -> Option<String> {
        match self {
            Self::Text(Size::Large(_), _)
            | Self::Binary(Size::Large(_))
            | Self::Json
            | Self::Geometry(_)
            | Self::Timestamp(_) => None,
            // Whether another character set has a letter is not known to one who only reads the statement.
            Self::Text(size, charset) if charset.name != "utf8mb4" => {
                Some(Self::Text(size, Charset { letter: 'z', ..charset }).value(rng))
            }
            _ => Some(self.value(rng)),
        }
    }

    /// Whether it can be added as NOT NULL without a default, in strict mode.
    pub(crate) fn has_implicit_default(self) -> bool {
        !matches!(self, Self::Date | Self::DateTime(_) | Self::Timestamp(_) | Self::Json | Self::Geometry(_))
    }
}

fn digits(rng: &mut Rng, count: usize) -> String {
    (0..count).map(|_| rng.digit(10)).collect()
}

fn date(rng: &mut Rng, years: std::ops::Range<u16>) -> String {
    format!("{}-{:02}-{:02}", rng.u16(years), rng.u8(1..=12), rng.u8(1..=28))
}

fn clock(rng: &mut Rng, hours: u16, precision: usize) -> String {
    let time = format!("{:02}:{:02}:{:02}.{}", rng.u16(..hours), rng.u8(..60), rng.u8(..60), digits(rng, precision));
    time.trim_end_matches('.').into()
}
