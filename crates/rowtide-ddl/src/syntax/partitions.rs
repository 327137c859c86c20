//! The clauses about partitions, which matter only if they can lose rows.

use super::Parser;
use crate::cursor::Cursor;
use crate::lexer::Token;

const KEEPING_VERBS: &[&str] = &["ADD", "COALESCE", "REORGANIZE", "REBUILD", "OPTIMIZE", "ANALYZE"];

const METHODS: &[&str] = &["RANGE COLUMNS", "RANGE", "LIST COLUMNS", "LIST", "HASH", "KEY"];

impl Parser<'_> {
    pub(super) fn sees_partition_clause(&mut self) -> bool {
        let cursor = &mut self.cursor;
        cursor.sees("PARTITION BY")
            || cursor.sees("REMOVE PARTITIONING")
            || cursor.peek(1).is_some_and(|token| token.is("PARTITION"))
                && !cursor.peek(2).is_some_and(|token| token.is("BY"))
    }

    pub(super) fn partition_clause(&mut self) -> Option<()> {
        self.alteration.may_copy_rows = true;
        if self.cursor.accept("REMOVE PARTITIONING") {
            return Some(());
        }
        if self.cursor.accept("PARTITION BY") {
            // The statement fails if a row fits no partition.
            scheme(&mut self.cursor, "PARTITIONS")?;
            if self.cursor.accept("SUBPARTITION BY") {
                scheme(&mut self.cursor, "SUBPARTITIONS")?;
            }
            return self.partition_definitions().map(drop);
        }
        let verb = self.cursor.keyword()?;
        if !KEEPING_VERBS.contains(&verb.as_str()) {
            return self.refuse("the rows of a partition were removed or replaced");
        }
        self.cursor.expect("PARTITION")?;
        self.cursor.accept("IF NOT EXISTS");
        self.cursor.accept_any(&["NO_WRITE_TO_BINLOG", "LOCAL"]);
        self.cursor.accept("PARTITIONS");
        if self.cursor.number().is_none() {
            while self.cursor.name().is_some() && self.cursor.accept(",") {}
        }
        self.cursor.accept("INTO");
        let has_ranges = self.partition_definitions()?;
        // Ranges must cover what they did, but the rows of a value that leaves a list are deleted without a word.
        if verb == "REORGANIZE" && !has_ranges {
            return self.refuse("partitions were reorganized, which can remove rows");
        }
        Some(())
    }

    /// Passes the list of partitions if there is one, and tells whether they are ranges.
    fn partition_definitions(&mut self) -> Option<bool> {
        let (mut depth, mut has_ranges) = (usize::from(self.cursor.accept("(")), false);
        while depth > 0 {
            if self.cursor.accept("VALUES LESS THAN") {
                has_ranges = true;
            } else if self.cursor.accept("ENGINE") {
                self.engine()?;
            } else {
                match self.cursor.next()? {
                    Token::Symbol(b'(') => depth += 1,
                    Token::Symbol(b')') => depth -= 1,
                    _ => {}
                }
            }
        }
        Some(has_ranges)
    }
}

fn scheme(cursor: &mut Cursor<'_>, count: &str) -> Option<()> {
    cursor.accept("LINEAR");
    cursor.accept_any(METHODS).then_some(())?;
    if cursor.accept("ALGORITHM =") {
        cursor.number()?;
    }
    cursor.skip_parentheses()?;
    if cursor.accept(count) {
        cursor.number()?;
    }
    Some(())
}
