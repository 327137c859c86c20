//! A sink that is stuck or down holds up no other, and shares their connection again once it has caught up.

use rowtide_core::{Pipeline, SinkError};
use rowtide_testbed::dialect::numbers;
use rowtide_testkit::{Call, MemoryStore};

use crate::shop::{Shop, changes, copies, eventually};

/// Its sinks apply each batch at once, so any repeat is an invalid change.
async fn start() -> (Shop, Pipeline, [MemoryStore; 2]) {
    let (mut shop, stores) = (Shop::new(), [MemoryStore::new(), MemoryStore::new()]);
    shop.use_account("");
    let builder =
        shop.pipeline().sink("quick", stores[0].at_least_once_sink()).sink("slow", stores[1].at_least_once_sink());
    let pipeline = builder.start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    assert_eq!(shop.log_readers().len(), 1);
    (shop, pipeline, stores)
}

/// Inserts 60 kB for each id.
fn insert(first: usize, last: usize) -> String {
    format!("INSERT INTO users SELECT n, REPEAT('x', 60000), '' FROM {}", numbers(first, last))
}

async fn assert_rejoins(shop: &mut Shop, pipeline: &Pipeline, stores: &[MemoryStore; 2]) {
    // The server notices that a reader has gone when it has something to send.
    eventually(|| {
        shop.run("UPDATE orders SET total = total + 1");
        shop.log_readers().len() == 1
    })
    .await;
    shop.run("DELETE FROM users WHERE id > 5");
    pipeline.caught_up().await.unwrap();
    stores.iter().for_each(|store| shop.assert_equal(store));
    assert_eq!(changes(&stores[0].batches()), changes(&stores[1].batches()));
    assert_eq!(copies(&stores[1]), "ou");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stuck_sink_leaves_between_transactions_or_inside_one() {
    for rows in [5, 250] {
        let (mut shop, pipeline, stores) = start().await;
        let hold = stores[1].hold(Call::Write);
        (2..252).step_by(rows).for_each(|first| shop.run(&insert(first, first + rows - 1)));
        pipeline.sink_caught_up("quick").await.unwrap();
        shop.assert_equal(&stores[0]);
        eventually(|| shop.log_readers().len() == 2).await;
        drop(hold);
        assert_rejoins(&mut shop, &pipeline, &stores).await;
        assert_eq!(stores[1].calls(Call::Open), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sink_whose_new_lane_knows_other_tables_gets_the_transaction_anew() {
    let (mut shop, quick, slow) = (Shop::new(), MemoryStore::new(), MemoryStore::new());
    let pipeline = shop.pipeline().sink("quick", quick.sink()).sink("slow", slow.sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    let hold = slow.hold(Call::Write);
    shop.run("SET sql_log_bin = 0; CREATE TABLE unheard_of (id INT PRIMARY KEY); SET sql_log_bin = 1");
    shop.run(&format!("BEGIN; INSERT INTO unheard_of VALUES (1); {}; COMMIT", insert(2, 250)));
    pipeline.sink_caught_up("quick").await.unwrap();
    drop(hold);
    pipeline.caught_up().await.unwrap();
    shop.assert_equal(&slow);
    assert_eq!(shop.rows(&slow, "unheard_of"), r#"[{"id":1}]"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sink_that_is_down_catches_up_by_itself() {
    let (mut shop, pipeline, stores) = start().await;
    let down = stores[1].hold(Call::Open);
    stores[1].reject(Call::Write, SinkError::retryable("down"));
    shop.run(&insert(2, 200));
    pipeline.sink_caught_up("quick").await.unwrap();
    drop(down);
    assert_rejoins(&mut shop, &pipeline, &stores).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stop_lets_a_sink_that_left_inside_a_transaction_finish_it() {
    let (mut shop, pipeline, stores) = start().await;
    let hold = stores[1].hold(Call::Write);
    shop.run(&insert(2, 250));
    pipeline.sink_caught_up("quick").await.unwrap();
    let (stopped, ()) = tokio::join!(pipeline.shutdown(), async { drop(hold) });
    stopped.unwrap();
    shop.assert_equal(&stores[1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sink_that_is_down_at_the_start_can_be_waited_for_unless_all_are() {
    let (mut shop, up, down) = (Shop::new(), MemoryStore::new(), MemoryStore::new());
    let builder = || shop.pipeline().wait_for_down_sinks(true).sink("down", down.sink());
    down.reject(Call::Open, SinkError::retryable("no answer"));
    assert_eq!(builder().start().await.unwrap_err().to_string(), "sink down: no answer");
    down.reject(Call::Open, SinkError::retryable("no answer"));
    builder().sink("up", up.sink()).start().await.unwrap().caught_up().await.unwrap();
    [up, down].iter().for_each(|store| shop.assert_equal(store));
}
