//! Binary JSON at its limits, and documents that are made to multiply the work.

use rowtide_decode::{DecodeError, JsonStyle};

const LARGE_ARRAY: u8 = 3;
const NULL: &[u8] = &[4, 0];
const DAMAGED: DecodeError = DecodeError::Damaged("a JSON value");

fn print(document: &[u8], differences: &[u8]) -> Result<String, DecodeError> {
    rowtide_fuzz::json::print(document, differences, JsonStyle::default())
}

/// An array whose members all point to one value.
fn array(count: u32, value: &[u8]) -> Vec<u8> {
    let offset = if value == NULL { 0 } else { 8 + 5 * count };
    let entry = [&value[..1], &offset.to_le_bytes()].concat();
    [&[LARGE_ARRAY][..], &count.to_le_bytes(), &[0; 4], &entry.repeat(count as usize), &value[1..]].concat()
}

fn nested(levels: usize) -> Vec<u8> {
    (0..levels).fold(NULL.to_vec(), |inner, _| array(1, &inner))
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&[253], &(bytes.len() as u32).to_le_bytes()[..3], bytes].concat()
}

fn replace(path: &str, value: &[u8]) -> Vec<u8> {
    [vec![0], sized(path.as_bytes()), sized(value)].concat()
}

fn remove(path: &str) -> Vec<u8> {
    [vec![2], sized(path.as_bytes())].concat()
}

#[test]
fn prints_two_hundred_levels_and_no_more() {
    assert_eq!(print(&nested(200), &[]).unwrap(), format!("{}null{}", "[".repeat(200), "]".repeat(200)));
    let deeper = replace(&format!("${}", "[0]".repeat(200)), &nested(1));
    for refused in [print(&nested(201), &[]), print(&nested(200), &deeper)] {
        assert_eq!(refused.unwrap_err().to_string(), "the levels of a JSON value are more than the limit of 200");
    }
}

#[test]
fn prints_the_document_that_grows_most() {
    let controls = [&[12, 0x80, 0x80, 4][..], &[1; 1 << 16]].concat();
    assert_eq!(print(&controls, &[]).unwrap(), format!("\"{}\"", r"\u0001".repeat(1 << 16)));
}

#[test]
fn differences_do_not_open_a_shared_container_again_and_again() {
    let opens = (0..20_000).flat_map(|index| replace(&format!("$[{index}][0]"), NULL));
    let differences: Vec<_> = opens.chain(replace("$", NULL)).collect();
    assert_eq!(print(&array(20_000, &array(20_000, NULL)), &differences), Err(DAMAGED));
}

#[test]
fn endless_removals_ask_for_a_new_copy() {
    let document = array(20_000, NULL);
    assert_eq!(print(&document, &remove("$[0]").repeat(1000)).unwrap().matches("null").count(), 19_000);
    assert_eq!(print(&document, &remove("$[0]").repeat(20_000)), Err(DecodeError::PartialRow));
}
