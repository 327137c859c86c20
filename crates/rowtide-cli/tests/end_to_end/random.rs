//! Seeded random tables, writes and DDL, with the engine running or stopped, and restarts in between.

use std::collections::BTreeSet;

use mysql::prelude::Queryable;
use rowtide_generator::{Flavor, RandomTable, seed, statement_count};
use rowtide_testbed::Signal;

use crate::harness::Rig;

#[test]
fn every_sink_equals_the_source_and_replayable_ddl_copies_nothing() {
    let (mut rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(seed()));
    let version: String = rig.source.connection.query_first("SELECT VERSION()").unwrap().unwrap();
    rig.source.run("SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES'");
    let names = ["t0", "t1", "t2", "t3", "t4", "t5"];
    let mut tables = names.map(|name| RandomTable::new(name, random.u64(..), Flavor::of(&version)));
    tables.iter_mut().for_each(|table| rig.source.run(&format!("{}; {}", table.create(), table.insert())));
    rig.once();

    let mut remaining = statement_count(300);
    while remaining > 0 {
        let (lines_before, mut gaps) = (rig.consumer.ops.len(), BTreeSet::new());
        let engine = random.bool().then(|| rig.start(&[]));
        for _ in 0..random.u64(1..80).min(remaining) {
            let index = random.usize(..names.len());
            let (name, table) = (names[index], &mut tables[index]);
            let (sql, is_replayable) = match random.u8(..150) {
                0 => (format!("DROP TABLE {name}; {}", table.create()), false),
                1..40 => {
                    let ddl = table.alter();
                    (ddl.sql, ddl.is_replayable)
                }
                _ => (table.write(), true),
            };
            rig.source.run(&sql);
            gaps.extend((!is_replayable).then_some(name));
            remaining -= 1;
        }
        let log = engine.map(|engine| engine.stop(Signal::Term)).unwrap_or_default() + &rig.once();

        let lines = rig.consumer.ops.chars().zip(&rig.consumer.sources).skip(lines_before);
        for (_, source) in lines.filter(|(op, _)| *op == 't') {
            let table = source["table"].as_str().unwrap();
            assert!(gaps.contains(table), "{table} was copied again:\n{log}");
        }
    }
}
