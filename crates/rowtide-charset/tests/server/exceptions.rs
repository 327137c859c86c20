//! Derives `src/exceptions.txt` from the server.

use encoding_rs::Encoding;

use crate::candidates;
use crate::oracle::{Conversion, Oracle};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/exceptions.txt");

#[test]
fn the_file_is_what_the_server_gives() {
    if rowtide_testbed::left_out_without("gb18030") {
        return;
    }
    let mut oracle = Oracle::connect();
    let charsets = oracle.charsets();
    let current = std::fs::read_to_string(PATH).unwrap();

    let mut derived = Vec::new();
    for line in current.lines().filter(|line| line.is_empty() || line.starts_with(['#', '['])) {
        derived.push(line.to_owned());
        if let Some(heading) = line.strip_prefix('[') {
            let (name, label) = heading.trim_end_matches(']').split_once(' ').unwrap();
            let &(_, max_len) = charsets.iter().find(|(listed, _)| listed == name).unwrap();
            let mut characters = oracle.convert(name, &candidates::individual(name, max_len));
            characters.retain(|conversion| conversion.char_count == 1);
            let library = Encoding::for_label(label.as_bytes()).unwrap();
            derived.extend(characters.chunk_by(continues_run).filter_map(|run| exception(run, library)));
        }
    }

    if std::env::var_os("ROWTIDE_REWRITE_EXCEPTIONS").is_some() {
        std::fs::write(PATH, derived.join("\n") + "\n").unwrap();
    } else {
        assert!(current.lines().eq(&derived), "{PATH} is out of date; set ROWTIDE_REWRITE_EXCEPTIONS=1 to rewrite it");
    }
}

fn mapping(character: &Conversion) -> Option<char> {
    (character.text != "?" || character.stored == b"?").then(|| character.text.parse().unwrap())
}

fn continues_run(previous: &Conversion, next: &Conversion) -> bool {
    previous.stored.len() == next.stored.len()
        && previous.round_trips() == next.round_trips()
        && mapping(previous).map(|char| u32::from(char) + 1) == mapping(next).map(u32::from)
}

/// The line for the part of a run that the library gets wrong, if there is one.
fn exception(run: &[Conversion], library: &'static Encoding) -> Option<String> {
    let differs = |character: &&Conversion| {
        let text = library.decode_without_bom_handling_and_without_replacement(&character.stored);
        let assumed = text.and_then(|text| text.parse::<char>().ok());
        assumed != mapping(character) || assumed.is_some() != character.round_trips()
    };
    let (first, last) = (run.iter().find(differs)?, run.iter().rfind(differs)?);

    let mut codes = hex::encode_upper(&first.stored);
    if last.stored != first.stored {
        codes = format!("{codes}-{}", hex::encode_upper(&last.stored));
    }
    Some(match mapping(first) {
        None => format!("{codes} ?"),
        Some(char) if first.round_trips() => format!("{codes} U+{:04X}", u32::from(char)),
        Some(char) => format!("{codes} U+{:04X} one-way", u32::from(char)),
    })
}
