//! The options of a table, and those of the statement itself.

use super::Parser;
use super::data_type::collation_setting;
use crate::collation::CollationChoice;
use crate::lexer::Token;

/// Options with one value, which change neither rows nor columns.
const NEUTRAL_OPTIONS: &[&str] = &[
    "AUTOEXTEND_SIZE",
    "AUTO_INCREMENT",
    "AVG_ROW_LENGTH",
    "CHECKSUM",
    "COMMENT",
    "COMPRESSION",
    "DELAY_KEY_WRITE",
    "ENCRYPTED",
    "ENCRYPTION",
    "ENCRYPTION_KEY_ID",
    "KEY_BLOCK_SIZE",
    "LOCK",
    "MAX_ROWS",
    "MIN_ROWS",
    "PACK_KEYS",
    "PAGE_COMPRESSED",
    "PAGE_COMPRESSION_LEVEL",
    "ROW_FORMAT",
    "STATS_AUTO_RECALC",
    "STATS_PERSISTENT",
    "STATS_SAMPLE_PAGES",
    "TABLESPACE",
];

const NEUTRAL_CLAUSES: &[&str] = &["FORCE", "DISABLE KEYS", "ENABLE KEYS", "WITH VALIDATION", "WITHOUT VALIDATION"];

impl Parser<'_> {
    pub(super) fn option(&mut self) -> Option<()> {
        let cursor = &mut self.cursor;
        if cursor.accept_any(NEUTRAL_OPTIONS) {
            cursor.accept("=");
            cursor.next().filter(|value| !matches!(value, Token::Symbol(_)))?;
        } else if cursor.accept_any(&["ALGORITHM =", "ALGORITHM"]) {
            self.alteration.may_copy_rows |= cursor.setting()? == "copy";
        } else if cursor.accept("ENGINE") {
            self.engine()?;
        } else if cursor.accept("CONVERT TO") {
            let mut choice = CollationChoice::default();
            collation_setting(cursor, &mut choice)?.then_some(())?;
            collation_setting(cursor, &mut choice)?;
            self.alteration.conversion.replace(choice).is_none().then_some(())?;
        } else if cursor.accept_any(&["DISCARD", "IMPORT"]) {
            return self.refuse("its tablespace was discarded or imported");
        } else if !cursor.accept_any(NEUTRAL_CLAUSES) {
            cursor.accept("DEFAULT");
            collation_setting(cursor, &mut self.alteration.collation)?.then_some(())?;
        }
        Some(())
    }

    /// Reads what follows ENGINE.
    pub(super) fn engine(&mut self) -> Option<()> {
        self.cursor.accept("=");
        if self.cursor.setting()? == "innodb" { Some(()) } else { self.refuse("it got another storage engine") }
    }
}
