//! The model of the source: its tables after each transaction, its log, and how much of that readers can see.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rowtide_model::Position;

use super::binlog::Binlog;

pub(super) const DATABASE: &str = "d";
pub(super) const TABLES: [&str; 4] = ["parent", "child", "keyless", "uncaptured"];
pub(super) const PARENT: usize = 0;
pub(super) const CHILD: usize = 1;
pub(super) const KEYLESS: usize = 2;
/// There are few keys, so that writes and chunks meet.
pub(super) const IDS: usize = 10;

/// The id, the parent's id, and a value.
pub(super) type Row = [Option<i64>; 3];
pub(super) type Contents = [Vec<Row>; 4];

pub(super) struct World {
    random: Mutex<fastrand::Rng>,
    past: Mutex<Past>,
    /// The ids in the source's order, which the engine cannot know, as with collated text.
    pub(super) order: Vec<i64>,
    /// Whether deleting a parent deletes its children, or else sets their link to NULL.
    pub(super) cascades: bool,
    /// Changes with the log's end.
    pub(super) grown: tokio::sync::watch::Sender<()>,
}

#[derive(Default)]
pub(super) struct Past {
    pub(super) log: Binlog,
    /// The end of each transaction, and the tables there.
    pub(super) versions: Vec<(u64, Contents)>,
    /// The version that a new reader sees.
    pub(super) visible: usize,
    /// Whether the writes and faults are over.
    pub(super) is_settled: bool,
}

impl World {
    pub(super) fn new(seed: u64) -> Arc<Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut order: Vec<_> = (0..IDS as i64).collect();
        random.shuffle(&mut order);
        let (cascades, past) = (random.bool(), Mutex::default());
        let world = Self { random: Mutex::new(random), past, order, cascades, grown: Default::default() };
        let mut tables = Contents::default();
        (0..40).for_each(|_| world.change(&mut tables, &mut Binlog::default()));
        world.past().versions.push((Binlog::default().end(), tables));
        Arc::new(world)
    }

    pub(super) fn past(&self) -> MutexGuard<'_, Past> {
        self.past.lock().unwrap()
    }

    pub(super) fn random(&self, below: usize) -> usize {
        self.random.lock().unwrap().usize(..below)
    }

    pub(super) async fn pause(&self, most_millis: usize) {
        tokio::time::sleep(Duration::from_millis(self.random(most_millis + 1) as u64)).await;
    }

    /// True once in so many calls, until the end.
    pub(super) fn fails(&self, one_in: usize) -> bool {
        !self.past().is_settled && self.random(one_in) == 0
    }

    pub(super) fn log_end(&self) -> Position {
        Position { file: "log.1".into(), offset: self.past().log.end() }
    }

    /// A table's rows at a position between transactions, sorted.
    pub(super) fn rows_at(&self, table: usize, offset: u64) -> Vec<Row> {
        let mut rows = self.past().versions.iter().find(|(end, _)| *end == offset).unwrap().1[table].clone();
        rows.sort();
        rows
    }

    pub(super) fn rank(&self, row: &Row) -> usize {
        self.order.iter().position(|&id| Some(id) == row[0]).unwrap()
    }

    /// Lets readers see all that is logged.
    pub(super) fn reveal(&self) {
        let mut past = self.past();
        past.visible = past.versions.len() - 1;
    }

    pub(super) fn settle(&self) {
        self.reveal();
        self.past().is_settled = true;
    }

    /// Logs a transaction, which readers may not see yet.
    pub(super) fn write(&self) {
        let mut past = self.past();
        let (mut tables, log) = (past.versions.last().unwrap().1.clone(), &mut past.log);
        let table = [CHILD, KEYLESS][self.random(2)];
        let kind = self.random(50);
        match kind {
            0 => {
                log.query(&format!("TRUNCATE TABLE {}", TABLES[table]));
                tables[table].clear();
            }
            1 => {
                log.query(&format!("REPAIR TABLE {}", TABLES[table]));
                tables[table].pop();
            }
            _ => {
                log.query("BEGIN");
                (0..=self.random(5)).for_each(|_| self.change(&mut tables, log));
                if kind < 6 {
                    log.query("SAVEPOINT `s`");
                    self.change(&mut tables.clone(), log);
                    log.query("ROLLBACK TO `s`");
                }
                log.commit();
            }
        }
        let end = log.end();
        past.versions.push((end, tables));
        drop(past);
        // DDL keeps its lock until it is visible.
        if kind < 2 || self.random(2) == 0 {
            self.reveal();
        }
        self.grown.send_replace(());
    }

    /// Inserts, updates, renumbers or deletes one row.
    fn change(&self, tables: &mut Contents, log: &mut Binlog) {
        let table = [PARENT, PARENT, CHILD, CHILD, CHILD, KEYLESS, TABLES.len() - 1][self.random(7)];
        let id = || Some(self.random(IDS) as i64);
        let parent = tables[PARENT].get(self.random(tables[PARENT].len() + 1)).filter(|_| table == CHILD);
        let mut new = [
            id(),
            parent.and_then(|parent| parent[0]),
            Some(self.random(if table == KEYLESS { 2 } else { 1000 }) as i64),
        ];
        let rows = &mut tables[table];
        let at = rows.iter().position(|row| row[0] == new[0]).filter(|_| table != KEYLESS || self.random(2) == 0);
        let before = at.map(|at| rows.remove(at));
        let other = id();
        if table != PARENT && self.random(3) == 0 && rows.iter().all(|row| row[0] != other) {
            new[0] = other;
        }
        let after = (before.is_none() || self.random(3) > 0).then_some(new);
        rows.extend(after);
        log.change(table, before, after);
        if let (PARENT, Some([id, ..]), None) = (table, before, after) {
            act(&mut tables[CHILD], id, self.cascades);
        }
    }
}

/// What the delete of a parent does to the children.
pub(super) fn act(children: &mut Vec<Row>, parent: Option<i64>, cascades: bool) {
    children.retain(|child| !cascades || child[1] != parent);
    children.iter_mut().filter(|child| child[1] == parent).for_each(|child| child[1] = None);
}
