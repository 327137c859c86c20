//! What queries find.

use rowtide_core::{ColumnType, Date, DateTime, Op, Time, Value};
use rowtide_tantivy::SearchError;

use crate::harness::{INT, Rig, TEXT, table};

/// An index whose row `n` has the `n`th of `values` in the column `V`.
fn index(ty: ColumnType, values: &[Value<'_>]) -> Rig {
    let (mut rig, table) = (Rig::new(), table("t", &[("id", INT), ("V", ty)], &[0]));
    (0..).zip(values).for_each(|(id, &value)| rig.change(&table, Op::Read, &[Value::Int(id), value]));
    rig.flush();
    rig
}

fn check(rig: &Rig, cases: &[(&str, &[i64])]) {
    cases.iter().for_each(|(query, ids)| assert_eq!(rig.ids(query), *ids, "{query:.80}"));
}

#[test]
fn text_in_any_case_accent_and_script() {
    let long = "x".repeat(66_000);
    let texts = [
        "Zürich Straße, ŁÓDŹ",
        "Zu\u{308}rich ΟΔΌΣ Москва",
        "我住在上海市。北京很远",
        "東京のｶﾞｲﾄﾞブックをiPhoneで読む",
        "서울특별시에서 왔습니다",
        "O'Brien's red chair, ＦＵＬＬ\0width 🎉",
        &format!("{} end", &long[..1000]),
        &long,
        "chair red mail@example.com",
    ];
    let rig = index(TEXT, &texts.map(Value::Text));
    #[rustfmt::skip]
    check(&rig, &[
        ("ZURICH", &[0, 1]), ("v:zürich strasse lodz", &[0]), ("οδος москва", &[1]),
        ("上海", &[2]), ("海", &[2]), ("海上", &[]), ("市北", &[]), ("京", &[2, 3]), ("上海市。北京", &[2]),
        ("ガイド", &[3]), ("カイト", &[]), ("iphone", &[3]), ("서울", &[4]), ("특별시", &[4]), ("서우", &[]),
        ("o'brien", &[5]), ("full width", &[5]), ("🎉", &[5]), ("mail@example.com", &[8]),
        (&format!("\"{} end\"", &long[..1000]), &[6]), (&format!("{}*", &long[..300]), &[6, 7]),
        ("red chair", &[5, 8]), ("red & chair", &[5, 8]), ("\"red chair\"", &[5]), ("\"red ch\"*", &[5]), ("zur*", &[0, 1]),
        ("red -mail", &[5]), ("chair -\"chair red\"", &[5]), ("京 -北京", &[3]),
        ("red AND NOT mail", &[5]), ("lodz OR mail", &[0, 8]), ("zurich lodz OR mail", &[0]),
        ("v:(lodz OR mail)", &[0, 8]), ("v: IN [lodz mail]", &[0, 8]), ("v:* -id:>0", &[0]), ("&", &[]),
    ]);
}

#[test]
fn numbers_compare_exactly_whatever_their_type() {
    let (huge, next) = ("9".repeat(64) + "8", "9".repeat(65));
    #[rustfmt::skip]
    let rig = index(INT, &[
        Value::Double(-1e300), Value::Int(i64::MIN), Value::Decimal("-10.50"), Value::Int(-10), Value::Double(-0.0),
        Value::Decimal("0.0050"), Value::Float(0.1), Value::Int(10), Value::Decimal("10.01"), Value::Double(20.0),
        Value::Int(100), Value::UInt(u64::MAX - 1), Value::UInt(u64::MAX), Value::Decimal(&huge), Value::Decimal(&next),
        Value::Null,
    ]);
    #[rustfmt::skip]
    check(&rig, &[
        ("v:[10 TO 20]", &[7, 8, 9]), ("v:{10 TO 20.0}", &[8]), ("v:[9.99 TO 10.001]", &[7]), ("v:[20 TO 10]", &[]),
        ("v:10.0", &[7]), ("v:1e2", &[10]), ("v:0", &[4]), ("v:0.1", &[6]), ("v:.005", &[5]), ("v:-10.5", &[2]),
        ("v:<-10", &[0, 1, 2]), ("v:[-10.5 TO 0}", &[2, 3]), ("v:{-10.5 TO 0]", &[3, 4]), ("v:18446744073709551615", &[12]),
        (&format!("v:>{huge}"), &[14]), ("v:[1e20 TO *]", &[13, 14]), ("-v:*", &[15]), ("v: IN [10 20]", &[7, 9]),
    ]);
}

#[test]
fn dates_and_times_by_value_and_range() {
    let date = |year, month, day| Date { year, month, day };
    let at = |date, hour, microsecond| DateTime { date, hour, minute: 59, second: 59, microsecond };
    #[rustfmt::skip]
    let rig = index(ColumnType::Date, &[
        Value::Date(date(0, 0, 0)), Value::Date(date(1000, 1, 1)), Value::DateTime(at(date(2023, 12, 31), 23, 999_999)),
        Value::Date(date(2024, 1, 1)), Value::Timestamp(at(date(2024, 1, 1), 8, 500_000)),
        Value::Date(date(2031, 2, 31)), Value::DateTime(at(date(9999, 12, 31), 23, 0)),
    ]);
    #[rustfmt::skip]
    check(&rig, &[
        ("v:>=2024-01-01", &[3, 4, 5, 6]), ("v:>2024-01-01", &[5, 6]), ("v:2024-01-01", &[3, 4]), ("v:2023", &[2]),
        ("v:[1000-01-01 TO 2023-12-31]", &[1, 2]), ("v:<1000-01-01", &[0]), ("v:2031-02-31", &[5]), ("v:9999-12", &[6]),
        ("v:\"2024-01-01 08:59:59.5\"", &[4]), ("v:{2024-01-01T00:00:00Z TO 2024-01-01T09:00:00Z]", &[4]),
    ]);
    let times =
        [(true, 1), (false, 8), (false, 838)].map(|(minus, hours)| Value::Time(Time::new(minus, hours, 30, 0, 0)));
    let rig = index(ColumnType::Time { precision: 0 }, &times);
    check(&rig, &[("v:<0:00", &[0]), ("v:\"08:30:00\"", &[1]), ("v:>08:30", &[2]), ("v:\"-01:30:00\"", &[0])]);
}

#[test]
fn awkward_column_names_and_json() {
    let columns = [("id", INT), ("a.b", TEXT), ("it's \"x\"", TEXT), ("j", ColumnType::Json)];
    let (mut rig, table) = (Rig::new(), table("t", &columns, &[0]));
    let json = Value::Json(r#"{"tags": ["one\ntwo\u0001three\\four"], "sku": 42}"#);
    rig.change(&table, Op::Read, &[Value::Int(0), Value::Text("dot"), Value::Text("quote"), json]);
    rig.flush();
    check(&rig, &[("a.b:dot", &[0]), (r#"it\'s\ \"x\":quote"#, &[0]), ("a.b:quote", &[])]);
    check(&rig, &[("\"one two three four\"", &[0]), ("j:\"sku 42\"", &[0])]);
}

#[test]
fn hits_are_ranked_and_show_the_match() {
    let far = format!("{} a Red Chair, a red lamp {}", "é ".repeat(500), "é ".repeat(500));
    let rig = index(TEXT, &[Value::Text(&far), Value::Text("red chair")]);
    let hits = rig.reader.search("\"red chair\" OR lam* -blue", 5).unwrap();
    let snippet = &hits.iter().find(|hit| hit.key["id"] == 0).unwrap().snippets[0];
    assert!(snippet.parts().filter(|part| part.1).map(|part| part.0).eq(["Red Chair", "lamp"]));
    assert!(snippet.text.len() < 220 && snippet.text.starts_with('…') && snippet.text.ends_with('…'));
    assert!(rig.reader.search("chair", 5).unwrap().iter().map(|hit| &hit.key["id"]).eq([1, 0].iter()));
}

#[test]
fn no_query_panics_or_hangs() {
    let rig = index(TEXT, &[Value::Text("a b 上海")]);
    for opening in ["(", "v:(", "(+", "NOT ", "(a OR ", "-(a ", "(v:", "v:(a AND "] {
        for (depth, closed) in [(50, 50), (50, 49), (50, 0), (3000, 3000)] {
            let outcome = rig.reader.search(&format!("{}a{}", opening.repeat(depth), ")".repeat(closed)), 1);
            assert!(matches!(outcome, Ok(_) | Err(SearchError::Query(_))), "{opening}: {outcome:?}");
        }
    }
    let pieces: Vec<_> =
        "a|b|上|v:|id:|1|-|+|*|\"|'|(|)|[|]|{|}| TO | | | OR | AND |NOT |IN |>|=|^|~|/|\\|.|e|\0".split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let query: String = (0..random.usize(..8)).map(|_| *random.choice(&pieces).unwrap()).collect();
        assert!(!matches!(rig.reader.search(&query, 1), Err(SearchError::Index(_))), "{query:?}");
    }
}

#[test]
fn a_time_needs_no_quotes() {
    let times = [1_000_000, -1_000_000, 61_000_000].map(|micros| Value::Time(rowtide_core::Time { micros }));
    let rig = index(ColumnType::Time { precision: 0 }, &times);
    check(&rig, &[("v:00:00:01", &[0]), ("v:-00:00:01", &[1]), ("id:2 v:00:01:01", &[2])]);
}

#[test]
fn a_wildcard_that_is_not_supported_is_refused() {
    let rig = index(ColumnType::Json, &[Value::Json("\"Zürich?\"")]);
    for query in ["zurich~1", "z*ch", "z?rich", "v:*ich"] {
        assert!(matches!(rig.reader.search(query, 1), Err(SearchError::Query(_))), "{query}");
    }
    check(&rig, &[("zurich?", &[0]), ("zur*", &[0]), ("\"*zurich\"", &[0])]);
}
