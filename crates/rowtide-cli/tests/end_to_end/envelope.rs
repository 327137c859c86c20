//! The exact form of a line.

use mysql::prelude::Queryable;
use rowtide_testbed::Release;
use rowtide_testbed::dialect::{GTIDS_ON, show_log_status};
use serde_json::{Value, json};

use crate::harness::Rig;

fn lines(rig: &Rig) -> Vec<Value> {
    let text = std::fs::read_to_string(rig.folder.path().join("stdout")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_source_block_says_what_the_log_says() {
    let mut rig = Rig::with_own_server(&[GTIDS_ON, &["--server-id=77"]].concat());
    rig.source.fill("t", 1);
    rig.once();
    let release = Release::under_test();
    // These log only whole seconds.
    let grain = if matches!(release, Release::Mysql57 | Release::MariaDb) { 1000 } else { 1 };
    let before = jiff::Timestamp::now().as_millisecond() / grain * grain;
    rig.source.run("FLUSH BINARY LOGS; INSERT INTO t VALUES (2, 'a'), (3, 'b')");
    rig.source.run(
        "SET @n = 0 /*!80300 , gtid_next = 'AUTOMATIC:nightly' */ /*M! , gtid_domain_id = 3 */; \
         UPDATE t SET id = 9 WHERE id = 3; SET @n = 0 /*!80300 , gtid_next = 'AUTOMATIC' */",
    );
    let committed = before..=jiff::Timestamp::now().as_millisecond();
    rig.once();

    let status: mysql::Row = rig.source.connection.query_first(show_log_status()).unwrap().unwrap();
    let file: String = status.get(0).unwrap();
    let events: Vec<(String, u64, String, u32, u64, String)> =
        rig.source.connection.query(format!("SHOW BINLOG EVENTS IN '{file}'")).unwrap();
    let starts = events.iter().filter(|event| event.2.starts_with("Gtid") && event.2 != "Gtid_list");
    let gtids: Vec<_> = starts.map(|event| event.5.trim_end_matches('\'').rsplit(['\'', ' ']).next()).collect();
    let offsets: Vec<_> = events
        .iter()
        .filter(|event| event.2.contains("_rows") && event.2 != "Annotate_rows")
        .map(|event| event.1)
        .collect();

    let thread = (release != Release::MariaDb).then(|| rig.source.connection.connection_id());

    let lines = lines(&rig);
    assert_eq!(lines.len(), 5);
    assert_eq!((&lines[0]["op"], &lines[0]["source"]["snapshot"]), (&json!("r"), &json!("true")));
    for (line, (op, event, row)) in lines[1..].iter().zip([("c", 0, 0), ("c", 0, 1), ("d", 1, 0), ("c", 1, 0)]) {
        let [commit, ms, us, ns] = [&line["source"]["ts_ms"], &line["ts_ms"], &line["ts_us"], &line["ts_ns"]]
            .map(|time| time.as_i64().unwrap());
        assert!(committed.contains(&commit) && ms >= *committed.end() && ms == us / 1000 && us == ns / 1000, "{line}");
        let expected = json!({
            "before": line["before"], "after": line["after"], "op": op, "transaction": null,
            "ts_ms": ms, "ts_us": us, "ts_ns": ns,
            "source": {
                "version": env!("CARGO_PKG_VERSION"), "connector": "mysql", "name": "rowtide", "ts_ms": commit,
                "snapshot": "false", "db": rig.source.database, "table": "t", "server_id": 77, "gtid": gtids[event],
                "file": file, "pos": offsets[event], "row": row, "thread": thread,
                "query": null,
            },
        });
        assert_eq!(*line, expected);
    }
}

#[test]
fn values_have_debeziums_encodings() {
    let mut rig = Rig::new();
    rig.source.run(
        "SET time_zone = '+02:00', sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (flag BIT(1), bits BIT(11), d DATE, \
         ms DATETIME(3), us DATETIME(4), ts TIMESTAMP NULL, ts2 TIMESTAMP(2) NULL, t TIME, b BINARY(2), p POINT, j JSON, \
         zero DATE, odd DATE); INSERT INTO t VALUES (1, 1027, '1969-12-31', '1970-01-01 00:00:01.5', \
         '1970-01-01 00:00:01.5', '2030-06-01 20:00:00', '2030-06-01 20:00:00.5', '-00:00:02', x'FF', POINT(1, 2), \
         '{\"a\": [1]}', '0000-00-00', '2031-02-31')",
    );
    rig.once();
    let expected = json!({
        "flag": true, "bits": "AwQ=", "d": -1, "ms": 1500, "us": 1_500_000, "ts": "2030-06-01T18:00:00Z",
        "ts2": "2030-06-01T18:00:00.50Z", "t": -2_000_000, "b": "/wA=", "j": "{\"a\": [1]}", "zero": null, "odd": "2031-02-31",
        "p": { "x": 1.0, "y": 2.0, "wkb": "AQEAAAAAAAAAAADwPwAAAAAAAABA", "srid": null },
    });
    assert_eq!(lines(&rig)[0]["after"], expected);
}
