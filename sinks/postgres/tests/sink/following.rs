//! Seeded random schema changes and actions among changes, copies, flushes and crashes, against a model.

use std::sync::Arc;

use fastrand::Rng;
use rowtide_core::Effect::{Delete, Set, SetNull};
use rowtide_core::{Column, ColumnSource, ColumnType, Step, Table, Value};

use crate::harness::*;

/// Each type of number widens to the next.
const NUMBERS: [ColumnType; 4] =
    [INT, BIGINT, ColumnType::Integer { bytes: 8, unsigned: true }, ColumnType::Decimal { precision: 30, scale: 0 }];
const TEXTS: [Option<&str>; 4] = [None, Some("a"), Some("\0"), Some("b\0")];
const NAMES: [&str; 7] = ["a", "b", "c", "d", "k", "t", "it's \"x\""];

type Cell = Option<String>;

#[derive(Clone)]
struct Model {
    table: Arc<Table>,
    /// The positions of its two columns of numbers. The others are text.
    id: usize,
    parent: usize,
    rows: Vec<Vec<Cell>>,
    is_copying: bool,
}

fn value<'a>(cell: &'a Cell, column: &Column) -> Value<'a> {
    match (cell.as_deref(), &column.ty) {
        (None, _) => Value::Null,
        (Some(number), ColumnType::Integer { unsigned: true, .. }) => Value::UInt(number.parse().unwrap()),
        (Some(number), ColumnType::Integer { .. }) => Value::Int(number.parse().unwrap()),
        (Some(number), ColumnType::Decimal { .. }) => Value::Decimal(number),
        (Some(text), _) => Value::Text(text),
    }
}

fn values<'a>(row: &'a [Cell], table: &Table) -> Vec<Value<'a>> {
    row.iter().zip(&table.columns).map(|(cell, column)| value(cell, column)).collect()
}

fn number(rng: &mut Rng) -> Cell {
    Some(rng.u32(..12).to_string())
}

fn some_text(rng: &mut Rng) -> Cell {
    rng.choice(TEXTS).unwrap().map(str::to_owned)
}

impl Model {
    fn new(name: &str, key: &[usize]) -> Self {
        let table = table_in("shop", name, &[("a", INT), ("b", INT), ("c", text())], key);
        Self { table: with_foreign_keys(&table, &[&[1]]), id: 0, parent: 1, rows: vec![], is_copying: true }
    }

    fn insert(&mut self, rng: &mut Rng, events: Events) -> Events {
        let mut row: Vec<_> = self.table.columns.iter().map(|_| some_text(rng)).collect();
        (row[self.id], row[self.parent]) = (number(rng), number(rng));
        let key = &self.table.key;
        if !key.is_empty() && self.rows.iter().any(|old| key.iter().all(|&at| old[at] == row[at])) {
            return events;
        }
        self.rows.push(row.clone());
        events.insert(&self.table, &values(&row, &self.table))
    }

    fn delete(&mut self, rng: &mut Rng, events: Events) -> Events {
        let Some(at) = rng.choice(0..self.rows.len()) else { return events };
        events.delete(&self.table, &values(&self.rows.swap_remove(at), &self.table))
    }

    /// Drops, adds, moves, renames and widens columns, all at once.
    fn alter(&mut self, rng: &mut Rng, events: Events) -> Events {
        let before = self.table.clone();
        let kept = (0..before.columns.len()).filter(|at| [self.id, self.parent].contains(at) || rng.u8(..4) > 0);
        let mut sources: Vec<Result<usize, Cell>> = kept.map(Ok).collect();
        sources.extend((0..rng.u8(..3)).map(|_| Err(some_text(rng))).take(NAMES.len() - sources.len()));
        let mut names = NAMES;
        if rng.bool() {
            rng.shuffle(&mut names);
        }
        if rng.bool() {
            rng.shuffle(&mut sources);
        }
        let mut widen = |ty: &ColumnType| match NUMBERS.iter().position(|number| number == ty) {
            Some(at) if rng.u8(..6) == 0 => NUMBERS[(at + 1).min(3)].clone(),
            _ => ty.clone(),
        };
        let types = sources.iter().map(|source| source.as_ref().map_or(text(), |&at| widen(&before.columns[at].ty)));
        let columns: Vec<_> = names.into_iter().zip(types).collect();
        let moved = |at: usize| sources.iter().position(|source| *source == Ok(at)).unwrap();
        let key: Vec<_> = before.key.iter().map(|&at| moved(at)).collect();
        (self.id, self.parent) = (moved(self.id), moved(self.parent));
        self.table = with_foreign_keys(&table_in("shop", &before.name.table, &columns, &key), &[&[self.parent]]);
        for row in &mut self.rows {
            *row = sources.iter().map(|source| source.clone().map_or_else(|cell| cell, |at| row[at].clone())).collect();
        }
        let sources = sources.iter().zip(&self.table.columns).map(|(source, column)| match source {
            Ok(at) => ColumnSource::Kept(*at),
            Err(cell) => ColumnSource::Added(value(cell, column)),
        });
        events.alter(&before, &self.table, &sources.collect::<Vec<_>>())
    }

