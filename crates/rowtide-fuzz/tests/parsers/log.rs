//! Events, table maps and rows at their limits, and with lengths that lie.

use std::io::Write;
use std::sync::Arc;

use rowtide_decode::{DecodeError, Inflater, JsonStyle, ResultPlan, RowPlan, RowsEvent, TableMap};
use rowtide_model::{Batch, BatchBuilder, Charset, Column, ColumnType, Origin, Table, TableName, Value, ValueBuffer};

const TINY: u8 = 1;
const BLOB: u8 = 252;
const WRITE_V1: u8 = 23;
const COMPRESSED_WRITE_V1: u8 = 166;
const BYTE: ColumnType = ColumnType::Integer { bytes: 1, unsigned: false };
const LARGEST_VALUE: usize = 5 << 28;

fn packed(number: usize) -> Vec<u8> {
    [&[254][..], &(number as u64).to_le_bytes()].concat()
}

fn table(types: Vec<ColumnType>) -> Arc<Table> {
    let columns = types.into_iter().map(|ty| Column::new("c", ty)).collect();
    Arc::new(Table::new(TableName::new("d", "t"), columns, Vec::new()))
}

fn text() -> Arc<Table> {
    table(vec![ColumnType::Text { charset: Charset::from_name("latin1").unwrap(), collation: String::new() }])
}

fn plan(table: Arc<Table>, codes: &[u8], metadata: &[u8], optional: &[u8]) -> Result<RowPlan, DecodeError> {
    let nullable = vec![0; codes.len().div_ceil(8)];
    let map = [&[0; 6], &packed(codes.len())[..], codes, &packed(metadata.len()), metadata, &nullable, optional];
    RowPlan::new(&TableMap::parse(&map.concat())?, table, JsonStyle::default())
}

/// The body of a row event up to its images.
fn event_start(columns: usize) -> Vec<u8> {
    [vec![0; 8], packed(columns), vec![0xFF; columns.div_ceil(8)]].concat()
}

fn decode(plan: &RowPlan, event_type: u8, body: &[u8]) -> Result<Batch, DecodeError> {
    let mut batch = BatchBuilder::default();
    batch.begin_group(plan.table().clone(), Origin::default());
    plan.decode(&RowsEvent::parse(event_type, body)?.unwrap(), &mut batch, &mut Vec::new()).map(|()| batch.finish())
}

/// `start`, and then so many bytes of `filler`. Zeros take no memory until they are read.
fn followed_by(start: &[u8], length: usize, filler: u8) -> Vec<u8> {
    let mut bytes = vec![filler; start.len() + length];
    bytes[..start.len()].copy_from_slice(start);
    bytes
}

fn logged_text(length: usize, filler: u8) -> Result<Batch, DecodeError> {
    let start = [&event_start(1)[..], &[0], &(length as u32).to_le_bytes()].concat();
    decode(&plan(text(), &[BLOB], &[4], &[])?, WRITE_V1, &followed_by(&start, length, filler))
}

/// A compressed transaction of one event that states these sizes.
fn transaction(stated_total: usize, stated_event: u32, event_bytes: usize) -> Vec<u8> {
    const XID: u8 = 16;
    let header = [&[0, 0, 0, 0, XID, 0, 0, 0, 0][..], &stated_event.to_le_bytes()].concat();
    let frame = zstd::encode_all(&followed_by(&header, event_bytes - header.len(), 0)[..], 1).unwrap();
    [&[2, 1, 0, 3, 9][..], &packed(stated_total), &[0], &frame].concat()
}

fn count_events(transaction: &[u8]) -> Result<usize, DecodeError> {
    let (mut inflater, mut count) = (Inflater::new(transaction)?, 0);
    while inflater.next_event()?.is_some() {
        count += 1;
    }
    Ok(count)
}

#[track_caller]
fn assert_past<T>(outcome: Result<T, DecodeError>, limit: usize) {
    assert!(matches!(outcome.map(drop), Err(DecodeError::PastLimit { most, .. }) if most == limit));
}

