//! Character sets and their collations, named as the catalog names them.

use rowtide_model::Charset;

use crate::{NotReplayable, Server};

#[derive(Clone, PartialEq)]
pub(crate) struct Collation {
    pub(crate) charset: Charset,
    pub(crate) name: String,
}

/// What a column or a table says of its text, in lower case.
#[derive(Default, PartialEq)]
pub(crate) struct CollationChoice {
    pub(crate) charset: Option<String>,
    pub(crate) collation: Option<String>,
    /// The BINARY attribute, which asks for the character set's `_bin` collation.
    pub(crate) is_binary: bool,
}

impl CollationChoice {
    /// The collation that is meant, where `inherited` is that of the table.
    pub(crate) fn resolve(&self, inherited: &str, server: Server) -> Result<Collation, NotReplayable> {
        self.find(inherited, server).ok_or(NotReplayable("a character set or a collation is not known for certain"))
    }

    fn find(&self, inherited: &str, server: Server) -> Option<Collation> {
        let (charset, mut suffix) = match (&self.collation, &self.charset) {
            (Some(_), _) if self.is_binary => return None,
            (Some(collation), _) => collation.split_once('_')?,
            (None, Some(charset)) => (charset.as_str(), ""),
            (None, None) => inherited.split_once('_')?,
        };
        let charset = Charset::from_name(charset)?;
        if self.is_binary {
            suffix = "bin";
        } else if suffix.is_empty() {
            suffix = default_suffix(charset, server)?;
        }
        let says_mb3 = server.is_mysql_since((8, 0, 30)) || server.is_mariadb_since((10, 6, 1));
        let prefix = if charset.name() == "utf8mb3" && !says_mb3 { "utf8" } else { charset.name() };
        Some(Collation { charset, name: format!("{prefix}_{suffix}") })
    }
}

fn default_suffix(charset: Charset, server: Server) -> Option<&'static str> {
    Some(match charset.name() {
        // There a session variable chooses, and its default differs between builds.
        "utf8mb4" | "utf8mb3" | "ucs2" | "utf16" | "utf32" if server.is_mariadb_since((11, 2, 0)) => return None,
        "utf8mb4" if server.is_mysql_since((8, 0, 0)) => "0900_ai_ci",
        "latin1" | "dec8" | "swe7" => "swedish_ci",
        "big5" | "gb2312" | "gbk" | "gb18030" => "chinese_ci",
        "sjis" | "ujis" | "cp932" | "eucjpms" => "japanese_ci",
        "euckr" => "korean_ci",
        "hp8" => "english_ci",
        "latin5" => "turkish_ci",
        "tis620" => "thai_ci",
        _ => "general_ci",
    })
}

/// The most bytes that one character takes.
pub(crate) fn widest_character(charset: Charset) -> u64 {
    match charset.name() {
        "utf8mb4" | "utf16" | "utf16le" | "utf32" | "gb18030" => 4,
        "utf8mb3" | "ujis" | "eucjpms" => 3,
        "ucs2" | "big5" | "cp932" | "euckr" | "gb2312" | "gbk" | "sjis" => 2,
        _ => 1,
    }
}

/// Whether `text`, which was written in `written_in`, is sure to read the same once it is stored in `charset`.
pub(crate) fn holds(charset: Charset, text: &str, written_in: Charset) -> bool {
    charset == written_in
        || text.chars().all(|character| match charset.name() {
            "utf8mb4" | "utf16" | "utf16le" | "utf32" => true,
            "utf8mb3" | "ucs2" => character <= '\u{FFFF}',
            "latin1" => matches!(character, '\0'..='\x7F' | '\u{A0}'..='\u{FF}'),
            "swe7" => matches!(character, '\0'..='?' | 'A'..='Z' | '_' | 'a'..='z'),
            "sjis" | "ujis" => character.is_ascii() && character != '\\',
            _ => character.is_ascii(),
        })
}
