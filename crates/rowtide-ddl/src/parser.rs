//! Recognizes a statement by its first words, and finds the names in it.

use std::iter::Peekable;

use rowtide_model::TableName;

use crate::lexer::{Lexer, Token};
use crate::{Session, Statement};

/// What CREATE, ALTER, DROP and RENAME can act on without touching a table.
const OTHER_OBJECTS: &[&str] = &[
    "ALGORITHM",
    "AGGREGATE",
    "DEFINER",
    "EVENT",
    "FUNCTION",
    "INSTANCE",
    "JSON",
    "LIBRARY",
    "LOGFILE",
    "OR",
    "PROCEDURE",
    "RESOURCE",
    "ROLE",
    "SERVER",
    "SQL",
    "TABLESPACE",
    "TEMPORARY",
    "TRIGGER",
    "UNDO",
    "USER",
    "VIEW",
];

pub(crate) fn parse(sql: &[u8], session: &Session<'_>) -> Option<Statement> {
    let mut parser = Parser { tokens: Lexer::new(sql, session).peekable(), database: session.database };
    let verb = parser.name()?.to_ascii_uppercase();
    Some(match verb.as_str() {
        "BEGIN" => Statement::Begin,
        "COMMIT" => Statement::Commit,
        "ROLLBACK" if parser.accept(&["TO"]) => Statement::RollbackTo(parser.name()?),
        "ROLLBACK" => Statement::Rollback,
        "SAVEPOINT" => Statement::Savepoint(parser.name()?),
        "XA" => xa(str::from_utf8(sql).ok()?)?,
        "CREATE" | "ALTER" | "DROP" | "RENAME" => parser.definition(&verb)?,
        "TRUNCATE" | "REPAIR" => {
            parser.accept(&["TABLE", "TABLES"]);
            Statement::ChangesTables(parser.tables()?)
        }
        "ANALYZE" | "OPTIMIZE" | "FLUSH" | "GRANT" | "REVOKE" | "SET" | "INSTALL" | "UNINSTALL" => Statement::Harmless,
        _ => return None,
    })
}

/// The server writes these itself, with the id in one canonical form.
fn xa(sql: &str) -> Option<Statement> {
    let (verb, id) = sql.strip_prefix("XA ")?.split_once(' ')?;
    match verb {
        "START" => Some(Statement::XaStart(id.into())),
        "END" => Some(Statement::Harmless),
        "COMMIT" => Some(Statement::XaCommit(id.into())),
        "ROLLBACK" => Some(Statement::XaRollback(id.into())),
        _ => None,
    }
}

struct Parser<'a> {
    tokens: Peekable<Lexer<'a>>,
    database: &'a str,
}

