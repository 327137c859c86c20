//! Schema changes, foreign key actions and gaps, as a sink of the application's own meets them.

use fastrand::Rng;
use mysql::prelude::Queryable;
use rowtide_core::{Batch, Error, Event, OnGap, SinkOptions};
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, eventually, once};

const ITEMS: &str = "CREATE TABLE items (id INT PRIMARY KEY, secret INT, o INT, \
                     FOREIGN KEY (o) REFERENCES orders (id) ON DELETE CASCADE ON UPDATE CASCADE)";

/// The tables whose copies started, in order.
fn copies(store: &MemoryStore) -> String {
    let name = |event| if let Event::CopyStart { table, .. } = event { Some(table.name.table.clone()) } else { None };
    store.batches().iter().flat_map(Batch::events).filter_map(name).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_sink_that_follows_nothing_is_copied_to_where_another_follows() {
    let (mut shop, plain, following) = (Shop::new(), MemoryStore::new(), MemoryStore::new());
    shop.run(&format!("{ITEMS}; INSERT INTO orders VALUES (2, 20); INSERT INTO items VALUES (1, 0, 1), (2, 0, 2)"));
    for statements in [
        "DO 0",
        "CREATE INDEX by_total ON orders (total); ALTER TABLE users ALTER secret SET DEFAULT 'x'",
        "ALTER TABLE users DROP secret, ADD n INT DEFAULT 4",
        "DELETE FROM orders WHERE id = 1",
    ] {
        shop.run(statements);
        once(shop.pipeline().sink("plain", plain.sink()).sink("following", following.following_sink())).await.unwrap();
    }
    for store in [&plain, &following] {
        assert_eq!(shop.rows(store, "users"), r#"[{"id":1,"n":4,"name":"one"}]"#);
        assert_eq!(shop.rows(store, "items"), r#"[{"id":2,"o":2,"secret":0}]"#);
    }
    assert_eq!(copies(&following), "orders items users");
    assert!(copies(&plain).starts_with("orders items users users"), "{}", copies(&plain));
}

#[tokio::test]
async fn both_kinds_of_event_leave_out_the_columns_that_are_left_out() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    shop.run(&format!("{ITEMS}; INSERT INTO items VALUES (1, 0, 1)"));
    for statements in [
        "DO 0",
        "ALTER TABLE items ADD secret2 CHAR(6) DEFAULT 'sesame' FIRST, ADD n INT DEFAULT 4",
        "UPDATE orders SET id = 5",
    ] {
        shop.run(statements);
        let options = SinkOptions::new().columns(["!*.*.secret*"]);
        once(shop.pipeline().sink_with("memory", store.following_sink(), options)).await.unwrap();
    }
    assert_eq!(shop.rows(&store, "items"), r#"[{"id":1,"n":4,"o":5}]"#);
    assert_eq!(copies(&store), "orders items users");
    let everything = format!("{:?}", store.batches());
    assert!(!everything.contains("secret") && !everything.contains("sesame"));
    assert!(!store.checkpoint().unwrap().to_string().contains("sesame"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_child_is_copied_once_while_its_parents_are_deleted_and_renumbered() {
    for rule in ["DELETE CASCADE", "DELETE SET NULL"] {
        copy_under_actions(&ITEMS.replace("DELETE CASCADE", rule)).await;
    }
}

async fn copy_under_actions(items: &str) {
    let (mut shop, store, mut random) = (Shop::new(), MemoryStore::new(), Rng::with_seed(4));
    let numbers = rowtide_testbed::dialect::numbers(2, 900);
    shop.run(&format!(
        "{items}; INSERT INTO orders SELECT n, 0 FROM {numbers}; INSERT INTO items SELECT n, 0, 2 + CRC32(n) % 800 FROM {numbers}"
    ));
    let pipeline = shop.pipeline().chunk_rows(5).sink("memory", store.following_sink()).start().await.unwrap();
    eventually(|| {
        let order = random.u16(2..800);
        shop.run(&match random.u8(..20) {
            0..6 => format!("DELETE FROM orders WHERE id = {order}"),
            6..10 => format!(
                "REPLACE INTO orders VALUES ({order}, 1); INSERT IGNORE INTO items VALUES ({}, 0, {order})",
                random.u16(..999)
            ),
            10 => format!("UPDATE IGNORE orders SET id = {} WHERE id = {order}", random.u16(2..1000)),
            _ => format!("UPDATE items SET secret = secret + 1 WHERE o = {order}"),
        });
        pipeline.status()[0].live_tables == 3
    })
    .await;
    pipeline.caught_up().await.unwrap();
    let item = |(id, o, secret): (i32, Option<i32>, i32)| {
        serde_json::json!({ "id": id, "o": o, "secret": secret }).to_string()
    };
    let items = shop.connection.query_map("SELECT id, o, secret FROM items ORDER BY id", item).unwrap();
    assert_eq!(shop.rows(&store, "items"), format!("[{}]", items.join(",")));
    assert_eq!(copies(&store), "orders items users");
}

#[tokio::test]
async fn a_gap_leads_to_what_the_sink_has_chosen() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    let pipeline =
        |shop: &Shop, on_gap| shop.pipeline().sink_with("memory", store.sink(), SinkOptions::new().on_gap(on_gap));
    once(pipeline(&shop, OnGap::Stop)).await.unwrap();
    shop.run("DROP TABLE users");
    once(pipeline(&shop, OnGap::Stop)).await.unwrap();

    shop.run("ALTER TABLE orders MODIFY total CHAR(5)");
    for _ in 0..2 {
        assert!(
            matches!(once(pipeline(&shop, OnGap::Stop)).await, Err(Error::Gap { table, .. }) if table.table == "orders")
        );
    }
    let running = pipeline(&shop, OnGap::Notify).start().await.unwrap();
    running.caught_up().await.unwrap();
    shop.run("INSERT INTO orders VALUES (2, 'new')");
    running.caught_up().await.unwrap();
    running.shutdown().await.unwrap();
    assert_eq!(
        store.batches().iter().flat_map(Batch::events).filter(|event| matches!(event, Event::Gap { .. })).count(),
        1
    );
    assert_eq!(changes(&store.batches()), "ro1 ru1 co2");

    let running = pipeline(&shop, OnGap::Recopy).start().await.unwrap();
    shop.run("SET binlog_row_image = MINIMAL; UPDATE orders SET total = 'x'");
    running.caught_up().await.unwrap();
    let (table, reason) = running.status().remove(0).last_gap.unwrap();
    assert!(table.table == "orders" && reason.contains("binlog_row_image"), "{reason}");
    assert_eq!(shop.rows(&store, "orders"), r#"[{"id":1,"total":"x"},{"id":2,"total":"x"}]"#);
}
