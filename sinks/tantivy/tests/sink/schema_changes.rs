//! Documents follow a table's schema.

use rowtide_core::ColumnSource::{Added, Kept};
use rowtide_core::{ColumnType, Date, DateTime, Event, Op, Origin, Time, Value};
use rowtide_tantivy::SearchReader;

use crate::harness::{INT, Rig, TEXT, pair, pairs, table};

#[test]
fn columns_are_added_dropped_and_swapped_in_one_switch() {
    for key in [&[0][..], &[]] {
        let mut rig = Rig::new();
        let before = table("t", &[("id", INT), ("a", TEXT), ("b", TEXT), ("gone", TEXT)], key);
        let after = table("t", &[("id", INT), ("b", TEXT), ("a", TEXT), ("n", INT)], key);
        let row = |id, last| [Value::Int(id), Value::Text("left"), Value::Text("right"), last];
        (1..=3).for_each(|id| rig.change(&before, Op::Read, &row(id, Value::Text("old"))));
        rig.flush();
        for is_kept in [false, true] {
            rig.change(&before, Op::Delete, &row(1, Value::Text("old")));
            rig.change(&before, Op::Create, &row(4, Value::Text("old")));
            rig.alter(&before, &after, &[Kept(0), Kept(1), Kept(2), Added(Value::Int(6))]);
            rig.change(&after, Op::Delete, &row(2, Value::Int(6)));
            rig.write();
            assert_eq!(rig.ids("a:left gone:old"), [1, 2, 3]);
            if !is_kept {
                rig.reopen();
            }
        }
        rig.flush();
        assert_eq!(rig.ids("a:right b:left n:6"), [3, 4]);
        assert_eq!(rig.ids("old OR a:left"), [0; 0]);
        assert_eq!(rig.rows("t", "id:3"), [r#"{"a":"right","b":"left","id":3,"n":6}"#]);
    }
}

/// By the second rewrite, the writer itself has no use for the segment that readers see.
#[test]
fn the_last_flush_keeps_its_files_until_the_next() {
    let mut rig = Rig::new();
    let tables = ["a", "b", "c"].map(|name| table("t", &[("id", INT), (name, TEXT)], &[0]));
    rig.change(&tables[0], Op::Read, &pair(1, "v"));
    rig.flush();
    for is_kept in [false, true] {
        tables.windows(2).for_each(|pair| rig.alter(&pair[0], &pair[1], &[Kept(0), Kept(1)]));
        rig.write();
        assert_eq!(SearchReader::open(rig.folder.path()).unwrap().search("a:v", 9).unwrap().len(), 1);
        if !is_kept {
            rig.reopen();
        }
    }
    rig.flush();
    assert_eq!(rig.ids("c:v"), [1]);
    let files = std::fs::read_dir(rig.folder.path()).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(files.filter(|path| path.extension().is_some_and(|ending| ending == "store")).count(), 1);
}

#[test]
fn a_moved_widened_or_new_null_column_rewrites_nothing() {
    for (old_key, new_key) in [(&[0][..], &[2][..]), (&[], &[])] {
        let mut rig = Rig::new();
        let before = table("t", &[("id", ColumnType::Integer { bytes: 2, unsigned: false }), ("v", TEXT)], old_key);
        let after = table("t", &[("n", INT), ("v", TEXT), ("id", INT)], new_key);
        let segments = |rig: &Rig| rig.reader.searcher().unwrap().generation().segments().clone();
        (1..=2).for_each(|id| rig.change(&before, Op::Read, &pair(id, "v")));
        rig.flush();
        let untouched = segments(&rig);
        rig.alter(&before, &after, &[Added(Value::Null), Kept(1), Kept(0)]);
        rig.flush();
        assert_eq!(segments(&rig), untouched);
        rig.change(&after, Op::Delete, &[Value::Null, Value::Text("v"), Value::Int(1)]);
        rig.flush();
        assert_eq!(rig.rows("t", "-n:*"), [r#"{"id":2,"n":null,"v":"v"}"#]);
    }
}

#[test]
fn values_of_every_type_outlast_a_rewrite() {
    let date = Date { year: 2031, month: 2, day: 31 };
    let moment = DateTime { date, hour: 23, minute: 59, second: 58, microsecond: 70 };
    let cells = [
        (INT, Value::Int(i64::MIN)),
        (ColumnType::Integer { bytes: 8, unsigned: true }, Value::UInt(u64::MAX)),
        (ColumnType::Float, Value::Float(7.038531e-26)),
        (ColumnType::Double, Value::Double(-0.0)),
        (ColumnType::Double, Value::Double(1e300)),
        (ColumnType::Decimal { precision: 9, scale: 4 }, Value::Decimal("-0.0050")),
        (ColumnType::Bit { bits: 64 }, Value::Bit(u64::MAX)),
        (TEXT, Value::Text("\"\0é")),
        (ColumnType::Json, Value::Json(r#"{"a": "x\nword"}"#)),
        (ColumnType::Binary { fixed_length: None }, Value::Bytes(b"\0\xFF")),
        (ColumnType::Date, Value::Date(date)),
        (ColumnType::DateTime { precision: 6 }, Value::DateTime(moment)),
        (ColumnType::Timestamp { precision: 0 }, Value::Timestamp(DateTime::default())),
        (ColumnType::Time { precision: 6 }, Value::Time(Time::new(true, 838, 0, 1, 5))),
        (ColumnType::Year, Value::Null),
    ];
    let [before, after] = ["old", "c"].map(|prefix| {
        let names: Vec<_> = (0..cells.len()).map(|at| format!("{prefix}{at}")).collect();
        table("t", &Vec::from_iter(names.iter().zip(&cells).map(|(name, cell)| (&**name, cell.0.clone()))), &[])
    });
    let (mut rig, values) = (Rig::new(), cells.each_ref().map(|cell| cell.1));
    rig.change(&before, Op::Read, &values);
    rig.alter(&before, &after, &Vec::from_iter((0..cells.len()).map(Kept)));
    rig.change(&after, Op::Create, &values);
    rig.flush();
    let rows = rig.rows("t", "c2:>0 c5:<0 c8:word c10:2031-02 c11:2031 c12:* c13:* -c14:*");
    assert!(rows.len() == 2 && rows[0] == rows[1], "{rows:?}");
    (0..2).for_each(|_| rig.change(&after, Op::Delete, &values));
    rig.flush();
    assert_eq!(rig.rows("t", "*"), [""; 0]);
}

#[test]
fn after_a_gap_old_rows_stay_and_changes_go_on() {
    let (mut rig, old) = (Rig::new(), pairs("t", &[0]));
    let [new, renamed] = ["v", "w"].map(|name| table("t", &[("id", INT), (name, ColumnType::Date)], &[0]));
    rig.change(&old, Op::Read, &pair(1, "text"));
    rig.start_copy(&old);
    rig.event(Event::Gap { table: &new, reason: "a column was converted", origin: &Origin::default() });
    rig.change(&new, Op::Create, &[Value::Int(2), Value::Date(Date::default())]);
    rig.alter(&new, &renamed, &[Kept(0), Kept(1)]);
    rig.flush();
    assert_eq!(rig.rows("t", "*"), [r#"{"id":1,"w":"text"}"#, r#"{"id":2,"w":"0000-00-00"}"#]);
}
