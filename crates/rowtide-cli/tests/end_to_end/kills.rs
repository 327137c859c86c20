//! SIGKILL at chosen and at random moments, while a [bank](crate::bank) is written to and its sinks are read.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rowtide_generator::seed;
use rowtide_testbed::Proxy;
use tempfile::TempDir;

use crate::bank::{Bank, COINS, LEDGER, Network, SAVINGS, VAULT, faults};
use crate::harness::{Engine, Rig, Trap, eventually, require};

fn copied_bank() -> (Bank, Network) {
    let (mut bank, network) = Bank::open(Rig::new(), seed());
    bank.copy_and_audit();
    (bank, network)
}

fn kill_in(trap: Trap<'_>, mut engine: Engine) {
    trap.wait(&mut engine);
    engine.kill();
}

/// Kills the engine once the vault's first chunk is in the Postgres table that `find_table` names, and the last is
/// still to come.
fn kill_between_chunks(bank: &mut Bank, network: &Network, find_table: &str) {
    let (trap, mut engine) = (Trap::before(&network.mysql, &VAULT.last_row(&bank.rig)), bank.rig.start(&[]));
    trap.wait(&mut engine);
    let client = &mut bank.rig.target.client;
    eventually(|| {
        let sql = format!("SELECT {find_table} FROM rowtide.tables WHERE source_table = 'vault'");
        let rows = client
            .query_one(&sql, &[])
            .and_then(|table| client.query(&format!("TABLE {}", table.get::<_, &str>(0)), &[]));
        require(rows.is_ok_and(|rows| !rows.is_empty()), &format!("no chunk has arrived:\n{}", engine.log()))
    });
    let before = bank.progress();
    bank.wait_for_progress(&mut engine, &before, 3);
    kill_in(trap, engine);
}

#[test]
fn in_a_first_copy() {
    let (mut bank, network) = Bank::open(Rig::new(), seed());
    kill_in(Trap::after(&network.postgres, "CREATE TABLE"), bank.rig.start(&[]));
    kill_in(Trap::before(&network.mysql, &COINS.last_row(&bank.rig)), bank.rig.start(&[]));
    kill_between_chunks(&mut bank, &network, "relation::text");
    bank.copy_and_audit();
    bank.close(None);
}

#[test]
fn in_a_flush() {
    let (mut bank, network) = copied_bank();
    for trap in [Trap::before, Trap::after, Trap::after, Trap::before] {
        let engine = bank.start_working();
        kill_in(trap(&network.postgres, "COMMIT"), engine);
    }
    bank.close(None);
}

#[test]
fn in_a_ddl_statement() {
    let (mut bank, network) = copied_bank();
    // A column is added, renamed and dropped. Each is first left uncommitted, and then committed without an answer.
    for _ in 0..3 {
        let (trap, engine) = (Trap::after(&network.postgres, "ALTER TABLE"), bank.rig.start(&[]));
        bank.alter(SAVINGS);
        bank.alter(LEDGER);
        kill_in(trap, engine);
        kill_in(Trap::after_both(&network.postgres, "ALTER TABLE", "COMMIT"), bank.rig.start(&[]));
    }
    bank.close(None);
}

#[test]
fn in_a_recopy() {
    let (mut bank, network) = copied_bank();
    // The two ways in which Postgres is switched to the new rows.
    for (switch, end) in [("TRUNCATE", ";"), ("DELETE FROM", " t WHERE")] {
        bank.alter(VAULT);
        kill_between_chunks(&mut bank, &network, "'rowtide.staging_' || id");
        let in_switch = |table| format!(r#"{switch} ONLY "{}"."{table}"{end}"#, bank.rig.source.database);
        let (vault, coins) = (in_switch(VAULT.name), in_switch(COINS.name));
        kill_in(Trap::after(&network.postgres, &vault), bank.rig.start(&[]));
        bank.rig.start(&["--once"]).success();

        bank.alter(COINS);
        kill_in(Trap::before(&network.mysql, &COINS.last_row(&bank.rig)), bank.rig.start(&[]));
        kill_in(Trap::after(&network.postgres, &coins), bank.rig.start(&[]));
        bank.rig.start(&["--once"]).success();
    }
    bank.close(None);
}

#[test]
fn at_random_among_restarts_crashes_and_cuts() {
    faults::run(20, seed());
}

#[test]
#[cfg(target_os = "linux")]
fn a_spill_file_is_private_and_does_not_outlive_a_kill() {
    let (mut rig, temporary) = (Rig::new(), TempDir::new().unwrap());
    rig.source.run("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)");
    rig.once();
    rig.source.run(&format!(
        "BEGIN; INSERT INTO t SELECT n, REPEAT(' ', 50000) FROM {}; \
         INSERT INTO t VALUES (0, REPEAT('the last row', 2)); COMMIT",
        rowtide_testbed::dialect::numbers(1, 120)
    ));
    let (proxy, url) = Proxy::in_front_of(&rig.url).unwrap();
    rig.url = url;
    let trap = Trap::before(&proxy, "the last row");
    let mut engine = Engine::start_with(|command| {
        command.args(rig.arguments()).args(["--sink", "stdout"]).env("TMPDIR", temporary.path()).stdout(rig.output())
    });
    let (descriptors, mut spill) = (format!("/proc/{}/fd", engine.process.child().id()), None);
    eventually(|| {
        let mut open = fs::read_dir(&descriptors).unwrap().flatten().map(|entry| entry.path());
        spill = open.find(|path| fs::read_link(path).is_ok_and(|file| file.starts_with(temporary.path())));
        require(spill.is_some(), &format!("nothing is spilled:\n{}", engine.log()))
    });
    let mode = fs::metadata(spill.unwrap()).unwrap().permissions().mode() & 0o777;
    let named_files = || fs::read_dir(temporary.path()).unwrap().count();
    assert_eq!(named_files(), 0);
    kill_in(trap, engine);
    assert_eq!((named_files(), rig.output().metadata().unwrap().len()), (0, 0));
    rig.once();
    assert_eq!(format!("{mode:o}"), "600");
}
