//! Random changes to a table's schema.

use crate::charsets::Charset;
use crate::kind::{Kind, Size};
use crate::table::Column;
use crate::{Flavor, RandomTable, pick};

const MOST_COLUMNS: usize = 12;
const MOST_INDEXES: usize = 6;

/// A statement that alters a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ddl {
    /// The statement.
    pub sql: String,
    /// Whether a sink can follow it without getting the rows again.
    pub is_replayable: bool,
}

impl RandomTable {
    /// A random statement that alters the table. About nine in ten are replayable.
    pub fn alter(&mut self) -> Ddl {
        let (clauses, is_replayable) = match self.rng.u8(..20) {
            0 | 1 => (self.rewriting_clause(), false),
            2..6 => (self.index_clause(), true),
            6 => (self.option(), true),
            _ => (self.column_clauses(), true),
        };
        let algorithm = pick(&mut self.rng, &["", "", ", ALGORITHM=COPY", ", FORCE"]);
        Ddl { sql: format!("ALTER TABLE {} {clauses}{algorithm}", self.name), is_replayable }
    }

    /// Each clause is about another column, so that they do not contradict each other.
    fn column_clauses(&mut self) -> String {
        self.rng.shuffle(&mut self.columns);
        let (mut changed, mut clauses) = (Vec::new(), Vec::new());
        for _ in 0..self.rng.u8(1..=3) {
            let is_full = self.columns.len() + changed.len() >= MOST_COLUMNS;
            if self.columns.len() < 3 || !is_full && self.rng.u8(..3) == 0 {
                let column = self.new_column();
                clauses.push(format!("ADD {}{}", self.definition(&column), self.place()));
                changed.push(column);
                continue;
            }
            // From the end, so that the first column stays for others to be placed after.
            let mut column = self.columns.remove(self.columns.len() - 1);
            let old = column.name.clone();
            let clause = match self.rng.u8(..9) {
                0..3 => {
                    self.indexes.iter_mut().for_each(|(_, columns)| columns.retain(|&number| number != column.number));
                    self.indexes.retain(|(_, columns)| !columns.is_empty());
                    clauses.push(format!("DROP COLUMN `{old}`"));
                    continue;
                }
                3 if self.flavor != Flavor::Mysql57 => {
                    column.name = self.new_name();
                    format!("RENAME COLUMN `{old}` TO `{}`", column.name)
                }
                4 if self.columns.len() > 2 => {
                    let mut other = self.columns.remove(self.columns.len() - 1);
                    std::mem::swap(&mut column.name, &mut other.name);
                    clauses.push(format!("CHANGE `{}` {}", column.name, self.definition(&other)));
                    changed.push(other);
                    format!("CHANGE `{old}` {}", self.definition(&column))
                }
                5 => match column.kind.default(&mut self.rng) {
                    Some(value) => format!("ALTER `{old}` SET DEFAULT {value}"),
                    None => format!("MODIFY {}", self.definition(&column)),
                },
                _ => {
                    (column.kind, column.nullable) =
                        (column.kind.widened(&mut self.rng), column.nullable || self.rng.bool());
                    if self.rng.bool() {
                        column.name = self.new_name();
                    }
                    format!("CHANGE COLUMN `{old}` {}{}", self.definition(&column), self.place())
                }
            };
            clauses.push(clause);
            changed.push(column);
        }
        self.columns.append(&mut changed);
        clauses.join(", ")
    }

    fn place(&mut self) -> String {
        match self.rng.u8(..5) {
            0 => " FIRST".into(),
            1 => " AFTER id".into(),
            2 => format!(" AFTER `{}`", self.columns[0].name),
            _ => String::new(),
        }
    }

    fn index_clause(&mut self) -> String {
        self.rng.shuffle(&mut self.indexes);
        let name = self.new_name();
        if self.indexes.len() > self.rng.usize(..MOST_INDEXES) {
            let (old, columns) = self.indexes.remove(0);
            if self.rng.bool() {
                return format!("DROP KEY `{old}`");
            }
            self.indexes.push((name.clone(), columns));
            return format!("RENAME INDEX `{old}` TO `{name}`");
        }
        self.rng.shuffle(&mut self.columns);
        let part = |column: &Column| {
            Some((column.number, format!("`{}`{}", column.name, column.kind.index_part(&mut self.rng)?)))
        };
        let (columns, parts): (Vec<_>, Vec<_>) = self.columns.iter().take(3).filter_map(part).unzip();
        if columns.is_empty() {
            return self.option();
        }
        self.indexes.push((name.clone(), columns));
        format!("ADD INDEX `{name}` ({})", parts.join(", "))
    }

    fn option(&mut self) -> String {
        match self.rng.bool() {
            true => format!("DEFAULT CHARSET={}", Charset::random(&mut self.rng, self.flavor).name),
            false => pick(
                &mut self.rng,
                &["ENGINE=InnoDB", "COMMENT 'RENAME TO x'", "ROW_FORMAT=DYNAMIC STATS_PERSISTENT=1"],
            )
            .into(),
        }
    }

    fn rewriting_clause(&mut self) -> String {
        let is_number = |column: &Column| matches!(column.kind, Kind::Integer { .. } | Kind::Decimal { .. });
        match (self.rng.u8(..3), self.columns.iter().position(is_number)) {
            (0, Some(position)) => {
                self.columns[position].kind = Kind::Text(Size::Varying(80), Charset::UTF8MB4);
                format!("MODIFY {}", self.definition(&self.columns[position].clone()))
            }
            (1, _) if self.columns.len() < MOST_COLUMNS => {
                let column = Column { kind: Kind::DateTime(6), nullable: true, ..self.new_column() };
                let clause = format!("ADD `{}` DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6)", column.name);
                self.columns.push(column);
                clause
            }
            _ => {
                self.has_key = !self.has_key;
                if self.has_key { "ADD PRIMARY KEY (id)" } else { "DROP PRIMARY KEY" }.into()
            }
        }
    }
}