#[test]
fn decodes_twice_the_columns_that_a_server_allows_and_no_more() {
    let with_columns = |count| plan(table(vec![BYTE; count]), &vec![TINY; count], &[], &[]);
    let body = [event_start(8192), vec![0; 1024], vec![7; 8192]].concat();
    let batch = decode(&with_columns(8192).unwrap(), WRITE_V1, &body).unwrap();
    assert!(batch.changes().next().unwrap().row().values().eq([Value::Int(7); 8192]));
    assert_past(with_columns(8193), 8192);
}

#[test]
fn rows_of_no_columns_do_not_go_on_for_ever() {
    let plan = plan(table(Vec::new()), &[], &[], &[]).unwrap();
    assert!(decode(&plan, WRITE_V1, &[event_start(0), vec![0]].concat()).is_err());
}

#[test]
fn a_table_map_may_not_repeat_a_field() {
    let with_fields = |count| plan(table(vec![BYTE]), &[TINY], &[], &[1, 1, 0].repeat(count)).map(drop);
    assert_eq!(with_fields(1), Ok(()));
    assert_eq!(with_fields(2), Err(DecodeError::Damaged("the table map")));
}

#[test]
fn refuses_text_that_could_outgrow_a_batch() {
    assert_past(logged_text(LARGEST_VALUE + 1, 0), LARGEST_VALUE);
    let row = followed_by(&[vec![0], packed(LARGEST_VALUE + 1)].concat(), LARGEST_VALUE + 1, 0);
    assert_past(ResultPlan::new(text(), &[BLOB]).unwrap().decode(&row, &mut ValueBuffer::default()), LARGEST_VALUE);
}

#[test]
fn a_compressed_transaction_must_be_as_long_as_it_says() {
    assert_eq!(count_events(&transaction(27, 27, 27)), Ok(1));
    for (total, event, bytes) in [(27, 27, 54), (54, 27, 27), (1 << 31, 1 << 31, 27)] {
        assert_eq!(
            count_events(&transaction(total, event, bytes)),
            Err(DecodeError::Damaged("a compressed transaction"))
        );
    }
}

#[test]
fn refuses_an_event_that_would_inflate_past_the_limit() {
    assert_past(count_events(&transaction(1 << 40, u32::MAX, 27)), 2 * LARGEST_VALUE);
    let body = [event_start(1), vec![0x84, 0xFF, 0xFF, 0xFF, 0xFF]].concat();
    assert_past(decode(&plan(text(), &[BLOB], &[4], &[]).unwrap(), COMPRESSED_WRITE_V1, &body), 2 * LARGEST_VALUE);
}

#[test]
#[ignore = "it takes 7 GB of memory"]
fn the_largest_value_and_events_pass() {
    let length_of = |batch: Batch| match batch.changes().next().unwrap().row().value(0) {
        Value::Text(text) | Value::Json(text) => text.len(),
        other => panic!("{other} is not text"),
    };
    const EURO: u8 = 0x80;
    assert_eq!(length_of(logged_text(LARGEST_VALUE, EURO).unwrap()), 3 * LARGEST_VALUE);

    let largest = 2 * LARGEST_VALUE;
    assert_eq!(count_events(&transaction(largest, largest as u32, largest)), Ok(1));

    let image = followed_by(&[0, 0, 0, 0, 0x40], 1 << 30, b'a');
    let start = [&event_start(1)[..], &[0x84], &(image.len() as u32).to_be_bytes()].concat();
    let mut body = flate2::write::ZlibEncoder::new(start, flate2::Compression::fast());
    body.write_all(&image).unwrap();
    let plan = plan(text(), &[BLOB], &[4], &[]).unwrap();
    assert_eq!(length_of(decode(&plan, COMPRESSED_WRITE_V1, &body.finish().unwrap()).unwrap()), 1 << 30);

    let string = followed_by(&[12, 0x80, 0x80, 0x80, 0x80, 4], 1 << 30, b'a');
    assert_eq!(rowtide_fuzz::json::print(&string, &[], JsonStyle::default()).unwrap().len(), (1 << 30) + 2);
}
