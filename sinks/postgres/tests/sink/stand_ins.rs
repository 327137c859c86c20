//! Values that Postgres cannot hold.

use rowtide_core::Value::{Date, Int, Json, Text};
use rowtide_core::{ColumnType, DateTime, Event, Value};

use crate::harness::*;

#[test]
fn originals_follow_their_rows() {
    let (mut db, mut sink) = set_up();
    let t = table(&[("id", INT), ("d", ColumnType::Date), ("v", text()), ("j", ColumnType::Json)], &[0]);
    let bad = |id| [Int(id), Date(date(2031, 2, 31)), Text("a\0b"), Json(r#""\u0000""#)];
    let good = |id| [Int(id), Date(date(0, 0, 0)), Text("␀"), Json(r#""\\u0000""#)];
    let records =
        |id| ["d|2031-02-31|1", r#"j|"\\u0000"|1"#, r"v|a\000b|1"].map(|record| format!(r#"{{"id": {id}}}|{record}"#));
    sink.commit(events().copy(&t, [bad(1), bad(2), good(3)]));
    assert_eq!(db.originals(), [records(1), records(2)].concat());

    sink.restart();
    sink.commit(events().update(&t, &bad(1), &good(1)).delete(&t, &bad(2)).update(&t, &good(3), &bad(3)));
    assert_eq!(db.originals(), records(3));

    sink.commit(events().start(&t).insert(&t, &bad(9)));
    sink.commit(events().copy(&t, [good(3), bad(4)]));
    assert_eq!(db.originals(), records(4));

    sink.commit(events().event(Event::Dropped(&t.name, &Default::default())));
    assert_eq!(db.originals(), [""; 0]);
}

#[test]
fn without_a_key_originals_are_counted() {
    let (mut db, mut sink) = set_up();
    let t = table(&[("d", ColumnType::Date)], &[]);
    let february = |day| [Date(date(2031, 2, day))];
    sink.commit(events().copy(&t, [february(30), february(30), february(31), [Value::Null]]));
    assert_eq!(db.originals(), [r#"{"d": null}|d|2031-02-30|2"#, r#"{"d": null}|d|2031-02-31|1"#]);
    sink.commit(events().delete(&t, &february(30)).delete(&t, &february(31)));
    assert_eq!(db.t(), ["NULL", "NULL"]);
    assert_eq!(db.originals(), [r#"{"d": null}|d|2031-02-30|1"#]);
}

#[test]
fn a_zero_date_in_a_key_is_minus_infinity() {
    let (mut db, mut sink) = set_up();
    let t = table(&[("d", ColumnType::Date), ("at", ColumnType::DateTime { precision: 0 })], &[0, 1]);
    let zero = [Date(date(0, 0, 0)), Value::DateTime(DateTime::default())];
    sink.commit(events().copy(&t, [zero]));
    assert_eq!(db.t(), ["-infinity|-infinity"]);
    sink.commit(events().delete(&t, &zero));
    assert_eq!((db.t(), db.originals()), (vec![], vec![]));
}

#[test]
fn two_keys_never_merge() {
    let cases = [
        (text(), Text("a\0"), Text("a␀"), [r#""a\0""#, r#""a␀""#]),
        (text(), Text("\0␀"), Text("␀\0"), [r#""\0␀""#, r#""␀\0""#]),
        (ColumnType::Date, Date(date(0, 0, 0)), Date(date(2031, 2, 31)), ["0000-00-00", "2031-02-31"]),
    ];
    for (ty, a, b, shown) in cases {
        let (mut db, mut sink) = set_up();
        let t = table(&[("n", INT), ("k", ty)], &[1]);
        let words = ["shop.t", shown[0], shown[1]];
        for (first, second) in [([Int(1), a], [Int(2), b]), ([Int(1), b], [Int(2), a])] {
            assert_fatal(sink.try_commit(events().copy(&t, [first, second])), &words);
            sink.restart();
            sink.commit(events().copy(&t, [first]));
            assert_fatal(sink.try_commit(events().insert(&t, &second)), &words);
            sink.restart();
            assert_fatal(sink.try_commit(events().insert(&t, &second)), &words);
            sink.restart();

            sink.commit(events().delete(&t, &second));
            assert_eq!(db.rows("SELECT n FROM shop.t"), ["1"]);
            sink.commit(events().delete(&t, &first).insert(&t, &second));
            assert_eq!(db.rows("SELECT n FROM shop.t"), ["2"]);
        }
    }
}

#[test]
fn two_json_keys_never_merge() {
    let (_db, mut sink) = set_up();
    let t = table(&[("id", INT), ("j", ColumnType::Json)], &[0]);
    let row = [Int(7), Json(r#"[{"a": {"k\u0000": 1, "k␀": 2}}]"#)];
    assert_fatal(sink.try_commit(events().copy(&t, [row])), &["shop.t", "row (7)", "\"j\""]);
}
