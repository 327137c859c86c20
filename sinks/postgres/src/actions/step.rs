//! The SQL of one step of an action. Its statements take matches as one array for each value.

use std::sync::atomic::Ordering;

use rowtide_core::{Effect, Step};

use crate::error::SHOWN_KEY_LENGTH;
use crate::layout::Column;
use crate::names::list;
use crate::registry::Target;
use crate::statements::{given, numbered, unnest};
use crate::types::PgType;
use crate::{foreign_keys, stand_ins};

pub struct StepSql<'a> {
    pub step: &'a Step,
    pub target: &'a Target,
    /// The foreign key's columns.
    pub columns: Vec<Column>,
}

impl<'a> StepSql<'a> {
    pub fn new(step: &'a Step, target: &'a Target) -> Self {
        Self { step, target, columns: target.layout.pick(&step.columns) }
    }

    /// A column for each value of a match: the old ones, and then any new ones.
    pub fn match_columns(&self) -> Vec<Column> {
        let new = self.columns.iter().map(|column| self.for_new_value(column));
        self.columns.iter().cloned().chain(new).take(self.match_width()).collect()
    }

    pub fn match_width(&self) -> usize {
        self.columns.len() * if self.step.effect == Effect::Set { 2 } else { 1 }
    }

    /// Changes the rows that meet `only`. Each row of the answer, of which there is at least one, says whether all
    /// that were found were changed, and for each of `next` whether a changed row is a match, and the match.
    pub fn change(&self, next: &[StepSql<'_>], only: &str) -> String {
        let (relation, passed) = (&self.target.relation, self.passed_on());
        let mut before = vec!["t.ctid".to_owned()];
        before.extend(passed.iter().map(|column| format!("{} AS old_{}", column.stored(), numbered(column))));
        let mut after = vec!["found.*".to_owned()];
        after.extend(passed.iter().map(|column| format!("{} AS new_{}", column.stored(), numbered(column))));
        let mut records = String::new();
        if self.moves_records() {
            let row_key = stand_ins::row_key(self.target, Column::stored);
            before.push(format!("{row_key} AS old_key"));
            after.push(format!("{row_key} AS new_key"));
            records = self.move_records();
        }

        // IS TRUE leaves the choice of the index to the matches.
        let condition = format!("{} AND ({only}) IS TRUE", self.condition());
        let found = self.found(&self.match_columns(), &list(before), &condition);
        let assign = |column: &Column| match self.step.effect {
            Effect::Set => format!("{} = found.{}", column.quoted(), numbered(&self.for_new_value(column))),
            _ => format!("{} = NULL", column.quoted()),
        };
        let change = match self.step.effect {
            Effect::Delete => format!("DELETE FROM ONLY {relation} t USING"),
            _ => format!("UPDATE ONLY {relation} t SET {} FROM", list(self.columns.iter().map(assign))),
        };
        let matches = self.step.then.iter().zip(next).map(|(link, next)| self.next_match(&link.columns, next));
        let is_complete = "(SELECT count(*) FROM found) = (SELECT count(*) FROM changed)";
        format!(
            "WITH found AS (SELECT * FROM {found}),
                  changed AS ({change} found WHERE t.ctid = found.ctid RETURNING {}){records}
             SELECT {} FROM (SELECT) one LEFT JOIN changed ON {}",
            list(after),
            list([is_complete.to_owned()].into_iter().chain(matches)),
            !next.is_empty()
        )
    }

    /// Locks the rows that the matches select, so that they stay in their places.
    pub fn lock(&self) -> String {
        let condition = format!("{} FOR UPDATE", self.condition());
        format!("SELECT count(*) FROM {}", self.found(&self.match_columns(), "1", &condition))
    }

    /// Names a row that the matches select, and that has a stand-in where this step or the next compares values.
    /// There is no query if no row can have one.
    pub fn rows_with_stand_ins(&self) -> Option<String> {
        let passed = self.passed_on();
        // A zero date has no record, but in a NOT NULL column nothing else becomes NULL.
        let never_null =
            passed.iter().filter(|column| column.ty.is_date() && !self.step.table.columns[column.index].nullable);
        let mut signs: Vec<_> = never_null.map(|column| format!("{} IS NULL", column.stored())).collect();
        let compared = self.columns.iter().chain(&passed);
        let compared: Vec<_> = compared.filter(|column| column.ty == PgType::Text || column.ty.is_date()).collect();
        if self.has_records() && !compared.is_empty() {
            let records = stand_ins::records_of(self.target, &stand_ins::row_key(self.target, Column::stored));
            let names = stand_ins::names_of(compared);
            signs.push(format!("EXISTS (SELECT FROM {records} s WHERE column_name = ANY({names}))"));
        }
        let condition = || format!("{} AND ({})", self.condition(), signs.join(" OR "));
        (!signs.is_empty()).then(|| self.name_a_row(&self.match_columns(), &condition()))
    }

    /// Names a row that looks like the old values of a match, of which some may be stand-ins.
    pub fn rows_like_matches(&self) -> String {
        if !self.columns.iter().any(|column| column.ty.is_date() && !column.in_key) {
            return self.name_a_row(&self.columns, &self.condition());
        }
        let (stored, wanted) = (list(self.columns.iter().map(Column::stored)), list(self.columns.iter().map(given)));
        self.name_a_row(&self.columns, &format!("({stored}) IS NOT DISTINCT FROM ({wanted})"))
    }

    fn name_a_row(&self, parameters: &[Column], condition: &str) -> String {
        let name = format!("left({}::text, {SHOWN_KEY_LENGTH})", stand_ins::row_key(self.target, Column::stored));
        format!("SELECT found.* FROM {} LIMIT 1", self.found(parameters, &name, condition))
    }

    /// The matches as `d`, joined with `values` of their rows as `found`. The OFFSET makes it one index lookup for
    /// each match, whatever the planner believes of the table's size.
    fn found(&self, parameters: &[Column], values: &str, condition: &str) -> String {
        format!(
            "(SELECT DISTINCT {}) d, LATERAL (SELECT {values} FROM ONLY {} t WHERE {condition} OFFSET 0) found",
            unnest(parameters, numbered),
            self.target.relation
        )
    }

    fn condition(&self) -> String {
        foreign_keys::condition(&self.target.layout, &self.columns, given)
    }

    /// `column` under a number that no column of the table has.
    fn for_new_value(&self, column: &Column) -> Column {
        Column { index: self.target.layout.columns.len() + column.index, ..column.clone() }
    }

    /// The columns whose values the next steps get.
    fn passed_on(&self) -> Vec<Column> {
        let is_passed = |column: &&Column| self.step.then.iter().any(|next| next.columns.contains(&column.index));
        self.target.layout.columns.iter().filter(is_passed).cloned().collect()
    }

    fn next_match(&self, positions: &[usize], next: &StepSql<'_>) -> String {
        let columns = self.target.layout.pick(positions);
        let values = |age: &str| {
            let cast = |(from, to): (&Column, &Column)| from.ty.cast(&format!("{age}_{}", numbered(from)), to.ty);
            list(columns.iter().zip(&next.columns).map(cast))
        };
        let (old, new, deletes) = (values("old"), values("new"), self.step.effect == Effect::Delete);
        let is_match = format!("ROW({old}) IS NOT NULL AND ({deletes} OR ({old}) IS DISTINCT FROM ({new}))");
        if next.step.effect == Effect::Set { format!("{is_match}, {old}, {new}") } else { format!("{is_match}, {old}") }
    }

    fn has_records(&self) -> bool {
        self.target.has_stand_ins.load(Ordering::Relaxed)
    }

    fn moves_records(&self) -> bool {
        let rekeys = self.columns.iter().any(|column| self.target.layout.identity().contains(column));
        self.has_records() && (self.step.effect == Effect::Delete || rekeys)
    }

    /// More of the WITH list, by which the records of stand-ins follow the rows in `changed`.
    fn move_records(&self) -> String {
        // Rows that look alike share their records, and a DELETE returns each of those once.
        let taken = format!(
            ", taken AS (DELETE FROM rowtide.stand_ins s USING changed, LATERAL {} theirs WHERE s.ctid = theirs.ctid
                         RETURNING changed.new_key, s.column_name, s.original, s.copies)",
            stand_ins::records_of(self.target, "changed.old_key")
        );
        match self.step.effect {
            Effect::Delete => taken,
            _ => format!("{taken}, moved AS ({})", stand_ins::add_records(self.target, "SELECT * FROM taken")),
        }
    }
}