    fn check(&self, db: &mut Database, context: &str) {
        let Table { name, columns, .. } = &*self.table;
        let show = |row: &[Cell], positions: &[usize]| {
            let cells = positions.iter().map(|&at| row[at].as_deref().unwrap_or("NULL").replace('\0', "␀"));
            cells.collect::<Vec<_>>().join("|")
        };
        let select = |json: &str, positions: &[usize]| {
            let fields = positions.iter().map(|&at| format!("{json} ->> $${}$$", columns[at].name));
            fields.collect::<Vec<_>>().join(", ")
        };
        let sorted = |mut rows: Vec<String>| {
            rows.sort();
            rows
        };
        let (all, identity): (Vec<_>, _) = ((0..columns.len()).collect(), self.table.identity());
        let stored = db.rows(&format!("SELECT {} FROM {name} r", select("to_jsonb(r)", &all)));
        assert_eq!(sorted(stored), sorted(self.rows.iter().map(|row| show(row, &all)).collect()), "{name}, {context}");

        let mut expected = Vec::new();
        for row in &self.rows {
            for (cell, column) in row.iter().zip(columns) {
                let Some(original) = cell.as_ref().filter(|text| text.contains('\0')) else { continue };
                expected.push(format!("{}|{}|{}", show(row, &identity), column.name, original.replace('\0', r"\000")));
            }
        }
        let records = db.rows(&format!(
            "SELECT {}, column_name, encode(original, 'escape')
             FROM rowtide.stand_ins JOIN rowtide.tables ON id = table_id, generate_series(1, greatest(copies, 1))
             WHERE relation = '{name}'::regclass",
            select("row_key", &identity)
        ));
        assert_eq!(sorted(records), sorted(expected), "records of {name}, {context}");
    }
}

/// Does what an action asks for one match, row by row.
fn act(models: &mut [Model], steps: &[Step], at: usize, old: &Cell, new: &Cell) {
    let Step { table, columns, effect, then } = &steps[at];
    let rows = &mut models.iter_mut().find(|model| model.table.name == table.name).unwrap().rows;
    let found: Vec<_> = rows.extract_if(.., |row| old.is_some() && row[columns[0]] == *old).collect();
    let changed = |row: &Vec<Cell>| {
        let mut row = row.clone();
        row[columns[0]] = new.clone().filter(|_| *effect == Set);
        row
    };
    rows.extend(found.iter().filter(|_| *effect != Delete).map(changed));
    for (row, next) in found.iter().flat_map(|row| then.iter().map(move |next| (row, next))) {
        act(models, steps, next.step, &row[next.columns[0]], &changed(row)[next.columns[0]]);
    }
}

fn action(models: &mut [Model; 3], rng: &mut Rng, events: Events) -> Events {
    let [tree, middle, leaves] = &*models;
    let on = |model: &Model, effect, then: &[(usize, &[usize])]| step(&model.table, &[model.parent], effect, then);
    let last = on(leaves, if rng.bool() { Delete } else { SetNull }, &[]);
    let steps = match rng.u8(..5) {
        0 => {
            vec![on(tree, Delete, &[(0, &[tree.id]), (1, &[tree.id])]), on(middle, Delete, &[(2, &[middle.id])]), last]
        }
        1 => vec![on(middle, Delete, &[(1, &[middle.id])]), last],
        2 => vec![on(middle, Set, &[(1, &[middle.parent])]), on(leaves, Set, &[])],
        3 => vec![on(tree, SetNull, &[(1, &[tree.parent])]), on(leaves, Set, &[])],
        _ => vec![last],
    };
    let (old, new) = (number(rng), number(rng));
    if steps[0].effect == Set && middle.rows.iter().any(|row| row[middle.parent] == new) {
        return events;
    }
    act(models, &steps, 0, &old, &new);
    let column = &steps[0].table.columns[steps[0].columns[0]];
    events.action(&steps, &[value(&old, column)], &[value(&new, column)])
}

fn anything(models: &mut [Model; 3], rng: &mut Rng, events: Events) -> Events {
    let model = &mut models[rng.usize(..3)];
    match rng.u8(..100) {
        0 if !model.is_copying => {
            (model.rows, model.is_copying) = (vec![], true);
            events.start(&model.table)
        }
        1..5 if model.is_copying => {
            model.is_copying = false;
            events.end(&model.table)
        }
        1..5 => model.alter(rng, events),
        5..20 => (0..rng.u8(1..4)).fold(events, |events, _| {
            let events = action(models, rng, events);
            models[rng.usize(..3)].delete(rng, events)
        }),
        _ => (0..3).fold(events, |events, _| model.insert(rng, events)),
    }
}

#[test]
fn postgres_equals_the_model_through_schema_changes_and_actions() {
    for seed in 0..6 {
        let (mut db, mut sink) = set_up();
        let rng = &mut Rng::with_seed(seed);
        let key = [&[0][..], &[], &[1, 0], &[0, 1]];
        let n = seed as usize;
        let mut models =
            [Model::new("tree", key[n % 2]), Model::new("middle", key[n % 4]), Model::new("leaves", key[n / 2 % 2])];
        sink.commit(models.iter().fold(events(), |events, model| events.start(&model.table)));
        let mut flushed = models.clone();
        for round in 0..50 {
            let count = rng.choice([1, 5, 40]).unwrap();
            let batch = (0..count).fold(events(), |events, _| anything(&mut models, rng, events));
            if rng.u8(..8) == 0 {
                sink.write(batch).unwrap();
                sink.restart();
                models = flushed.clone();
            } else {
                sink.commit(batch);
                flushed = models.clone();
            }
            for model in models.iter().filter(|model| !model.is_copying) {
                model.check(&mut db, &format!("seed {seed}, round {round}"));
            }
        }
    }
}
