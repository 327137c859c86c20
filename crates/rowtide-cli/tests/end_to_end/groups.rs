//! The first copy of many small tables, which are read in groups and described by their designs.

use std::sync::{Arc, Mutex};

use mysql::prelude::Queryable;
use rowtide_testbed::dialect::{GTIDS_ON, numbers};
use rowtide_testbed::{Fate, Proxy};

use crate::harness::Rig;

fn create_alike(rig: &mut Rig, count: usize) {
    for table in 0..count {
        rig.source.run(&format!(
            "CREATE TABLE t{table:02} (id INT AUTO_INCREMENT PRIMARY KEY, v INT); INSERT INTO t{table:02} SELECT n, {table} FROM {}",
            numbers(1, table + 2)
        ));
    }
}

/// Returns all that the engine will have sent to the source. `hook` sees each piece before the source does.
fn listen(rig: &mut Rig, mut hook: impl FnMut(&str) + Send + 'static) -> (Proxy, Arc<Mutex<String>>) {
    let (proxy, sent) = (Proxy::in_front_of(&rig.url).unwrap(), Arc::<Mutex<String>>::default());
    let record = sent.clone();
    rig.url = proxy.1;
    proxy.0.filter(move |traffic| {
        if !traffic.from_server {
            let text = String::from_utf8_lossy(&traffic.bytes);
            hook(&text);
            record.lock().unwrap().push_str(&text);
        }
        Fate::Pass
    });
    (proxy.0, sent)
}

#[test]
fn a_table_that_changes_after_its_group_has_read_it_is_copied_by_itself() {
    let mut rig = Rig::with_own_server(GTIDS_ON);
    create_alike(&mut rig, 16);
    let (mut writer, mut prepared) = (rig.source.connect(), rig.source.connect());
    rig.capture_only("t15");
    rig.once();
    for sql in ["XA START 'x'", "UPDATE t04 SET v = -4", "XA END 'x'", "XA PREPARE 'x'"] {
        prepared.query_drop(sql).unwrap();
    }
    rig.once();

    rig.capture_only(&Vec::from_iter((0..16).map(|table| format!("t{table:02}"))).join(","));
    // The engine's sessions would otherwise go on in the view of their first read.
    rig.source.run("SET GLOBAL completion_type = CHAIN");
    let mut is_armed = true;
    let (_proxy, sent) = listen(&mut rig, move |text| {
        if text.contains("`t14` FORCE") && std::mem::take(&mut is_armed) {
            let statements = ["UPDATE t00 SET v = -1", "DELETE FROM t01", "ALTER TABLE t02 ADD w INT", "TRUNCATE t03"];
            statements.iter().for_each(|sql| writer.query_drop(sql).unwrap());
            prepared.query_drop("XA COMMIT 'x'").unwrap();
        }
    });
    rig.once();
    let sent = sent.lock().unwrap();
    let reads = Vec::from_iter((0..7).map(|table| sent.matches(&format!("`t{table:02}` FORCE")).count()));
    assert_eq!(reads, [2, 2, 2, 2, 2, 1, 1]);
}

#[test]
fn tables_of_one_design_are_described_once_and_others_each_as_they_are() {
    let mut rig = Rig::new();
    create_alike(&mut rig, 70);
    rig.source.run(&format!(
        "CREATE TABLE signed (id INT PRIMARY KEY, v TINYINT); CREATE TABLE positive (id INT PRIMARY KEY, v TINYINT UNSIGNED);
         CREATE TABLE western (id INT PRIMARY KEY, v TEXT) CHARSET latin1; CREATE TABLE eastern (id INT PRIMARY KEY, v TEXT) CHARSET latin2;
         CREATE TABLE keyless (id INT, v INT); CREATE TABLE viewless (id INT PRIMARY KEY, v INT) ENGINE MyISAM;
         CREATE TABLE long_one LIKE t00; INSERT INTO long_one SELECT n, n FROM {};
         CREATE TABLE heavy (id INT PRIMARY KEY, v LONGTEXT); INSERT INTO heavy SELECT n, REPEAT(' ', 900000) FROM {}",
        numbers(1, 1001),
        numbers(1, 7)
    ));
    for child in ["child", "twin"] {
        rig.source.run(&format!(
            "CREATE TABLE {child} (id INT PRIMARY KEY, v INT, FOREIGN KEY (v) REFERENCES t09 (id) ON DELETE CASCADE)"
        ));
    }
    let insert = |rig: &mut Rig, id: u32| {
        let values = [("signed", "-1"), ("positive", "255"), ("western", "X'E8'"), ("eastern", "X'E8'")];
        for (table, value) in values.into_iter().chain(["keyless", "viewless", "child", "twin"].map(|it| (it, "3"))) {
            rig.source.run(&format!("INSERT INTO {table} VALUES ({id}, {value})"));
        }
    };
    insert(&mut rig, 1);
    let (_proxy, sent) = listen(&mut rig, |_| {});
    rig.once();
    let questions = sent.lock().unwrap().matches("information_schema.COLUMNS").count();
    assert!((10..30).contains(&questions), "{questions}");

    insert(&mut rig, 2);
    rig.source.run("DELETE FROM t09 WHERE id = 3; UPDATE t69 SET v = 0; INSERT INTO t33 (v) VALUES (1)");
    assert!(!rig.once().contains("copying"));
}

#[test]
fn with_the_least_privileges_and_a_view_in_a_table_s_place() {
    let mut rig = Rig::new();
    create_alike(&mut rig, 10);
    rig.use_account(&["REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT, LOCK TABLES ON $db.*"]);
    let (_proxy, sent) = listen(&mut rig, |_| {});
    rig.once();
    assert_eq!(sent.lock().unwrap().matches(" FORCE INDEX").count(), 10);
    rig.source.run("RENAME TABLE t00 TO moved; CREATE VIEW t00 AS SELECT * FROM moved; UPDATE t01 SET v = 0");
    rig.once();
}