impl Parser<'_> {
    fn definition(&mut self, verb: &str) -> Option<Statement> {
        self.accept(&["UNIQUE", "FULLTEXT", "SPATIAL", "IGNORE"]);
        let object = self.name()?.to_ascii_uppercase();
        if self.accept(&["IF"]) {
            self.accept(&["NOT"]);
            self.accept(&["EXISTS"]);
        }
        let tables = match (verb, object.as_str()) {
            ("CREATE", "TABLE") => vec![self.table()?],
            ("ALTER", "TABLE") => self.altered_tables()?,
            ("DROP" | "RENAME", "TABLE" | "TABLES") => self.tables()?,
            (_, "INDEX") => {
                self.tokens.find(|token| token.is("ON"))?;
                vec![self.table()?]
            }
            ("DROP", "DATABASE" | "SCHEMA") => return Some(Statement::DropsDatabase(self.name()?)),
            (_, "DATABASE" | "SCHEMA" | "REFERENCE") => return Some(Statement::Harmless),
            (_, other) => return OTHER_OBJECTS.contains(&other).then_some(Statement::Harmless),
        };
        Some(Statement::ChangesTables(tables))
    }

    /// The table, the name that it is given, and the table that it exchanges a partition with.
    fn altered_tables(&mut self) -> Option<Vec<TableName>> {
        let mut tables = vec![self.table()?];
        while let Some(token) = self.tokens.next() {
            if token == Token::Symbol(b'.') {
                // After a dot even a reserved word is a name.
                self.tokens.next_if(|token| matches!(token, Token::Word(_)));
            } else if token.is("RENAME") && !self.accept(&["COLUMN", "INDEX", "KEY"]) {
                let _ = self.accept(&["TO", "AS"]) || self.accept_symbol(b'=');
                tables.push(self.table()?);
            } else if token.is("WITH") && self.accept(&["TABLE"]) {
                tables.push(self.table()?);
            }
        }
        Some(tables)
    }

    /// Names with a comma or TO between them.
    fn tables(&mut self) -> Option<Vec<TableName>> {
        let mut tables = vec![self.table()?];
        while self.accept_symbol(b',') || self.accept(&["TO"]) {
            tables.push(self.table()?);
        }
        Some(tables)
    }

    fn table(&mut self) -> Option<TableName> {
        let first = self.name()?;
        Some(if self.accept_symbol(b'.') {
            TableName::new(first, self.name()?)
        } else {
            TableName::new(self.database, first)
        })
    }

    fn name(&mut self) -> Option<String> {
        match self.tokens.next()? {
            Token::Word(name) | Token::QuotedName(name) => Some(name),
            _ => None,
        }
    }

    fn accept(&mut self, keywords: &[&str]) -> bool {
        self.tokens.next_if(|token| keywords.iter().any(|keyword| token.is(keyword))).is_some()
    }

    fn accept_symbol(&mut self, symbol: u8) -> bool {
        self.tokens.next_if_eq(&Token::Symbol(symbol)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use rowtide_model::Charset;

    use super::*;

    fn parse_as(sql: &[u8], charset: &str, sql_mode: u64) -> Statement {
        Statement::parse(
            sql,
            &Session {
                database: "d",
                charset: Charset::from_name(charset).unwrap(),
                sql_mode,
                server: crate::Server { is_mariadb: false, version: (8, 4, 0), folds_names: false },
                explicit_defaults_for_timestamp: None,
            },
        )
    }

    fn changes(names: &[&str]) -> Statement {
        let name = |name: &&str| name.split_once('/').map(|(database, table)| TableName::new(database, table)).unwrap();
        Statement::ChangesTables(names.iter().map(name).collect())
    }

    #[test]
    fn classifies_statements() {
        for (sql, expected) in [
            ("create table if not exists t (a int)", changes(&["d/t"])),
            ("CREATE TABLE x.`a``b.c` LIKE u", changes(&["x/a`b.c"])),
            ("/* m */ -- x\n# y\nALTER TABLE t COMMENT 'it''s \\' RENAME z', RENAME TO o.u", changes(&["d/t", "o/u"])),
            ("ALTER TABLE t RENAME COLUMN a TO b, RENAME KEY k TO l", changes(&["d/t"])),
            ("ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES o.rename (a)", changes(&["d/t"])),
            ("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE side", changes(&["d/t", "d/side"])),
            ("/*!40000 ALTER TABLE t */ /*!80000 RENAME u*/ /* 99999 RENAME v */", changes(&["d/t", "d/u"])),
            ("DROP TABLE IF EXISTS `a`,o.`b` /* generated by server */", changes(&["d/a", "o/b"])),
            ("RENAME TABLE a TO b, 1c TO a", changes(&["d/a", "d/b", "d/1c", "d/a"])),
            ("CREATE UNIQUE INDEX `on` USING BTREE ON t (a)", changes(&["d/t"])),
            ("DROP INDEX k ON o.t", changes(&["o/t"])),
            ("truncate t", changes(&["d/t"])),
            ("DROP SCHEMA IF EXISTS `o`", Statement::DropsDatabase("o".into())),
            ("ROLLBACK TO `a b`", Statement::RollbackTo("a b".into())),
            ("XA COMMIT X'61',X'',1", Statement::XaCommit("X'61',X'',1".into())),
            ("DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `t`", Statement::Harmless),
            ("CREATE DEFINER=`a`@`%` TRIGGER g AFTER INSERT ON t FOR EACH ROW DELETE FROM u", Statement::Harmless),
            ("CREATE SPATIAL REFERENCE SYSTEM 4120 NAME 'x'", Statement::Harmless),
            ("UPDATE t SET a=1", Statement::Unknown),
            ("SELECT `d`.`f`()", Statement::Unknown),
            ("DROP GADGET g", Statement::Unknown),
            ("ALTER TABLE", Statement::Unknown),
        ] {
            assert_eq!(parse_as(sql.as_bytes(), "utf8mb4", 0), expected, "{sql}");
        }
    }

    #[test]
    fn follows_the_sessions_mode_and_character_set() {
        assert_eq!(parse_as(br#"DROP TABLE "a""b""#, "utf8mb4", 1 << 2), changes(&["d/a\"b"]));
        assert_eq!(parse_as(br"ALTER TABLE t COMMENT 'c:\', RENAME u", "utf8mb4", 1 << 20), changes(&["d/t", "d/u"]));
        // The second bytes of these two characters are a backtick and a backslash.
        let gbk = b"ALTER TABLE `\xB3\x60` COMMENT '\xB3\x5C', RENAME u";
        assert_eq!(parse_as(gbk, "gbk", 0), changes(&["d/砢", "d/u"]));
    }
}
