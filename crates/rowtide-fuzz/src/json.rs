//! A binary JSON document and its differences.
//!
//! The input is a byte that chooses the server's style, the length of the differences in two bytes, the
//! differences, and the document.

use std::sync::Arc;

use rowtide_decode::{DecodeError, JsonStyle, RowPlan, RowsEvent, TableMap};
use rowtide_model::{BatchBuilder, Column, ColumnType, Origin, Table, TableName, Value};

use crate::assert_is_json;
use crate::binlog::{self, LARGEST_SEED};
use crate::schema::Layout;

const JSON: u8 = 245;
const WRITE: u8 = 30;
const PARTIAL_UPDATE: u8 = 39;
/// A row event's id, flags, length of extra data, and count of one column.
const EVENT_START: [u8; 11] = [0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 1];
/// That an after image has differences, in its one JSON column, which is not NULL.
const HAS_DIFFERENCES: [u8; 3] = [1, 1, 0];

/// What is printed is valid JSON, in proportion to the input.
pub fn check(input: &[u8]) -> bool {
    let Some((&[style, length @ ..], rest)) = input.split_first_chunk::<3>() else { return false };
    let (differences, document) = rest.split_at(rest.len().min(u16::from_le_bytes(length).into()));
    let style = JsonStyle { drops_point_zero: style & 1 == 1, encodes_all_binaries: style & 2 == 2 };
    let Ok(text) = print(document, differences, style) else { return false };
    assert_is_json(&text);
    assert!(text.len() <= 8 * input.len() + 64);
    true
}

/// The text of a document after its differences, by way of a row event of a table with one JSON column.
pub fn print(document: &[u8], differences: &[u8], style: JsonStyle) -> Result<String, DecodeError> {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let (event_type, body) = match differences {
        [] => (WRITE, [&EVENT_START[..], &[1, 0], &sized(document)].concat()),
        _ => (
            PARTIAL_UPDATE,
            [&EVENT_START[..], &[1, 1, 0], &sized(document), &HAS_DIFFERENCES, &sized(differences)].concat(),
        ),
    };
    let table = Arc::new(Table::new(TableName::new("", ""), vec![Column::new("j", ColumnType::Json)], Vec::new()));
    let plan = RowPlan::new(&TableMap::parse(&[0, 0, 0, 0, 0, 0, 1, JSON, 1, 4, 1])?, table.clone(), style)?;
    let mut batch = BatchBuilder::default();
    batch.begin_group(table, Origin::default());
    plan.decode(&RowsEvent::parse(event_type, &body)?.unwrap(), &mut batch, &mut Vec::new())?;
    let Value::Json(text) = batch.changes().next().unwrap().row().value(0) else { panic!("it is not JSON") };
    Ok(text.to_owned())
}

/// The documents and differences of the tables that have just one JSON column.
pub fn seeds(logs: &[&[u8]]) -> Vec<Vec<u8>> {
    let all = logs.iter().flat_map(|log| binlog::rows(log));
    let mut seeds = Vec::new();
    for rows in all.filter(|rows| Layout::of(&rows.map).is_some_and(|layout| layout.types == [JSON])) {
        let mut images = &rows.body[EVENT_START.len() + if rows.event_type == WRITE { 1 } else { 2 }..];
        while matches!(rows.event_type, WRITE | PARTIAL_UPDATE) && !images.is_empty() {
            let (document, mut differences) = (image(&mut images), &[][..]);
            if rows.event_type == PARTIAL_UPDATE {
                let options = images.split_off(..if images[0] == 0 { 1 } else { 2 }).unwrap();
                let after = image(&mut images);
                differences = if options.last() == Some(&0) { Default::default() } else { after };
            }
            seeds.push([&[0][..], &(differences.len() as u16).to_le_bytes(), differences, document].concat());
        }
    }
    seeds.retain(|seed| seed.len() <= LARGEST_SEED);
    seeds
}

/// Takes an image, and returns its value, which is empty for NULL.
fn image<'a>(images: &mut &'a [u8]) -> &'a [u8] {
    if images.split_off_first().unwrap() & 1 == 1 {
        return &[];
    }
    let length = u32::from_le_bytes(images.split_off(..4).unwrap().try_into().unwrap());
    images.split_off(..length as usize).unwrap()
}
