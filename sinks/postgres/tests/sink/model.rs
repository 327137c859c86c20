//! Seeded random changes, re-copies, flushes and crashes, against a model.

use std::sync::Arc;

use fastrand::Rng;
use rowtide_core::{Checkpoint, Op, Table};

use crate::harness::*;

type Rows = Vec<(i64, String)>;

/// What one table should hold.
#[derive(Clone)]
struct Model {
    table: Arc<Table>,
    /// The rows that changes go to.
    rows: Rows,
    /// What readers see while a re-copy runs.
    replaced: Option<Rows>,
}

fn random_table(rng: &mut Rng, name: &str) -> Arc<Table> {
    let id = if rng.bool() { INT } else { BIGINT };
    table_in("shop", name, &[("id", id), ("v", text())], rng.choice([&[0][..], &[1, 0], &[]]).unwrap())
}

impl Model {
    fn step(&mut self, rng: &mut Rng, events: Events) -> Events {
        let value = rng.choice(["", "a", "A", "b\0", &"long ".repeat(400)]).unwrap().to_owned();
        let row = (rng.i64(0..100), value);
        let t = self.table.clone();
        let same_key = |old: &(i64, String)| match t.key.len() {
            1 => old.0 == row.0,
            _ => *old == row,
        };
        match rng.u32(0..500) {
            0 => {
                self.table = random_table(rng, &t.name.table);
                let rows = std::mem::take(&mut self.rows);
                self.replaced.get_or_insert(rows);
                events.start(&self.table)
            }
            1..4 => {
                self.replaced = None;
                events.end(&t)
            }
            4..150 => {
                self.rows.iter().position(same_key).map(|at| self.rows.swap_remove(at));
                events.delete(&t, &pair(row.0, &row.1))
            }
            150..250 if t.key.len() < 2 && !self.rows.is_empty() => {
                let old = self.rows.swap_remove(rng.usize(..self.rows.len()));
                self.rows.push((old.0, row.1.clone()));
                events.update(&t, &pair(old.0, &old.1), &pair(old.0, &row.1))
            }
            _ => {
                self.rows.retain(|old| t.key.is_empty() || !same_key(old));
                self.rows.push(row.clone());
                events.each(if rng.bool() { Op::Read } else { Op::Create }, &t, [pair(row.0, &row.1)])
            }
        }
    }

    fn check(&self, db: &mut Database, context: &str) {
        let (name, visible) = (&self.table.name, self.replaced.as_ref().unwrap_or(&self.rows));
        let mut expected: Vec<_> = visible.iter().map(|(id, v)| format!("{id}|{}", v.replace('\0', "␀"))).collect();
        let mut stored = db.rows(&format!("SELECT id, v FROM {name}"));
        expected.sort();
        stored.sort();
        assert!(stored == expected, "{name} differs, {context}");
        let originals = db.rows(&format!(
            "SELECT coalesce(sum(copies), 0) FROM rowtide.stand_ins JOIN rowtide.tables ON id = table_id
             WHERE relation = '{name}'::regclass AND NOT staged"
        ));
        assert_eq!(originals, [visible.iter().filter(|row| row.1.contains('\0')).count().to_string()], "{context}");
    }
}

#[test]
fn postgres_equals_the_model_after_every_flush_and_crash() {
    for seed in 0..6 {
        let (mut db, mut sink) = set_up();
        let rng = &mut Rng::with_seed(seed);
        let mut models =
            ["a", "b", "c"].map(|name| Model { table: random_table(rng, name), rows: vec![], replaced: None });
        sink.commit(models.iter().fold(events(), |events, model| events.start(&model.table)));
        let mut flushed = (models.clone(), Checkpoint::for_test(0, &[]));
        for step in 1..80 {
            let count = rng.choice([1, 5, 50, 600]).unwrap();
            sink.write((0..count).fold(events(), |events, _| models[rng.usize(..3)].step(rng, events))).unwrap();
            match rng.u32(0..10) {
                0 => {
                    assert_eq!(sink.restart().as_ref(), Some(&flushed.1));
                    models = flushed.0.clone();
                }
                1..7 => {
                    flushed = (models.clone(), Checkpoint::for_test(step, &["kept", &(step / 10).to_string()]));
                    sink.flush(&flushed.1).unwrap();
                }
                // The open transaction may hold locks that a reader would wait for.
                _ => continue,
            }
            models.iter().for_each(|model| model.check(&mut db, &format!("seed {seed}, step {step}")));
        }
    }
}
