//! Rows as serde structs.

use std::collections::BTreeMap;

use rowtide_model::{Column, ColumnType, Date, DateTime, Table, TableName, Time, Value, ValueBuffer};
use serde::Deserialize;

/// A one-row table. Only a SET's type matters to what is read.
fn table(fields: &[(&str, Value<'_>)]) -> (Table, ValueBuffer) {
    let mut values = ValueBuffer::default();
    fields.iter().for_each(|(_, value)| values.push(*value));
    let ty = |name| if name == "tags" { ColumnType::Set { labels: Vec::new() } } else { ColumnType::Json };
    let columns = fields.iter().map(|&(name, _)| Column::new(name, ty(name))).collect();
    (Table::new(TableName::new("shop", "orders"), columns, Vec::new()), values)
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Label {
    Paid,
    Gift,
}

#[test]
fn every_kind_of_value_reads_into_its_natural_type() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Id(u64);
    #[derive(Debug, Deserialize, PartialEq)]
    struct Order<'a> {
        id: Id,
        rush: bool,
        city: &'a str,
        note: Option<String>,
        status: Label,
        tags: Vec<Label>,
        exact: String,
        rough: f64,
        whole: i128,
        attrs: BTreeMap<String, Vec<u8>>,
        raw: String,
        bytes: Vec<u8>,
        uuid: [u8; 2],
        day: jiff::civil::Date,
        never: Option<jiff::civil::Date>,
        local: jiff::civil::DateTime,
        instant: jiff::Timestamp,
        micros: i64,
    }
    let (date, json) = (Date { year: 2031, month: 4, day: 5 }, Value::Json(r#"{"a": [1, 2]}"#));
    let time = DateTime { date, hour: 6, minute: 7, second: 8, microsecond: 900_000 };
    let (table, values) = table(&[
        ("id", Value::UInt(u64::MAX)),
        ("unused", Value::Json("not read")),
        ("rush", Value::Int(5)),
        ("city", Value::Text("Zürich")),
        ("note", Value::Null),
        ("status", Value::Text("paid")),
        ("tags", Value::Text("paid,gift")),
        ("exact", Value::Decimal("-0.0050")),
        ("rough", Value::Decimal("12.50")),
        ("whole", Value::Decimal("-100000000000000000000")),
        ("attrs", json),
        ("raw", json),
        ("bytes", Value::Bytes(&[0, 255])),
        ("uuid", Value::Bytes(&[1, 2])),
        ("day", Value::Date(date)),
        ("never", Value::Date(Date::default())),
        ("local", Value::DateTime(time)),
        ("instant", Value::Timestamp(time)),
        ("micros", Value::Time(Time { micros: -7 })),
    ]);
    let expected = Order {
        id: Id(u64::MAX),
        rush: true,
        city: "Zürich",
        note: None,
        status: Label::Paid,
        tags: vec![Label::Paid, Label::Gift],
        exact: "-0.0050".into(),
        rough: 12.5,
        whole: -100_000_000_000_000_000_000,
        attrs: [("a".into(), vec![1, 2])].into(),
        raw: r#"{"a": [1, 2]}"#.into(),
        bytes: vec![0, 255],
        uuid: [1, 2],
        day: jiff::civil::date(2031, 4, 5),
        never: None,
        local: jiff::civil::datetime(2031, 4, 5, 6, 7, 8, 900_000_000),
        instant: "2031-04-05T06:07:08.9Z".parse().unwrap(),
        micros: -7,
    };
    assert_eq!(values.row(&table, 0).deserialize::<Order>().unwrap(), expected);
}

#[test]
fn a_tuple_goes_by_order_and_an_error_names_the_column() {
    let (table, values) =
        table(&[("id", Value::Int(300)), ("total", Value::Decimal("1.5")), ("tags", Value::Text(""))]);
    let row = values.row(&table, 0);
    assert_eq!(row.deserialize::<(i16, f32, Vec<Label>)>().unwrap(), (300, 1.5, vec![]));
    let message = row.deserialize::<(u8, f32, String)>().unwrap_err().to_string();
    assert!(
        message.contains("shop.orders") && message.contains(r#"column "id""#) && message.contains("u8"),
        "{message}"
    );
    assert!(row.deserialize::<(i16, i64, String)>().unwrap_err().to_string().contains(r#"column "total""#));
    assert!(row.deserialize::<(i16, i128, String)>().unwrap_err().to_string().contains(r#"column "total""#));
}

#[test]
fn bytes_read_as_a_slice_or_as_any_json() {
    let (table, values) = table(&[("bytes", Value::Bytes(&[0, 255]))]);
    assert_eq!(values.row(&table, 0).deserialize::<(&[u8],)>().unwrap().0, [0, 255]);
    assert_eq!(
        values.row(&table, 0).deserialize::<serde_json::Value>().unwrap(),
        serde_json::json!({ "bytes": [0, 255] })
    );
}
