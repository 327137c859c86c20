//! Random statements on random tables.

use rowtide_generator::{RandomTable, seed, statement_count};

use crate::oracle::Oracle;

const STATEMENTS_PER_TABLE: u64 = 25;

#[test]
fn follows_random_statements() {
    let mut oracle = Oracle::new();
    let mut table = RandomTable::new("t", seed(), oracle.flavor);
    for count in 0..statement_count(100) {
        if count % STATEMENTS_PER_TABLE == 0 {
            oracle.run("DROP TABLE IF EXISTS t");
            oracle.run(&table.create());
            oracle.run(&table.insert());
        }
        if count % 4 == 0 {
            (0..3).for_each(|_| oracle.run(&table.write()));
        }
        let ddl = table.alter();
        oracle.expect(&ddl.sql, ddl.is_replayable);
    }
    oracle.finish();
}
