//! The tests that are too large for CI. `cargo xtask stress` runs each by its name.

mod digest;
mod long_file;
mod meter;
mod sizes;
mod trial;

use crate::bank::faults;

const MB: u64 = 1_000_000;
const GB: u64 = 1000 * MB;

/// `full` times the factor of `--scale`, and at least 1.
fn scaled(full: u64) -> u64 {
    let factor = std::env::var("ROWTIDE_STRESS_SCALE").map_or(1.0, |factor| factor.parse().unwrap());
    ((full as f64 * factor) as u64).max(1)
}

macro_rules! scenarios {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[ignore = "run cargo xtask stress"]
        fn $name() {
            $body
        }
    )*};
}

scenarios! {
    bank: faults::run(scaled(500) as usize, rowtide_generator::seed());
    transaction: sizes::transaction(scaled(2 * GB));
    compressed: sizes::compressed_transaction(scaled(2 * GB));
    rows: sizes::rows(scaled(100 * MB));
    stalled_reader: sizes::stalled_reader(scaled(GB), scaled(150));
    long_file: long_file::run(scaled(1 << 32));
    table: sizes::table(scaled(20 * GB));
    scale: sizes::bulk_once_and_tenfold(scaled(sizes::BULK_SIZE).next_multiple_of(10));
}
