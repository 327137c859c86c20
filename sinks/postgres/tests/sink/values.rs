//! Every type, by each way into a table.

use rowtide_core::Value::{Bit, Bytes, Date, Decimal, Double, Float, Int, Json, Null, Text, Timestamp, UInt};
use rowtide_core::{ColumnType as Type, DateTime, Op, Time, Value};

use crate::harness::*;

/// Writes each value by COPY and by a statement, and deletes it from a table without a key.
#[track_caller]
fn check(ty: Type, postgres_type: &str, cases: &[(Value<'_>, &str)]) {
    let (mut db, mut sink) = set_up();
    let t = table(&[("n", INT), ("v", ty), ("filler", text())], &[]);
    let cases = [cases, &[(Null, "NULL")]].concat();
    let enough_for_copy = "x".repeat(40_000);
    for filler in ["", &enough_for_copy] {
        let rows = || cases.iter().zip(0..).map(|(case, n)| [Int(n), case.0, Text(filler)]);
        sink.commit(events().copy(&t, rows()));
        assert_eq!(db.rows("SELECT v FROM shop.t ORDER BY n"), cases.iter().map(|case| case.1).collect::<Vec<_>>());
        sink.commit(events().each(Op::Delete, &t, rows()));
        assert_eq!(db.t(), [""; 0]);
    }
    let sql = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute
               WHERE attrelid = 'shop.t'::regclass AND attname = 'v'";
    assert_eq!(db.rows(sql), [postgres_type]);
}

#[test]
fn integers_get_the_smallest_type_that_holds_them() {
    let types =
        [(1, "smallint", "smallint"), (2, "smallint", "integer"), (3, "integer", "integer"), (4, "integer", "bigint")];
    for (bytes, signed, unsigned) in types {
        let (min, max) = (-1_i64 << (8 * bytes - 1), (1_i64 << (8 * bytes)) - 1);
        check(Type::Integer { bytes, unsigned: false }, signed, &[(Int(min), &min.to_string())]);
        check(Type::Integer { bytes, unsigned: true }, unsigned, &[(Int(max), &max.to_string())]);
    }
    check(BIGINT, "bigint", &[(Int(i64::MIN), "-9223372036854775808")]);
    let unsigned = [(UInt(u64::MAX), "18446744073709551615"), (UInt(0), "0"), (UInt(10_000), "10000")];
    check(Type::Integer { bytes: 8, unsigned: true }, "numeric(20,0)", &unsigned);
    check(Type::Year, "smallint", &[(Int(0), "0"), (Int(2155), "2155")]);
}

#[test]
fn decimals_keep_every_digit() {
    let cases: [(u8, u8, &[&str]); 4] = [
        (65, 30, &["98765432109876543210987654321098765.000000000000000000000000000001"]),
        (65, 0, &[&format!("-{}", "9".repeat(65)), "0"]),
        (18, 9, &["-0.000000004", "100000000.000000000", "0.000000000"]),
        (4, 4, &["-0.0050", "0.9999"]),
    ];
    for (precision, scale, values) in cases {
        let values: Vec<_> = values.iter().map(|&digits| (Decimal(digits), digits)).collect();
        check(Type::Decimal { precision, scale }, &format!("numeric({precision},{scale})"), &values);
    }
}

#[test]
fn floats_keep_every_bit() {
    let floats = [(Float(16_777_215.0), "1.6777215e+07"), (Float(-0.0), "-0"), (Float(f32::from_bits(1)), "1e-45")];
    check(Type::Float, "real", &floats);
    let doubles = [(Double(0.1 + 0.2), "0.30000000000000004"), (Double(f64::MAX), "1.7976931348623157e+308")];
    check(Type::Double, "double precision", &doubles);
}

#[test]
fn bits_keep_their_order() {
    check(Type::Bit { bits: 1 }, "bit(1)", &[(Bit(1), "1"), (Bit(0), "0")]);
    check(Type::Bit { bits: 11 }, "bit(11)", &[(Bit(1027), "10000000011")]);
    let wide = 0xF1E2_D3C4_B5A6_9788;
    check(Type::Bit { bits: 64 }, "bit(64)", &[(Bit(wide), &format!("{wide:b}"))]);
}

#[test]
fn strings_stay_as_they_are() {
    let awkward = "\"); DROP TABLE x; --'\t\\N\n张🙂";
    check(text(), "text", &[(Text(awkward), awkward), (Text(""), ""), (Text("a\0b"), "a␀b")]);
    check(Type::Enum { labels: vec![] }, "text", &[(Text("x,y"), "x,y")]);
    check(Type::Binary { fixed_length: None }, "bytea", &[(Bytes(b"\xAB\0"), "\\xab00"), (Bytes(b""), "\\x")]);
}

#[test]
fn json_loses_only_its_nul_characters() {
    let same = |json| (Json(json), json);
    let cases = [
        same(r#"{"d": 0.50, "u": 18446744073709551615}"#),
        same("null"),
        same(r#"["\\u0000", "\\\\u0000"]"#),
        (Json(r#"{"k\u0000": "\\\u0000 \"\u0000"}"#), r#"{"k␀": "\\␀ \"␀"}"#),
        (Json(r#"[{"k\u0000": 1}, {"k␀": 2}]"#), r#"[{"k␀": 1}, {"k␀": 2}]"#),
    ];
    check(Type::Json, "jsonb", &cases);
}

#[test]
fn dates_and_times() {
    let dates = [
        (Date(date(1000, 1, 1)), "1000-01-01"),
        (Date(date(0, 1, 1)), "0001-01-01 BC"),
        (Date(date(0, 0, 0)), "NULL"),
        (Date(date(2031, 2, 31)), "NULL"),
    ];
    check(Type::Date, "date", &dates);
    let last = DateTime { date: date(9999, 12, 31), hour: 23, minute: 59, second: 59, microsecond: 999_999 };
    let times = [(Value::DateTime(last), "9999-12-31 23:59:59.999999"), (Value::DateTime(DateTime::default()), "NULL")];
    check(Type::DateTime { precision: 6 }, "timestamp without time zone", &times);
    let instant = (Timestamp(DateTime::from_unix(i32::MAX as u32, 250_000)), "2038-01-19 03:14:07.25+00");
    check(Type::Timestamp { precision: 6 }, "timestamp with time zone", &[instant]);
    let spans = [
        (Value::Time(Time::new(true, 838, 59, 59, 0)), "-838:59:59"),
        (Value::Time(Time::new(true, 0, 0, 0, 1)), "-00:00:00.000001"),
        (Value::Time(Time::new(false, 24, 0, 0, 0)), "24:00:00"),
    ];
    check(Type::Time { precision: 6 }, "interval", &spans);
}
