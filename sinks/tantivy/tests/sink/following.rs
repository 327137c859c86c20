//! Random changes, actions, schema changes and re-copies, against a model.

use std::sync::Arc;

use fastrand::Rng;
use rowtide_core::{Column, ColumnSource, Effect, Event, NextStep, Op, Step, Table, Value};

use crate::harness::{INT, Rig, referring, table};

type Values = Vec<Option<i64>>;

#[derive(Clone)]
struct Model {
    table: Arc<Table>,
    rows: Vec<Values>,
    /// The rows that readers see while `rows` are those of a re-copy.
    replaced: Option<Vec<Values>>,
}

fn values(row: &[Option<i64>]) -> Vec<Value<'static>> {
    row.iter().map(|value| value.map_or(Value::Null, Value::Int)).collect()
}

fn pick(row: &Values, columns: &[usize]) -> Values {
    columns.iter().map(|&column| row[column]).collect()
}

impl Model {
    /// The column `parent` is a foreign key, and may be in the key.
    fn new(name: &str, key: &[usize]) -> Self {
        let table = referring(&table(name, &[("id", INT), ("parent", INT), ("x", INT)], key), &[&[1]]);
        Self { table, rows: Vec::new(), replaced: None }
    }

    fn parent(&self) -> usize {
        self.table.foreign_keys[0].columns[0]
    }

    fn change(&mut self, rig: &mut Rig, random: &mut Rng) {
        let key = &self.table.key;
        let value = |column| (key.contains(&column) || random.u8(..6) > 0).then(|| random.i64(..).rem_euclid(6));
        let mut new: Values = (0..self.table.columns.len()).map(value).collect();
        if !self.rows.is_empty() && random.u8(..3) == 0 {
            let old = self.rows.swap_remove(random.usize(..self.rows.len()));
            if random.bool() {
                return rig.change(&self.table, Op::Delete, &values(&old));
            }
            key.iter().for_each(|&column| new[column] = old[column]);
            rig.change(&self.table, Op::Update, &values(&[old, new.clone()].concat()));
        } else {
            new = random.choice(&self.rows).filter(|_| random.u8(..4) == 0).cloned().unwrap_or(new);
            self.rows.retain(|row| key.is_empty() || pick(row, key) != pick(&new, key));
            rig.change(&self.table, Op::Create, &values(&new));
        }
        self.rows.push(new);
    }

    /// Moves the columns, and may add one, drop one or swap two names.
    fn alter(&mut self, rig: &mut Rig, random: &mut Rng) {
        let before = self.table.clone();
        let mut columns: Vec<_> = before.columns.iter().cloned().zip((0..).map(Ok)).collect();
        let spare = random.usize(..columns.len());
        match random.u8(..5) {
            0 | 1 => columns.push((Column::new(format!("c{}", random.u32(..)), INT), Err(random.bool().then_some(1)))),
            2 if columns.len() > 2 && spare != self.parent() && !before.key.contains(&spare) => {
                _ = columns.remove(spare)
            }
            3 => {
                columns[0].0.name.clone_from(&before.columns[spare].name);
                columns[spare].0.name.clone_from(&before.columns[0].name);
            }
            _ => {}
        }
        random.shuffle(&mut columns);
        let (columns, sources): (Vec<_>, Vec<Result<usize, Option<i64>>>) = columns.into_iter().unzip();
        let moved = |column| sources.iter().position(|source| *source == Ok(column)).unwrap();
        let after = Table::new(before.name.clone(), columns, before.key.iter().copied().map(moved).collect());
        self.table = referring(&after, &[&[moved(self.parent())]]);
        for row in &mut self.rows {
            *row = sources.iter().map(|source| source.map_or_else(|added| added, |kept| row[kept])).collect();
        }
        let source = |source: &Result<_, _>| match *source {
            Ok(kept) => ColumnSource::Kept(kept),
            Err(added) => ColumnSource::Added(values(&[added])[0]),
        };
        rig.alter(&before, &self.table, &Vec::from_iter(sources.iter().map(source)));
    }

