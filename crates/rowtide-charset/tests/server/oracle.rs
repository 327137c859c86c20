//! Asks a server what it makes of bytes in a column.

use mysql::prelude::Queryable;
use mysql::{Conn, Opts};

/// The server's answer for a value that a column stored unchanged.
pub struct Conversion {
    pub stored: Vec<u8>,
    pub char_count: usize,
    /// With U+FFFD for each surrogate.
    pub text: String,
    /// `text`, converted back; empty where it holds a stand-in that CONVERT did not give.
    pub back: Vec<u8>,
}

impl Conversion {
    pub fn round_trips(&self) -> bool {
        self.back == self.stored
    }
}

type Answer = (Vec<u8>, usize, Vec<u8>, Vec<u8>, Vec<u8>);

pub struct Oracle {
    conn: Conn,
}

impl Oracle {
    pub fn connect() -> Oracle {
        let mut conn = Conn::new(Opts::from_url(&rowtide_testbed::shared_mysql_url()).unwrap()).unwrap();
        // Without strict mode, a malformed value is cut short instead of failing the statement.
        conn.query_drop("SET NAMES utf8mb4, sql_mode = '', sql_log_bin = 0").unwrap();
        conn.query_drop("CREATE DATABASE IF NOT EXISTS rowtide_charset").unwrap();
        conn.select_db("rowtide_charset").unwrap();
        Oracle { conn }
    }

    /// Each text character set, and the most bytes that one of its characters takes.
    pub fn charsets(&mut self) -> Vec<(String, usize)> {
        let sql = "SELECT character_set_name, maxlen FROM information_schema.character_sets
                   WHERE character_set_name <> 'binary' ORDER BY 1";
        self.conn.query(sql).unwrap()
    }

    /// The id of each collation, and its character set.
    pub fn collations(&mut self) -> Vec<(u16, String)> {
        let is_mariadb = rowtide_testbed::Release::under_test() == rowtide_testbed::Release::MariaDb;
        let view = if is_mariadb { "collation_character_set_applicability" } else { "collations" };
        self.conn.query(format!("SELECT id, character_set_name FROM information_schema.{view}")).unwrap()
    }

    /// Converts, in order, those of `values` that a column of this character set can store.
    pub fn convert(&mut self, charset: &str, values: &[Vec<u8>]) -> Vec<Conversion> {
        let create =
            format!("CREATE TEMPORARY TABLE probe (given BLOB, kept TEXT CHARACTER SET {charset}) ENGINE = MyISAM");
        self.conn.query_drop(create).unwrap();
        let mut rows = String::new();
        for (index, value) in values.iter().enumerate() {
            rows.extend([",(x'", &hex::encode(value), "',given)"]);
            // MySQL 5.7 takes packets of 4 MiB by default.
            if rows.len() > 1 << 20 || index + 1 == values.len() {
                self.conn.query_drop(format!("INSERT IGNORE INTO probe VALUES {}", &rows[1..])).unwrap();
                rows.clear();
            }
        }
        let select = format!(
            "SELECT given, CHAR_LENGTH(kept), kept, CAST(CONVERT(kept USING utf8mb4) AS BINARY),
                    CAST(CONVERT(CONVERT(kept USING utf8mb4) USING {charset}) AS BINARY)
             FROM probe WHERE CAST(kept AS BINARY) = given"
        );
        let conversions = self.conn.query_map(select, |answer| conversion(charset, answer)).unwrap();
        self.conn.query_drop("DROP TEMPORARY TABLE probe").unwrap();
        conversions
    }
}

fn conversion(charset: &str, (stored, char_count, mut text, converted, mut back): Answer) -> Conversion {
    // Newer servers' CONVERT stops at a surrogate in ucs2, and reads high bytes in ascii as UTF-8. A plain SELECT
    // gives the same on every version.
    let varies_by_version = match charset {
        "ucs2" => str::from_utf8(&text).is_err(),
        "ascii" => !stored.is_ascii(),
        _ => false,
    };
    assert!(text == converted || varies_by_version, "SELECT and CONVERT disagree on {charset} {stored:02X?}");
    if varies_by_version {
        back.clear();
    }

    while let Err(error) = str::from_utf8(&text) {
        let surrogate = &mut text[error.valid_up_to()..][..3];
        assert!(matches!(surrogate, [0xED, 0xA0..=0xBF, _]), "the server gave no text for {charset} {stored:02X?}");
        surrogate.copy_from_slice("\u{FFFD}".as_bytes());
        back.clear();
    }
    Conversion { stored, char_count, text: String::from_utf8(text).unwrap(), back }
}
