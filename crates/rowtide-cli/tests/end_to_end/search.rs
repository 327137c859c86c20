//! `rowtide search`, and the index as an application sees it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rowtide::TantivySink;
use rowtide_testbed::Signal;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::{Engine, Rig};

fn arguments(rig: &Rig) -> [String; 2] {
    ["search".into(), rig.index.folder.to_str().unwrap().into()]
}

fn search(rig: &Rig, more: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_rowtide")).args(arguments(rig)).args(more).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn hits(rig: &Rig, more: &[&str]) -> Vec<Value> {
    search(rig, &[&["--json"], more].concat()).lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn it_finds_rows_while_the_engine_runs() {
    let mut rig = Rig::new();
    rig.source.run(
        r#"CREATE TABLE orders (id INT PRIMARY KEY, city TEXT, total DECIMAL(8,2), at DATETIME, attrs JSON);
           CREATE TABLE cities (name VARCHAR(20) PRIMARY KEY);
           INSERT INTO cities VALUES ('Zürich');
           INSERT INTO orders VALUES (1, 'Zürich', 10.5, '2024-01-01 08:00', '{"colour": "dark\\nred"}')"#,
    );
    let mut engine = rig.start(&[]);
    rig.wait_until_equal(&mut engine);
    rig.source.run("INSERT INTO orders VALUES (2, '我住在上海市', 99, '2023-12-31', NULL)");
    rig.wait_until_equal(&mut engine);

    let orders = format!("{}.orders", rig.source.database);
    let [hit] = &hits(&rig, &["ZURICH", "--table", &orders])[..] else { panic!("not one hit") };
    assert_eq!(
        (&hit["table"], &hit["key"], &hit["row"]["total"]),
        (&json!(orders), &json!({"id": 1}), &json!("10.50"))
    );
    assert_eq!(hit["snippets"], json!([{"column": "city", "text": "Zürich", "highlights": [{"start": 0, "end": 7}]}]));
    // MariaDB's JSON is text, in which an escape stays as it is written.
    let word = if rowtide_testbed::Release::under_test().has("binary-json") { "red" } else { "dark" };
    for (query, count) in [("*", 3), ("zurich", 2), ("-zurich", 1), (word, 1), ("total:[10 TO 20] at:>=2024-01-01", 1)]
    {
        assert_eq!(hits(&rig, &[query]).len(), count, "{query}");
    }
    assert_eq!(hits(&rig, &["*", "--limit", "2"]).len(), 2);
    assert_eq!(hits(&rig, &["*", "--limit", &usize::MAX.to_string()]).len(), 3);
    assert_eq!(search(&rig, &["nowhere"]), "");
    let shown = search(&rig, &["上海"]);
    assert!(
        shown.starts_with(&format!("{orders} id=2  score ")) && shown.ends_with("  city: 我住在[上海]市\n"),
        "{shown}"
    );

    rig.source.run("ALTER TABLE orders ADD carrier TEXT; UPDATE orders SET carrier = 'pigeon' WHERE id = 2");
    rig.wait_until_equal(&mut engine);
    assert_eq!(hits(&rig, &["carrier:pigeon"])[0]["key"], json!({"id": 2}));
    engine.stop(Signal::Term);
}

#[test]
fn it_prints_no_control_characters_and_minds_no_closed_pipe() {
    let mut rig = Rig::new();
    rig.source.fill("t", 2000);
    rig.source.run("INSERT INTO t VALUES (0, CONCAT('bell', CHAR(7, 27), '[2J\\r\\n', _utf8mb4 x'C29B', ' end'))");
    rig.once();
    for query in ["bell", "id:0"] {
        let shown = search(&rig, &[query]);
        assert!(shown.contains("end") && shown.matches(char::is_control).eq(["\n", "\n"]), "{shown:?}");
    }
    for more in [&["*", "--limit", "9999"][..], &["*", "--limit", "9999", "--json"]] {
        let mut search = Engine::start(&arguments(&rig), more, Stdio::piped());
        BufReader::new(search.process.child().stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(search.success(), "");
    }
}

#[test]
fn its_errors_name_the_fix() {
    let mut rig = Rig::new();
    let fails =
        |rig: &Rig, more: &[&str], part| Engine::start(&arguments(rig), more, Stdio::null()).fails_with(&[part]);
    fails(&rig, &["*"], "rowtide run --sink tantivy:DIR");
    assert!(!rig.index.folder.exists());
    rig.source.fill("t", 1);
    rig.once();
    fails(&rig, &["\"open"], "close each quote");
    fails(&rig, &[&"(".repeat(5000)], "nested too deeply");
    fails(&rig, &["w:word"], r#"use one of ["id", "v"]"#);
    fails(&rig, &["id:word"], "holds numbers");
    fails(&rig, &["*", "--table", "other"], ".t\"]");
}

#[test]
fn an_application_reads_its_own_writes() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    let (sink, runtime) = (TantivySink::new(&rig.index.folder), Runtime::new().unwrap());
    let reader = sink.reader();
    let pipeline = runtime.block_on(rig.bare_pipeline().sink("search", sink).start()).unwrap();
    for round in 0..10 {
        rig.source.run(&format!("UPDATE t SET v = 'round{round}'"));
        runtime.block_on(pipeline.caught_up()).unwrap();
        let rows: Vec<_> = reader.search("round*", 10).unwrap().into_iter().map(|hit| hit.row["v"].clone()).collect();
        assert_eq!(rows, [format!("round{round}")]);
    }
    runtime.block_on(pipeline.shutdown()).unwrap();
}
