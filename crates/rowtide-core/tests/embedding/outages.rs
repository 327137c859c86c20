//! Connections to the source that break or go silent, and sources that crash.

use mysql::prelude::Queryable;
use rowtide_core::Batch;
use rowtide_testbed::dialect::numbers;
use rowtide_testbed::{Fate, MysqlServer, Signal};
use rowtide_testkit::{Call, MemoryStore};

use crate::shop::{Shop, changes, connect, copies, eventually};

fn change_count(store: &MemoryStore) -> usize {
    store.batches().iter().flat_map(Batch::changes).count()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_that_is_cut_inside_a_transaction_delivers_it_whole_and_once() {
    // A sink that applies each batch at once would show a part, or a repeat.
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    let network = shop.behind_proxy();
    let pipeline = shop.pipeline().sink("memory", store.at_least_once_sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    let (marks, seen) = (["mark-0005", "mark-0100", "mark-0199", "mark-last"], std::sync::mpsc::channel());
    let (mut next, watched) = (0, store.clone());
    network.filter(move |traffic| {
        let Some(mark) = marks.get(next) else { return Fate::Pass };
        let Some(at) = traffic.bytes.windows(mark.len()).position(|it| it == mark.as_bytes()) else {
            return Fate::Pass;
        };
        traffic.bytes.truncate(at);
        seen.0.send(change_count(&watched)).unwrap();
        next += 1;
        Fate::Cut
    });
    shop.run(&format!(
        "BEGIN; INSERT INTO users SELECT n, REPEAT(CONCAT('mark-', LPAD(n, 4, '0')), 3000), '' FROM {} ORDER BY n; \
         UPDATE users SET name = 'mark-last mark-last' WHERE id = 1; COMMIT",
        numbers(2, 200)
    ));
    eventually(|| change_count(&store) >= 202).await;
    pipeline.caught_up().await.unwrap();
    assert_eq!((seen.1.try_iter().collect(), change_count(&store)), (vec![2; 4], 202));
    shop.assert_equal(&store);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_that_crashes_or_restarts_under_writes_loses_and_repeats_nothing() {
    let mut server = MysqlServer::start(&["--sync-binlog=1"]).unwrap();
    let (mut shop, store) = (Shop::on(&server.url()), MemoryStore::new());
    let pipeline = shop.pipeline().sink("memory", store.at_least_once_sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    for signal in [Signal::Kill, Signal::Term, Signal::Kill] {
        let (mut writer, delivered) = (connect(&shop.url), change_count(&store));
        let pair =
            "BEGIN; INSERT INTO orders SELECT MAX(id) + 1, 0 FROM orders; UPDATE users SET name = UUID(); COMMIT";
        let writer = std::thread::spawn(move || while pair.split("; ").all(|sql| writer.query_drop(sql).is_ok()) {});
        eventually(|| change_count(&store) > delivered + 50).await;
        server.stop(signal).unwrap();
        writer.join().unwrap();
        eventually(|| pipeline.status()[0].error.is_some()).await;
        server.start_again().unwrap();
    }
    shop.use_server(&server);
    pipeline.caught_up().await.unwrap();
    shop.assert_equal(&store);
    let orders = store.rows(format!("{}.orders", shop.database)).len();
    assert_eq!((change_count(&store), copies(&store).as_str()), (2 * orders, "ou"));
}

/// One pipeline's connection goes silent. In the 30 s that it takes to notice, one is idle and one has a blocked sink.
#[tokio::test(flavor = "multi_thread")]
async fn silence_is_noticed_but_neither_an_idle_source_nor_a_blocked_sink_is_taken_for_it() {
    let (quiet, busy) = (MysqlServer::start(&[]).unwrap(), MysqlServer::start(&["--net-write-timeout=1"]).unwrap());
    let (mut idle, mut blocked, mut silent) = (Shop::on(&quiet.url()), Shop::on(&busy.url()), Shop::on(&busy.url()));
    let (stores, network) = ([(); 3].map(|()| MemoryStore::new()), silent.behind_proxy());
    let (mut pipelines, mut readers) = (Vec::new(), Vec::new());
    for (shop, store) in [&mut idle, &mut blocked, &mut silent].into_iter().zip(&stores) {
        shop.use_account("");
        pipelines.push(shop.pipeline().sink("memory", store.sink()).start().await.unwrap());
        pipelines.last().unwrap().caught_up().await.unwrap();
        readers.push(shop.log_readers());
    }
    let hold = stores[1].hold(Call::Write);
    (2..50).for_each(|id| {
        blocked.run(&format!("INSERT INTO users SELECT {id} * 100 + n, REPEAT('x', 60000), '' FROM {}", numbers(1, 10)))
    });
    pipelines[2].caught_up().await.unwrap();
    network.silence();
    silent.run("DELETE FROM orders");
    eventually(|| changes(&stores[2].batches()) == "ro1 ru1 do1").await;

    drop(hold);
    pipelines[1].caught_up().await.unwrap();
    blocked.assert_equal(&stores[1]);
    assert_eq!([idle.log_readers(), blocked.log_readers()], readers[..2]);
}
