//! Waiting, status, failure, shutdown and drop.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rowtide_core::{Batch, Change, Error, Event, SinkError, SinkOptions, Value, sink_fn};
use rowtide_testkit::{Call, MemoryStore};

use crate::shop::{Shop, changes, eventually, once};

#[tokio::test]
async fn an_application_reads_its_own_writes_while_another_sink_is_stuck() {
    let (mut shop, quick, stuck) = (Shop::new(), MemoryStore::new(), MemoryStore::new());
    let pipeline = shop.pipeline().sink("quick", quick.sink()).sink("stuck", stuck.sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    let hold = stuck.hold(Call::Flush);
    for total in 11..40 {
        shop.run(&format!("UPDATE orders SET total = {total}"));
        pipeline.sink_caught_up("quick").await.unwrap();
        assert_eq!(shop.rows(&quick, "orders"), format!(r#"[{{"id":1,"total":{total}}}]"#));
    }
    assert!(tokio::time::timeout(Duration::from_millis(50), pipeline.caught_up()).await.is_err());
    let status = pipeline.status();
    assert!(
        status[0].lag.is_zero() && !status[1].lag.is_zero() && status[0].position > status[1].position,
        "{status:?}"
    );

    drop(hold);
    pipeline.caught_up().await.unwrap();
    assert_eq!(shop.rows(&stuck, "orders"), shop.rows(&quick, "orders"));
    assert!(
        pipeline.status().iter().all(|sink| sink.lag.is_zero() && (sink.live_tables, sink.waiting_tables) == (2, 0))
    );
    assert!(matches!(pipeline.sink_caught_up("other").await, Err(Error::Config(_))));
}

#[tokio::test]
async fn the_status_shows_a_copy_under_way() {
    let mut shop = Shop::new();
    shop.run("INSERT INTO orders VALUES (2, 20), (3, 30)");
    let stops_at_rows = sink_fn(|batch| async move {
        if batch.changes().next().is_some() {
            std::future::pending::<()>().await;
        }
        Ok(())
    });
    let pipeline = shop.pipeline().chunk_rows(2).sink("slow", stops_at_rows).start().await.unwrap();
    eventually(|| {
        pipeline.status()[0].copying.as_ref().is_some_and(|(table, rows)| table.table == "orders" && *rows == 2)
    })
    .await;
    assert_eq!(pipeline.status()[0].live_tables, 0);
}

#[tokio::test]
async fn a_failure_that_may_pass_is_retried_with_nothing_lost_or_repeated() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    let pipeline = shop.pipeline().sink("memory", store.sink()).start().await.unwrap();
    for (id, call, after) in
        [(2, Call::Write, false), (3, Call::Write, true), (4, Call::Flush, false), (5, Call::Flush, true)]
    {
        pipeline.caught_up().await.unwrap();
        let reopening = store.hold(Call::Open);
        (if after { MemoryStore::fail_after } else { MemoryStore::reject })(&store, call, SinkError::retryable("busy"));
        shop.run(&format!("INSERT INTO orders VALUES ({id}, 0)"));
        eventually(|| {
            pipeline.status()[0].error.as_ref().is_some_and(|error| error.to_string() == "sink memory: busy")
        })
        .await;
        drop(reopening);
        eventually(|| pipeline.status()[0].error.is_none()).await;
    }
    pipeline.caught_up().await.unwrap();
    assert_eq!(changes(&store.batches()), "ro1 ru1 co2 co3 co4 co5");
}

#[tokio::test]
async fn a_fatal_failure_ends_every_wait_and_keeps_the_checkpoint() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    let pipeline = shop.pipeline().sink("memory", store.sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    assert!(pipeline.stopped().now_or_never().is_none());
    store.reject(Call::Write, SinkError::fatal(std::fmt::Error));
    shop.run("DELETE FROM orders");
    for outcome in [pipeline.stopped().await, pipeline.caught_up().await, pipeline.shutdown().await] {
        assert!(
            matches!(outcome, Err(Error::Sink { name, cause, .. }) if name == "memory" && cause.is::<std::fmt::Error>())
        );
    }
    assert!(pipeline.status()[0].error.is_some());
    once(shop.pipeline().sink("memory", store.sink())).await.unwrap();
    assert_eq!(changes(&store.batches()), "ro1 ru1 do1");
}

#[tokio::test]
async fn a_sink_that_panics_or_rejects_a_row_is_named_with_it_and_gets_it_again() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    once(shop.pipeline().sink("brittle", store.at_least_once_sink())).await.unwrap();
    shop.run("INSERT INTO orders VALUES (2, 0), (3, 0), (4, 0)");
    fn is_third(change: Change<'_>) -> bool {
        change.row().value(0) == Value::Int(3)
    }
    type Fails = fn(&Batch) -> Result<(), SinkError>;
    let failures: [(Fails, &str); 3] = [
        (
            |batch| batch.changes().try_for_each(|it| if is_third(it) { Err(SinkError::fatal("no")) } else { Ok(()) }),
            "at the row (3) of table DB.orders: no",
        ),
        (
            |batch| batch.changes().try_for_each(|it| if is_third(it) { panic!("oh\nno") } else { Ok(()) }),
            r#"at the row (3) of table DB.orders: it panicked ("oh\nno")"#,
        ),
        (|_| panic!("{}", 7), r#"it panicked in a batch that starts with the row (2) of table DB.orders ("7")"#),
    ];
    for (fails, expected) in failures {
        let error = once(shop.pipeline().sink("brittle", sink_fn(move |batch| async move { fails(&batch) }))).await;
        let message = error.unwrap_err().to_string().replace(&shop.database, "DB");
        assert!(message.starts_with(&format!("sink brittle: {expected}")), "{message}");
    }
    once(shop.pipeline().sink("brittle", store.at_least_once_sink())).await.unwrap();
    assert_eq!(changes(&store.batches()), "ro1 ru1 co2 co3 co4");
}

#[tokio::test]
async fn dropping_the_handle_flushes_and_leaves_no_task() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    let pipeline = shop.pipeline().sink("memory", store.at_least_once_sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    let (hold, writes) = (store.hold(Call::Write), store.calls(Call::Write));
    shop.run("DELETE FROM orders");
    store.wait_until(|store| store.calls(Call::Write) > writes).await;
    drop((pipeline, hold));
    eventually(|| tokio::runtime::Handle::current().metrics().num_alive_tasks() == 0).await;
    assert_eq!((changes(&store.batches()).as_str(), store.calls(Call::Close)), ("ro1 ru1 do1", 1));

    once(shop.pipeline().sink("memory", store.at_least_once_sink())).await.unwrap();
    assert_eq!(changes(&store.batches()), "ro1 ru1 do1");
}

#[tokio::test]
async fn a_start_that_fails_closes_what_it_opened() {
    let (shop, first, second) = (Shop::new(), MemoryStore::new(), MemoryStore::new());
    second.reject(Call::Open, SinkError::retryable("down"));
    let error = shop
        .pipeline()
        .sink("first", first.at_least_once_sink())
        .sink("second", second.sink())
        .start()
        .await
        .unwrap_err();
    assert_eq!((error.to_string().as_str(), first.calls(Call::Close)), ("sink second: down", 1));
    eventually(|| tokio::runtime::Handle::current().metrics().num_alive_tasks() == 0).await;

    once(shop.pipeline().sink("first", first.at_least_once_sink())).await.unwrap();
    let batches = first.batches();
    assert!(
        !batches
            .iter()
            .flat_map(|batch| batch.events())
            .any(|event| matches!(event, Event::CopyStart { replaces: true, .. }))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sink_added_while_running_is_copied_while_the_other_goes_on() {
    let (mut shop, old, new) = (Shop::new(), MemoryStore::new(), MemoryStore::new());
    let pipeline = Arc::new(shop.pipeline().sink("old", old.sink()).start().await.unwrap());
    let hold = new.hold(Call::Write);
    let (adder, sink) = (pipeline.clone(), new.sink());
    tokio::spawn(async move { adder.add_sink("new", sink, SinkOptions::new()).await }).await.unwrap().unwrap();
    assert!(matches!(pipeline.add_sink("new", new.sink(), SinkOptions::new()).await, Err(Error::Config(_))));
    shop.run("INSERT INTO orders VALUES (2, 20)");
    pipeline.sink_caught_up("old").await.unwrap();
    drop(hold);
    pipeline.caught_up().await.unwrap();
    assert_eq!(shop.rows(&new, "orders"), r#"[{"id":1,"total":10},{"id":2,"total":20}]"#);
    assert_eq!(shop.rows(&old, "orders"), shop.rows(&new, "orders"));
}

#[tokio::test]
async fn a_flush_never_comes_inside_a_transaction() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    let pipeline = shop.pipeline().sink("memory", store.sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    // The writes together take longer than the engine otherwise lets pass between flushes.
    store.delay(Call::Write, Duration::from_millis(300));
    shop.run(&format!(
        "BEGIN; INSERT INTO users SELECT n, REPEAT('x', 30000), '' FROM {}; DELETE FROM orders; COMMIT",
        rowtide_testbed::dialect::numbers(2, 200)
    ));
    let (writes, users) = (store.calls(Call::Write), format!("{}.users", shop.database));
    store.wait_until(|store| store.rows(&users).len() > 1).await;
    assert_eq!((store.rows(&users).len(), shop.rows(&store, "orders").as_str()), (200, "[]"));
    assert!(store.calls(Call::Write) - writes > 4);
}
