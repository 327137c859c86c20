//! Drives the assembler, the copy, the outlet and the feed through seeded interleavings, with no I/O.
//!
//! Writes, their visibility, chunk reads, the log's packets, sinks and crashes each take random times on a clock that
//! only the test moves. The sinks hold every event and every checkpoint against the source's history.

mod binlog;
mod engine;
mod reader;
mod replica;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use self::engine::Engine;
use self::replica::Replica;
use self::world::World;

const SEEDS: u64 = 3000;

async fn simulate(seed: u64) {
    let world = World::new(seed);
    let replicas: Vec<_> = (0..=world.random(2)).map(|_| Replica::new(&world)).collect();
    let mut engine = Engine::start(&world, &replicas);
    for _ in 0..40 {
        world.pause(8).await;
        match world.random(40) {
            0 | 1 => {
                engine.crash().await;
                engine = Engine::start(&world, &replicas);
            }
            2 => replicas[world.random(replicas.len())].stall(),
            3..10 => world.reveal(),
            _ => world.write(),
        }
    }
    world.settle();
    let end = async {
        while !replicas.iter().all(Replica::has_caught_up) {
            engine.assert_running();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(600), end).await.expect("the sinks catch up");
    replicas.iter().for_each(Replica::assert_equal);
    engine.crash().await;
}

#[test]
fn the_sinks_equal_the_source_at_every_checkpoint() {
    let only = std::env::var("ROWTIDE_RANDOM_SEED").ok().map(|seed| seed.parse().unwrap());
    let fails = |&seed: &u64| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        catch_unwind(AssertUnwindSafe(|| runtime.block_on(simulate(seed)))).is_err()
    };
    let failed: Vec<_> = only.map_or(0..SEEDS, |seed| seed..seed + 1).filter(fails).take(5).collect();
    assert!(failed.is_empty(), "it fails with ROWTIDE_RANDOM_SEED set to any of {failed:?}");
}
