//! Holds every character of every character set against a real server.

mod candidates;
mod exceptions;
mod oracle;

use rowtide_charset::Charset;
use rowtide_testbed::Release;

use crate::oracle::{Conversion, Oracle};

#[test]
fn every_character_converts_as_on_the_server() {
    let mut oracle = Oracle::connect();
    let charsets = oracle.charsets();
    assert_eq!(charsets.len(), 39 + usize::from(Release::under_test().has("gb18030")));

    for (name, max_len) in charsets {
        let charset = Charset::from_name(&name).unwrap_or_else(|| panic!("{name} is unknown"));
        let characters = check_individual_characters(&mut oracle, charset, max_len);
        let bulk = candidates::bulk(charset.name());
        check_bulk_characters(&mut oracle, charset, &bulk);
        check_random_strings(&mut oracle, charset, &characters, &bulk);
    }
}

#[test]
fn every_collation_has_the_servers_character_set() {
    let collations = Oracle::connect().collations();
    assert!(collations.len() > 200);
    for (id, charset) in collations {
        assert_eq!(Charset::of_collation(id), Charset::from_name(&charset), "{id}");
    }
}

fn check_individual_characters(oracle: &mut Oracle, charset: Charset, max_len: usize) -> Vec<Conversion> {
    let candidates = candidates::individual(charset.name(), max_len);
    let stored = oracle.convert(charset.name(), &candidates);
    assert!(stored.len() >= 128, "{charset} stored only {} values", stored.len());

    let mut answers = stored.iter().peekable();
    for candidate in &candidates {
        match answers.next_if(|answer| answer.stored == *candidate) {
            Some(answer) => {
                check(charset, answer);
                let is_one_char = charset.char_len(candidate) == candidate.len();
                assert_eq!(is_one_char, answer.char_count == 1, "char_len of {charset} {candidate:02X?}");
            }
            None => assert!(!charset.round_trips(candidate), "{charset} cannot store {candidate:02X?}"),
        }
    }
    assert!(answers.next().is_none(), "the answers for {charset} came out of order");
    stored
}

fn check_bulk_characters(oracle: &mut Oracle, charset: Charset, bulk: &[u8]) {
    let rows: Vec<Vec<u8>> = bulk.chunks(4 * 1024).map(<[u8]>::to_vec).collect();
    let stored = oracle.convert(charset.name(), &rows);
    assert_eq!(stored.len(), rows.len(), "{charset} refused a four-byte character");

    for row in &stored {
        check(charset, row);
        // One character that fails to round-trip would hide a wrong answer for the others in its row.
        if !row.round_trips() {
            let back = row.stored.chunks(4).flat_map(|char| if charset.round_trips(char) { char } else { b"?" });
            assert!(back.eq(&row.back), "round_trips in the row from {charset} {:02X?}", &row.stored[..4]);
        }
    }
}

fn check_random_strings(oracle: &mut Oracle, charset: Charset, characters: &[Conversion], bulk: &[u8]) {
    let ascii: Vec<&Conversion> = characters.iter().filter(|char| char.round_trips() && char.text.is_ascii()).collect();

    let mut rng = fastrand::Rng::with_seed(1);
    let mut random_string = || {
        let ascii_percent = rng.choice([0, 50, 90, 100]).unwrap();
        let mut string = Vec::new();
        for _ in 0..rng.usize(1..100) {
            string.extend_from_slice(if rng.u8(..100) < ascii_percent {
                &ascii[rng.usize(..ascii.len())].stored
            } else if !bulk.is_empty() && rng.bool() {
                &bulk[4 * rng.usize(..bulk.len() / 4)..][..4]
            } else {
                &characters[rng.usize(..characters.len())].stored
            });
        }
        string
    };
    let strings: Vec<Vec<u8>> = (0..300).map(|_| random_string()).collect();

    let stored = oracle.convert(charset.name(), &strings);
    assert_eq!(stored.len(), strings.len(), "{charset} refused a string of its own characters");
    for string in &stored {
        check(charset, string);
        let rests = std::iter::successors(Some(&string.stored[..]), |rest| rest.get(charset.char_len(rest)..));
        let char_count = rests.filter(|rest| !rest.is_empty()).count();
        assert_eq!(char_count, string.char_count, "char_len in {charset} {:02X?}", string.stored);
    }
}

fn check(charset: Charset, expected: &Conversion) {
    let bytes = &expected.stored;
    let mut text = String::new();
    charset.decode(bytes, &mut text);
    assert_eq!(text, expected.text, "decode of {charset} {bytes:02X?}");
    assert_eq!(charset.round_trips(bytes), expected.round_trips(), "round_trips of {charset} {bytes:02X?}");
}
