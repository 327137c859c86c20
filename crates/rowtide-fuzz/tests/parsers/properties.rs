//! Each fuzz target's check, on its seeds and on seeded mutations of them.

use fastrand::Rng;
use rowtide_fuzz::{TARGETS, binlog};

/// Bytes that stand for a boundary, a longer number or a quote.
const TELLING: &[u8] = b"\x00\x01\x02\x7F\x80\xFC\xFD\xFE\xFF09(),.'\"`\\";

fn mutate(input: &mut Vec<u8>, other: &[u8], rng: &mut Rng) {
    let (at, from) = (rng.usize(..=input.len()), rng.usize(..other.len()));
    let end = input.len().min(at + rng.usize(1..9));
    match (rng.u8(..8), input.get_mut(at)) {
        (0 | 1, Some(byte)) => *byte ^= 1 << rng.u8(..8),
        (2 | 3, Some(byte)) => *byte = *rng.choice(TELLING).unwrap(),
        (4, _) => input[at..end].fill(0xFF),
        (5, _) => _ = input.drain(at..end),
        (6, _) => input.truncate(at),
        _ => _ = input.splice(at..at, other[from..].iter().copied().take(rng.usize(1..40))),
    }
}

fn run(name: &str, mutations: u64) {
    let target = TARGETS.into_iter().find(|target| target.name == name).unwrap();
    let seeds = (target.seeds)(&binlog::SAMPLES);
    let accepted = seeds.iter().filter(|seed| (target.check)(seed)).count();
    assert!(2 * accepted > seeds.len(), "only {accepted} of {} seeds are accepted", seeds.len());

    let (mut rng, mut outcomes) = (Rng::with_seed(rowtide_generator::seed()), [0; 2]);
    for _ in 0..mutations {
        let mut input = rng.choice(&seeds).unwrap().clone();
        for _ in 0..rng.u8(1..4) {
            mutate(&mut input, rng.choice(&seeds).unwrap(), &mut rng);
        }
        let is_accepted = std::panic::catch_unwind(|| (target.check)(&input));
        outcomes[usize::from(is_accepted.unwrap_or_else(|_| panic!("on {}", input.escape_ascii())))] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > mutations / 200), "refused and accepted: {outcomes:?}");
}

#[test]
fn checkpoint() {
    run("checkpoint", 3000);
}

#[test]
fn ddl() {
    run("ddl", 3000);
}

#[test]
fn events() {
    run("events", 30_000);
}

#[test]
fn json() {
    run("json", 30_000);
}

#[test]
fn rows() {
    run("rows", 20_000);
}
