//! Which documents there are after changes, re-copies and restarts.

use rowtide_core::{Date, DateTime, Event, Op, Origin, Time, Value};
use serde_json::json;

use crate::harness::{INT, Rig, TEXT, pair, pairs, table};

/// Keyed and keyless tables get changes that need not be valid, in groups small and large.
#[test]
fn random_changes_match_a_model() {
    for (seed, key) in [(1, &[0][..]), (2, &[0]), (3, &[]), (4, &[])] {
        let (mut rig, mut random, table) = (Rig::new(), fastrand::Rng::with_seed(seed), pairs("t", key));
        // The rows that readers see, and those of a re-copy.
        let mut model = (Vec::<(i64, &str)>::new(), None::<Vec<_>>);
        let mut flushed = model.clone();
        rig.start_copy(&table);
        rig.flush();
        for _ in 0..60 {
            for _ in 0..*random.choice(&[1, 5, 150]).unwrap() {
                let (id, v) = (random.i64(-30..30), *random.choice(&["a", "b"]).unwrap());
                let op = *random.choice(&[Op::Read, Op::Create, Op::Update, Op::Delete]).unwrap();
                let old = if op == Op::Update { &pair(id, "a")[..] } else { &[] };
                rig.change(&table, op, &[old, &pair(id, v)].concat());
                let rows = model.1.as_mut().unwrap_or(&mut model.0);
                let goes = |row: &(i64, &str)| match op {
                    _ if !key.is_empty() => row.0 == id,
                    Op::Update => *row == (id, "a"),
                    _ => op == Op::Delete && *row == (id, v),
                };
                if let Some(at) = rows.iter().position(goes) {
                    rows.remove(at);
                }
                rows.extend((op != Op::Delete).then_some((id, v)));
            }
            match random.u8(..10) {
                0 => {
                    rig.start_copy(&table);
                    model.1 = Some(Vec::new());
                }
                1 | 2 if model.1.is_some() => {
                    rig.event(Event::CopyEnd(&table));
                    model.0 = model.1.take().unwrap();
                }
                3 | 4 => {
                    rig.reopen();
                    model = flushed.clone();
                }
                5 => rig.write(),
                _ => {
                    rig.flush();
                    flushed = model.clone();
                }
            }
            for v in ["a", "b"] {
                let mut expected: Vec<_> = flushed.0.iter().filter(|row| row.1 == v).map(|row| row.0).collect();
                expected.sort();
                assert_eq!(rig.ids(v), expected, "seed {seed}");
            }
        }
    }
}

#[test]
fn rows_in_key_order_need_no_deletes_even_after_a_restart() {
    let (mut rig, table) = (Rig::new(), pairs("t", &[0]));
    let stamp = |rig: &Rig| rig.reader.searcher().unwrap().index().load_metas().unwrap().opstamp;
    let mut operations = |ids: std::ops::Range<i64>| {
        rig.reopen();
        let before = stamp(&rig);
        ids.for_each(|id| rig.change(&table, Op::Read, &pair(id, "v")));
        rig.flush();
        stamp(&rig) - before
    };
    let [first, next, replayed] = [-10..10, 90..110, 90..110].map(&mut operations);
    assert!(first < 30 && next < 30 && replayed >= 40, "{first} {next} {replayed}");
    assert_eq!(rig.ids("*").len(), 40);
}

#[test]
fn keys_of_any_length_and_content_stay_apart() {
    let (mut rig, table) = (Rig::new(), table("t", &[("id", INT), ("a", TEXT), ("b", TEXT)], &[1, 2]));
    let long = "k".repeat(70_000);
    let keys = [("a\0", ""), ("a", "\0"), ("a", ""), ("", "a"), ("A", ""), (&long, "1"), (&long, "2")];
    let row = |id: usize| [Value::Int(id as i64), Value::Text(keys[id].0), Value::Text(keys[id].1)];
    (0..14).for_each(|id| rig.change(&table, Op::Create, &row(id % 7)));
    rig.flush();
    rig.change(&table, Op::Delete, &row(5));
    rig.flush();
    assert_eq!(rig.ids("*"), [0, 1, 2, 3, 4, 6]);
}

#[test]
fn a_table_that_leaves_takes_its_documents_and_its_re_copy_along() {
    let (mut rig, tables) = (Rig::new(), ["a", "ab", "b"].map(|name| pairs(name, &[0])));
    (0..).zip(&tables).for_each(|(id, table)| rig.change(table, Op::Read, &pair(id, "v")));
    rig.start_copy(&tables[0]);
    rig.change(&tables[0], Op::Read, &pair(7, "v"));
    rig.flush();
    rig.event(Event::Dropped(&tables[0].name, &Origin::default()));
    rig.event(Event::Deselected(&tables[2].name, &Origin::default()));
    rig.flush();
    assert_eq!((rig.ids("*"), rig.side_files()), (vec![1], 1));
    assert!(rig.reader.search_table("db.a", "*", 1).is_err());
}

#[test]
fn values_are_stored_exactly_by_a_first_copy_and_through_a_spool() {
    let (date, digits) = (Date { year: 2031, month: 2, day: 31 }, format!("-{}.{}", "9".repeat(35), "0".repeat(30)));
    let moment = DateTime { date, hour: 1, minute: 2, second: 3, microsecond: 4 };
    let cases = [
        (Value::Null, json!(null)),
        (Value::Int(i64::MIN), json!(i64::MIN)),
        (Value::UInt(u64::MAX), json!(u64::MAX)),
        (Value::Bit(u64::MAX), json!(u64::MAX)),
        (Value::Float(0.1), json!(0.1)),
        (Value::Double(2.225073858507201e-308), json!(2.225073858507201e-308)),
        (Value::Decimal(&digits), json!(digits)),
        (Value::Text("a\0b"), json!("a\0b")),
        (Value::Json("[1.0]"), json!("[1.0]")),
        (Value::Bytes(&[0, 255]), json!("AP8=")),
        (Value::Date(date), json!("2031-02-31")),
        (Value::DateTime(moment), json!("2031-02-31 01:02:03.000004")),
        (Value::Timestamp(DateTime::default()), json!("0000-00-00 00:00:00.000000")),
        (Value::Time(Time { micros: -1 }), json!("-00:00:00.000001")),
    ];
    let (mut rig, table) = (Rig::new(), pairs("t", &[0]));
    for copy in 0..2 {
        rig.start_copy(&table);
        (0..).zip(&cases).for_each(|(id, case)| rig.change(&table, Op::Read, &[Value::Int(100 * copy + id), case.0]));
        rig.event(Event::CopyEnd(&table));
        rig.flush();
        for (id, (_, stored)) in (100 * copy..).zip(&cases) {
            assert_eq!(rig.reader.search(&format!("id:{id}"), 1).unwrap()[0].row["v"], *stored);
        }
    }
}
