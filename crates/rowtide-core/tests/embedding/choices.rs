//! Each sink's own tables and columns.

use rowtide_core::{Error, SinkOptions};
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, once};

async fn once_with_columns(shop: &Shop, store: &MemoryStore, columns: &[&str]) -> Result<(), Error> {
    once(shop.pipeline().sink_with("memory", store.sink(), SinkOptions::new().columns(columns.iter().copied()))).await
}

#[tokio::test]
async fn each_sink_gets_its_own_tables_and_a_new_one_is_copied_alone() {
    let (mut shop, first, second) = (Shop::new(), MemoryStore::new(), MemoryStore::new());
    let pipeline = |shop: &Shop, own: &[&str]| {
        let options = SinkOptions::new().tables(own.iter().copied());
        shop.pipeline().tables(["users"]).sink("first", first.sink()).sink_with("second", second.sink(), options)
    };
    once(pipeline(&shop, &["orders"])).await.unwrap();
    shop.run("INSERT INTO orders VALUES (2, 0); DELETE FROM users; INSERT INTO users (id) VALUES (7)");
    once(pipeline(&shop, &["*"])).await.unwrap();
    assert_eq!(changes(&first.batches()), "ru1 du1 cu7");
    assert_eq!(changes(&second.batches()), "ro1 co2 ru7");
}

#[tokio::test]
async fn a_column_that_is_left_out_never_reaches_the_sink() {
    for columns in [&["!users.SECRET"][..], &["!*.*.sec*"], &["users.id", "users.name"]] {
        let (mut shop, store) = (Shop::new(), MemoryStore::new());
        once_with_columns(&shop, &store, columns).await.unwrap();
        shop.run("INSERT INTO users VALUES (2, 'two', 'sesame-2'); UPDATE users SET id = id + 10, secret = 'sesame-3'");
        once_with_columns(&shop, &store, columns).await.unwrap();
        shop.run("ALTER TABLE users MODIFY secret VARCHAR(20) FIRST; UPDATE users SET name = 'new' WHERE id = 11");
        once_with_columns(&shop, &store, columns).await.unwrap();

        assert_eq!(shop.rows(&store, "users"), r#"[{"id":11,"name":"new"},{"id":12,"name":"two"}]"#);
        assert_eq!(shop.rows(&store, "orders"), r#"[{"id":1,"total":10}]"#);
        let everything = format!("{:?}", store.batches());
        assert!(!everything.contains("sesame") && !everything.contains("secret"));
    }
}

#[tokio::test]
async fn nor_does_its_default_reach_the_sinks_checkpoint() {
    let (shop, store) = (Shop::new(), MemoryStore::new());
    once_with_columns(&shop, &store, &["!users.secret"]).await.unwrap();
    assert!(!store.checkpoint().unwrap().to_string().contains("sesame"));
}

#[tokio::test]
async fn a_changed_choice_of_columns_copies_only_its_table() {
    let (shop, store) = (Shop::new(), MemoryStore::new());
    for columns in [&[][..], &["!users.secret"], &["!users.sec*"], &["!users.name"]] {
        once_with_columns(&shop, &store, columns).await.unwrap();
    }
    assert_eq!(changes(&store.batches()), "ro1 ru1 ru1 ru1");
    assert_eq!(shop.rows(&store, "users"), r#"[{"id":1,"secret":"sesame-1"}]"#);
}

#[tokio::test]
async fn a_choice_that_would_leak_or_merge_rows_is_refused() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    for (pattern, cause) in [
        ("!users.secert", "matches no column"),
        ("!user.secret", "matches no column"),
        ("!secret", "DATABASE.TABLE.COLUMN"),
        ("!users.id", "its key needs the column \"id\""),
    ] {
        let message = once_with_columns(&shop, &store, &[pattern]).await.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }

    let options = SinkOptions::new().columns(["!users.secret"]);
    let pipeline = shop.pipeline().sink_with("memory", store.sink(), options).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    shop.run("ALTER TABLE users CHANGE secret hidden VARCHAR(20) DEFAULT 'sesame'");
    assert!(pipeline.stopped().await.unwrap_err().to_string().contains("may have another name now"));
    assert!(!format!("{:?}", store.batches()).contains("sesame"));
}
