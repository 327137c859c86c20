//! Sources that make a copy hard.

use mysql::prelude::Queryable;
use rowtide_core::{Batch, Checkpoint, Event, Sink, SinkError, SinkOptions, Start, async_trait};
use rowtide_testbed::MysqlServer;
use rowtide_testbed::dialect::{numbers, reset_log};
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, eventually, once};

fn count(store: &MemoryStore, is_counted: fn(&Event<'_>) -> bool) -> usize {
    store.batches().iter().flat_map(Batch::events).filter(is_counted).count()
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_do_not_disturb_the_copy_that_follows_a_lost_log() {
    let server = MysqlServer::start(&[]).unwrap();
    let (mut shop, store) = (Shop::on(&server.url()), MemoryStore::new());
    shop.run(&format!("INSERT INTO orders SELECT n, 0 FROM {}; FLUSH BINARY LOGS", numbers(2, 1000)));
    once(shop.pipeline().tables(["orders"]).sink("memory", store.sink())).await.unwrap();
    shop.run(reset_log());
    let pipeline = shop.pipeline().tables(["orders"]).chunk_rows(3).sink("memory", store.sink()).start().await.unwrap();
    eventually(|| {
        shop.run("UPDATE orders SET total = total + 1 WHERE id IN (1, 1000)");
        count(&store, |event| matches!(event, Event::CopyEnd(_))) == 2
    })
    .await;
    pipeline.caught_up().await.unwrap();
    assert_eq!(count(&store, |event| matches!(event, Event::CopyStart { .. })), 2);
    let total: i64 = shop.connection.query_first("SELECT total FROM orders WHERE id = 1000").unwrap().unwrap();
    assert!(shop.rows(&store, "orders").ends_with(&format!(r#"{{"id":1000,"total":{total}}}]"#)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_table_whose_copy_is_always_interrupted_lets_the_others_have_theirs() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    shop.run(&format!(
        "CREATE TABLE items (id INT PRIMARY KEY, o INT, FOREIGN KEY (o) REFERENCES orders (id) ON DELETE CASCADE); \
         INSERT INTO items SELECT n, 1 FROM {}",
        numbers(2, 1000)
    ));
    let pipeline = shop.pipeline().chunk_rows(1).sink("memory", store.sink()).start().await.unwrap();
    eventually(|| {
        shop.run("INSERT INTO orders VALUES (2, 0); DELETE FROM orders WHERE id = 2");
        !store.rows(format!("{}.users", shop.database)).is_empty()
    })
    .await;
    shop.run("DELETE FROM orders");
    pipeline.caught_up().await.unwrap();
    assert_eq!(shop.rows(&store, "items"), "[]");
}

#[tokio::test]
async fn an_account_with_few_connections_copies_on_those() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    shop.run(&format!("INSERT INTO orders SELECT n, 0 FROM {}", numbers(2, 1000)));
    shop.use_account("WITH MAX_USER_CONNECTIONS 3");
    once(shop.pipeline().chunk_rows(20).sink("memory", store.sink())).await.unwrap();
    assert_eq!(changes(&store.batches()).split(' ').count(), 1001);
}

/// Fails if too many tables begin or end between two flushes.
struct FewLocks(usize);

#[async_trait]
impl Sink for FewLocks {
    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        self.0 += batch.events().filter(|event| matches!(event, Event::CopyStart { .. } | Event::Dropped(..))).count();
        // It is slower than the lane, so its queue is never empty.
        tokio::time::sleep(std::time::Duration::from_millis(3)).await;
        if self.0 > 64 { Err(SinkError::fatal("out of locks")) } else { Ok(()) }
    }

    async fn flush(&mut self, _: &Checkpoint) -> Result<(), SinkError> {
        self.0 = 0;
        Ok(())
    }
}

#[tokio::test]
async fn many_tables_come_and_go_over_several_flushes_and_the_last_is_heard_of() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    (0..150).for_each(|table| shop.run(&format!("CREATE TABLE t{table} (id INT PRIMARY KEY)")));
    let pipeline = |shop: &Shop| {
        let few_locks = SinkOptions::new().start(Start::Now);
        shop.pipeline().sink_with("few-locks", FewLocks(0), few_locks).sink("memory", store.sink())
    };
    once(pipeline(&shop)).await.unwrap();
    shop.run(&format!("DROP DATABASE {}", shop.database));
    once(pipeline(&shop)).await.unwrap();
    assert_eq!(count(&store, |event| matches!(event, Event::Dropped(..))), 152);
    assert!(once(pipeline(&shop)).await.unwrap_err().to_string().contains("no table matches"));
}

#[tokio::test]
async fn labels_that_are_no_text_or_repeat_never_merge_keys() {
    if rowtide_testbed::left_out_without("wide-labels") {
        return;
    }
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    shop.run(
        "SET sql_mode = ''; CREATE TABLE bytes (e ENUM(x'ff', x'fe') CHARSET binary PRIMARY KEY); \
         CREATE TABLE twice (e ENUM('a', 'a') PRIMARY KEY); CREATE TABLE blank (e ENUM('', 'a') PRIMARY KEY); \
         INSERT INTO bytes VALUES (1), (2); INSERT INTO twice VALUES (1), (2); INSERT INTO blank VALUES (0), (1)",
    );
    once(shop.pipeline().sink("memory", store.sink())).await.unwrap();
    assert_eq!(shop.rows(&store, "twice"), r#"[{"e":"a"},{"e":"a"}]"#);
    assert_eq!(shop.rows(&store, "blank"), r#"[{"e":""},{"e":""}]"#);
    assert!(["x'ff'", "x'fe'"].iter().all(|label| shop.rows(&store, "bytes").contains(label)));
}
