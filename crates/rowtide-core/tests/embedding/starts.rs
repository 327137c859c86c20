//! Starting without a copy.

use mysql::prelude::Queryable;
use rowtide_core::{Error, PipelineBuilder, Position, SinkOptions, Start};
use rowtide_testbed::dialect::GTIDS_ON;
use rowtide_testbed::{MysqlServer, Release};
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, once};

fn from(shop: &Shop, store: &MemoryStore, start: Start) -> PipelineBuilder {
    shop.pipeline().sink_with("memory", store.sink(), SinkOptions::new().start(start))
}

async fn changes_from(shop: &Shop, start: Start) -> Result<String, Error> {
    let store = MemoryStore::new();
    once(from(shop, &store, start)).await.map(|()| changes(&store.batches()))
}

fn executed(shop: &mut Shop) -> String {
    let variable = if Release::under_test() == Release::MariaDb { "gtid_binlog_pos" } else { "gtid_executed" };
    shop.connection.query_first(format!("SELECT @@GLOBAL.{variable}")).unwrap().unwrap()
}

#[tokio::test]
async fn now_is_when_the_pipeline_first_started() {
    let (mut shop, store) = (Shop::new(), MemoryStore::new());
    // On this runtime no actor runs before the write, or after it.
    let pipeline = from(&shop, &store, Start::Now).start().await.unwrap();
    shop.run("UPDATE orders SET total = 11");
    pipeline.shutdown().await.unwrap();
    shop.run("DELETE FROM users");
    once(from(&shop, &store, Start::Now)).await.unwrap();
    assert_eq!(changes(&store.batches()), "uo1 du1");
}

#[tokio::test]
async fn from_a_position_only_a_table_that_was_altered_since_is_copied() {
    let mut shop = Shop::new();
    let position = shop.log_end();
    shop.run("INSERT INTO orders VALUES (2, 20); INSERT INTO users (id) VALUES (2); ALTER TABLE users DROP name");
    assert_eq!(changes_from(&shop, Start::Position(position.clone())).await.unwrap(), "co2 ru1 ru2");

    let missing = Position { file: "binlog.999999".into(), offset: 4 };
    assert!(changes_from(&shop, Start::Position(missing)).await.unwrap_err().to_string().contains("SHOW BINARY LOGS"));
    let inside_an_event = Position { offset: position.offset + 3, ..position };
    assert!(
        changes_from(&shop, Start::Position(inside_an_event)).await.unwrap_err().to_string().contains("start position")
    );
}

#[tokio::test]
async fn after_a_gtid_set() {
    let server = MysqlServer::start(GTIDS_ON).unwrap();
    let mut shop = Shop::on(&server.url());
    let mut sets = Vec::new();
    for statements in [
        "INSERT INTO orders VALUES (2, 0)",
        "FLUSH BINARY LOGS; SET @n = 0 /*!80300 , gtid_next = 'AUTOMATIC:tag' */ /*M! , gtid_domain_id = 5 */; \
         INSERT INTO orders VALUES (3, 0); SET @n = 0 /*!80300 , gtid_next = 'AUTOMATIC' */ /*M! , gtid_domain_id = 0 */",
        "INSERT INTO orders VALUES (4, 0); FLUSH BINARY LOGS",
        "DO 0",
    ] {
        sets.push(executed(&mut shop));
        shop.run(statements);
    }
    for (set, expected) in sets.iter().zip(["co2 co3 co4", "co3 co4", "co4", ""]) {
        assert_eq!(changes_from(&shop, Start::AfterGtids(set.to_uppercase())).await.unwrap(), expected, "{set}");
    }
    let is_mariadb = Release::under_test() == Release::MariaDb;
    let foreign = if is_mariadb { "9-9-1" } else { "11111111-2222-3333-4444-555555555555:1" };
    for (set, cause) in [("nonsense'", "cannot start after the GTID set"), (foreign, "lacks")] {
        let message = changes_from(&shop, Start::AfterGtids(set.into())).await.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
