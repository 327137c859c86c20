//! A row event, or a row of a copy, under a schema that fits a table map.
//!
//! The input is two bytes that choose the schema, the event's type, the map's length in two bytes, the map, and the
//! event's body. With a type that no row event has, the body is a row of a copy.

use std::sync::Arc;

use rowtide_decode::{DecodeError, JsonStyle, ResultPlan, RowPlan, RowsEvent, TableMap};
use rowtide_format::DebeziumEncoder;
use rowtide_model::{Batch, BatchBuilder, ColumnType, Op, Origin, Table, Value};

use crate::assert_is_json;
use crate::binlog::{self, LARGEST_SEED};
use crate::schema::Layout;

/// The rows before any error are whole, and encode as valid JSON.
pub fn check(input: &[u8]) -> bool {
    let Some((&[low, high, event_type, length @ ..], rest)) = input.split_first_chunk::<5>() else { return false };
    let Some((map, body)) = rest.split_at_checked(u16::from_le_bytes(length).into()) else { return false };
    let Some(layout) = Layout::of(map) else { return TableMap::parse(map).is_ok() };
    let table = Arc::new(layout.table(u16::from_le_bytes([low, high])));
    if table.columns.is_empty() {
        return false;
    }
    let mut batch = BatchBuilder::default();
    batch.begin_group(table.clone(), Origin::default());
    match RowsEvent::parse(event_type, body) {
        Ok(Some(event)) => {
            let style = JsonStyle { drops_point_zero: low & 1 == 1, encodes_all_binaries: low & 2 == 2 };
            let plan = |map| RowPlan::new(&TableMap::parse(map)?, table.clone(), style);
            let decoded = plan(map).or_else(|_| plan(layout.required)).and_then(|plan| {
                _ = plan.op(&event);
                plan.decode(&event, &mut batch, &mut Vec::new())
            });
            check_logged(&batch.finish());
            decoded.is_ok()
        }
        Ok(None) => {
            let is_accepted = copy(table, layout.types, body, &mut batch).is_ok();
            // The server prints a copied decimal or JSON value, and is believed.
            encoded(&batch.finish());
            is_accepted
        }
        Err(_) => false,
    }
}

fn copy(table: Arc<Table>, logged_types: &[u8], row: &[u8], batch: &mut BatchBuilder) -> Result<(), DecodeError> {
    let result_type = |(column, &logged): (&rowtide_model::Column, &u8)| match column.ty {
        ColumnType::Timestamp { .. } => 7,
        ColumnType::Time { .. } => 11,
        ColumnType::DateTime { .. } => 12,
        ColumnType::Enum { .. } | ColumnType::Set { .. } => 8,
        ColumnType::Text { .. } | ColumnType::Binary { .. } => 253,
        _ => logged,
    };
    let types: Vec<_> = table.columns.iter().zip(logged_types).map(result_type).collect();
    ResultPlan::new(table, &types)?.decode(row, batch.values())?;
    batch.push_change(Op::Read, 0, 0);
    Ok(())
}

fn check_logged(batch: &Batch) {
    let rows = batch.changes().flat_map(|change| change.before.into_iter().chain(change.after));
    for value in rows.flat_map(|row| row.values()) {
        if let Value::Json(text) = value {
            assert_is_json(text);
        }
    }
    let lines = encoded(batch);
    lines.lines().for_each(assert_is_json);
    assert_eq!(lines.lines().count(), batch.changes().count());
}

fn encoded(batch: &Batch) -> String {
    let mut lines = Vec::new();
    DebeziumEncoder::new("fuzz").write_lines(batch, &mut lines).unwrap();
    String::from_utf8(lines).unwrap()
}

/// Each row event under a few schemas, and a row of zeros as a copy of its table.
pub fn seeds(logs: &[&[u8]]) -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for rows in logs.iter().flat_map(|log| binlog::rows(log)) {
        if rows.map.len() + rows.body.len() <= LARGEST_SEED {
            let length = (rows.map.len() as u16).to_le_bytes();
            let seed =
                |choice, event_type, body: &[u8]| [&[choice, 0, event_type][..], &length, &rows.map, body].concat();
            seeds.extend((0..4).map(|choice| seed(choice, rows.event_type, &rows.body)));
            seeds.push(seed(0, 0, &[0; 100]));
        }
    }
    seeds.sort();
    seeds.dedup();
    seeds
}