    fn check(&self, rig: &Rig, random: &mut Rng, seed: u64) {
        let (columns, rows) = (&self.table.columns, self.replaced.as_ref().unwrap_or(&self.rows));
        let json = |row: &Values| {
            let cells = columns.iter().zip(row).map(|(column, &value)| (column.name.clone(), value.into()));
            serde_json::to_string(&serde_json::Map::from_iter(cells)).unwrap()
        };
        let column = random.usize(..columns.len());
        for (query, only) in [("*".to_owned(), None), (format!("{}:1", columns[column].name), Some(column))] {
            let mut expected: Vec<_> =
                rows.iter().filter(|row| only.is_none_or(|at| row[at] == Some(1))).map(json).collect();
            expected.sort();
            assert_eq!(rig.rows(&self.table.name.table, &query), expected, "seed {seed}, {query}");
        }
    }
}

/// An action that goes down the tables. A delete may lead back to its own table.
fn act(models: &mut [Model], rig: &mut Rig, random: &mut Rng, fresh: i64) {
    let (first, is_update) = (random.usize(..models.len()), random.bool());
    let mut steps = Vec::<Step>::new();
    for model in &models[first..] {
        let (table, parent, is_whole) = (model.table.clone(), model.parent(), model.replaced.is_none());
        let is_in_key = table.key.contains(&parent);
        let effect = match is_update {
            _ if !is_in_key && random.u8(..4) == 0 => Effect::SetNull,
            true if is_in_key && !is_whole => break,
            true => Effect::Set,
            false => Effect::Delete,
        };
        let (here, columns) = (steps.len(), vec![if is_update { parent } else { random.usize(..table.columns.len()) }]);
        let comes_back = effect == Effect::Delete && is_whole && random.u8(..4) == 0;
        let then = [here + 1].into_iter().chain(comes_back.then_some(here));
        let then = then.map(|step| NextStep { step, columns: columns.clone() }).collect();
        steps.push(Step { table, columns: vec![parent], effect, then });
        if !is_whole || effect == Effect::SetNull {
            break;
        }
    }
    let Some(last) = steps.last_mut() else { return };
    last.then.remove(0);
    let old = Some(random.i64(0..6));
    rig.act(&steps, &values(&[old]), &values(&[Some(fresh)]));

    let mut matches = vec![(0, old)];
    while let Some((at, old)) = matches.pop() {
        let (step, column) = (&steps[at], steps[at].columns[0]);
        models[first + at].rows.retain_mut(|row| {
            if old.is_none() || row[column] != old {
                return true;
            }
            matches.extend(step.then.iter().map(|next| (next.step, row[next.columns[0]])));
            row[column] = (step.effect == Effect::Set).then_some(fresh);
            step.effect != Effect::Delete
        });
    }
}

#[test]
fn random_events_match_a_model() {
    for seed in 0..4 {
        let (mut rig, mut random) = (Rig::new(), Rng::with_seed(seed));
        let mut models = [Model::new("keyed", &[0]), Model::new("keyless", &[]), Model::new("wide_key", &[1, 0])];
        random.shuffle(&mut models);
        models.iter().for_each(|model| rig.start_copy(&model.table));
        rig.flush();
        let mut flushed = models.clone();
        for round in 0..500 {
            let model = &mut models[random.usize(..3)];
            match random.u8(..100) {
                0..50 => (0..random.u8(1..10)).for_each(|_| model.change(&mut rig, &mut random)),
                50..80 => act(&mut models, &mut rig, &mut random, 100 + round),
                80..88 => match model.replaced.take() {
                    Some(_) => rig.event(Event::CopyEnd(&model.table)),
                    None => model.alter(&mut rig, &mut random),
                },
                88 | 89 => {
                    rig.start_copy(&model.table);
                    model.replaced.get_or_insert(std::mem::take(&mut model.rows));
                }
                choice => {
                    if choice < 92 {
                        rig.reopen();
                        models = flushed.clone();
                    } else if choice < 94 {
                        rig.write();
                    } else {
                        rig.flush();
                        flushed = models.clone();
                    }
                    flushed.iter().for_each(|model| model.check(&rig, &mut random, seed));
                }
            }
        }
    }
}
