//! The clauses of ALTER TABLE, by their first words.

use super::{ColumnEdit, IndexEdit, MOST_NAMES, Parser};
use crate::same_name;

const CONSTRAINT_WORDS: &[&str] =
    &["CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "INDEX", "KEY", "FULLTEXT", "SPATIAL"];

/// MariaDB's, whose first words could be the names of columns.
const TEMPORAL_PHRASES: &[&str] = &["SYSTEM VERSIONING", "PERIOD FOR", "PERIOD IF"];

impl Parser<'_> {
    pub(super) fn clause(&mut self) -> Option<()> {
        if self.sees_partition_clause() {
            self.partition_clause()
        } else if self.cursor.accept("ADD") {
            self.add()
        } else if self.cursor.accept("DROP") {
            self.drop()
        } else if self.cursor.accept("MODIFY") {
            self.redefine(false)
        } else if self.cursor.accept("CHANGE") {
            self.redefine(true)
        } else if self.cursor.accept("RENAME") {
            self.rename()
        } else if self.cursor.accept("ALTER") {
            self.alter()
        } else {
            self.option()
        }
    }

    fn add(&mut self) -> Option<()> {
        (!self.cursor.accept_any(TEMPORAL_PHRASES)).then_some(())?;
        self.cursor.accept("COLUMN");
        let if_missing = self.cursor.accept("IF NOT EXISTS");
        if !self.cursor.accept("(") {
            return self.add_element(if_missing);
        }
        for _ in 0..MOST_NAMES {
            self.add_element(if_missing)?;
            if !self.cursor.accept(",") {
                break;
            }
        }
        self.cursor.expect(")")
    }

    fn add_element(&mut self, if_missing: bool) -> Option<()> {
        if CONSTRAINT_WORDS.iter().any(|word| self.cursor.sees(word)) {
            return if if_missing { None } else { self.add_constraint() };
        }
        let name = self.cursor.name()?;
        let counts = self.note(&name, !if_missing || !self.has_column(&name))?;
        self.define_column(name, None, counts)
    }

    fn redefine(&mut self, renames: bool) -> Option<()> {
        self.cursor.accept("COLUMN");
        let (old, counts) = self.existing(Self::has_column)?;
        let name = if renames { self.cursor.name()? } else { old.clone() };
        self.define_column(name, Some(old), counts)
    }

    /// The name of something that the table has, and whether the clause counts in spite of any IF EXISTS.
    fn existing(&mut self, has: fn(&Self, &str) -> bool) -> Option<(String, bool)> {
        let is_conditional = self.cursor.accept("IF EXISTS");
        let name = self.cursor.name()?;
        let counts = self.note(&name, !is_conditional || has(self, &name))?;
        Some((name, counts))
    }

    /// The name of what is dropped, if it is there. Only the old table decides that, whatever other clauses do.
    fn dropped(&mut self, has: fn(&Self, &str) -> bool) -> Option<Option<String>> {
        let (name, counts) = self.existing(has)?;
        if !counts {
            self.passed_over.pop();
        }
        Some(counts.then_some(name))
    }

    fn drop(&mut self) -> Option<()> {
        if self.cursor.accept_any(TEMPORAL_PHRASES) {
            return None;
        } else if self.cursor.accept("PRIMARY KEY") {
            self.note("PRIMARY", true)?;
            self.alteration.index_edits.push(("PRIMARY".into(), IndexEdit::Drop));
            self.alteration.may_copy_rows = true;
        } else if self.cursor.accept_any(&["INDEX", "KEY"]) {
            self.drop_index()?;
        } else if self.cursor.accept("FOREIGN KEY") {
            let name = self.dropped(Self::has_foreign_key)?;
            self.alteration.dropped_foreign_keys.extend(name);
        } else if self.cursor.accept("CHECK") {
            self.cursor.name()?;
        } else if self.cursor.accept("CONSTRAINT") {
            self.drop_constraint()?;
        } else {
            self.cursor.accept("COLUMN");
            let name = self.dropped(Self::has_column)?;
            self.alteration.column_edits.extend(name.map(|name| (name, ColumnEdit::Drop)));
            self.cursor.accept_any(&["RESTRICT", "CASCADE"]);
        }
        Some(())
    }

    pub(super) fn drop_index(&mut self) -> Option<()> {
        let name = self.dropped(Self::has_index)?;
        self.alteration.index_edits.extend(name.map(|name| (name, IndexEdit::Drop)));
        Some(())
    }

    /// A name that is neither a foreign key's nor a unique index's is a check's.
    fn drop_constraint(&mut self) -> Option<()> {
        let (name, _) = self.existing(|_, _| true)?;
        let is_unique = self.before.indexes.iter().any(|index| index.unique && same_name(&index.name, &name));
        match (self.has_foreign_key(&name), is_unique) {
            (true, false) => self.alteration.dropped_foreign_keys.push(name),
            // MariaDB would rather drop a check of that name.
            (false, true) if !self.cursor.session.server.is_mariadb => {
                self.alteration.index_edits.push((name, IndexEdit::Drop));
            }
            (false, false) => {}
            _ => return None,
        }
        Some(())
    }

    fn rename(&mut self) -> Option<()> {
        let is_column = self.cursor.accept("COLUMN");
        (is_column || self.cursor.accept_any(&["INDEX", "KEY"])).then_some(())?;
        let (old, counts) = self.existing(if is_column { Self::has_column } else { Self::has_index })?;
        self.cursor.expect("TO")?;
        let new = self.cursor.name()?;
        match (counts, is_column) {
            (true, true) => self.alteration.column_edits.push((old, ColumnEdit::Rename(new))),
            (true, false) => self.alteration.index_edits.push((old, IndexEdit::Rename(new))),
            (false, _) => {}
        }
        Some(())
    }

    fn alter(&mut self) -> Option<()> {
        if self.cursor.accept_any(&["CHECK", "CONSTRAINT"]) {
            self.cursor.name()?;
            self.alteration.may_copy_rows = true;
            return self.enforcement().then_some(());
        }
        if self.cursor.accept_any(&["INDEX", "KEY"]) {
            let (name, counts) = self.existing(Self::has_index)?;
            let edit = IndexEdit::Visible(self.index_visibility()?);
            self.alteration.index_edits.extend(counts.then_some((name, edit)));
            return Some(());
        }
        self.cursor.accept("COLUMN");
        let (name, counts) = self.existing(Self::has_column)?;
        let default = if self.cursor.accept("SET DEFAULT") {
            Some(self.default_clause()?)
        } else if self.cursor.accept("DROP DEFAULT") {
            None
        } else {
            return self.cursor.accept_any(&["SET VISIBLE", "SET INVISIBLE"]).then_some(());
        };
        self.alteration.column_edits.extend(counts.then_some((name, ColumnEdit::Default(default))));
        Some(())
    }

    pub(super) fn enforcement(&mut self) -> bool {
        self.cursor.accept_any(&["ENFORCED", "NOT ENFORCED"])
    }
}
