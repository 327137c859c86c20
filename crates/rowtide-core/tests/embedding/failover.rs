//! The source's address moves between a primary and its replica.

use mysql::prelude::Queryable;
use rowtide_core::{SinkOptions, Start};
use rowtide_testbed::dialect::{GTIDS_ON, replication};
use rowtide_testbed::{MysqlServer, Proxy, Release, Signal};
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, connect, copies, eventually, once};

struct Pair {
    primary: MysqlServer,
    replica: MysqlServer,
    shop: Shop,
    address: Proxy,
}

impl Pair {
    async fn start() -> Self {
        let primary = MysqlServer::start(GTIDS_ON).unwrap();
        let logs_updates = replication("--log-replica-updates=ON");
        let options = [GTIDS_ON, &["--server-id=2", "--log-bin=other", &logs_updates]].concat();
        let replica = MysqlServer::start(&options).unwrap();
        let by_gtids = if is_mariadb() { "MASTER_USE_GTID = slave_pos" } else { "SOURCE_AUTO_POSITION = 1" };
        let change = format!(
            "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {}, SOURCE_USER = 'root', {by_gtids}",
            primary.port()
        );
        connect(&replica.url()).query_drop(replication(&change)).unwrap();
        let mut shop = Shop::on(&primary.url());
        let mut pair = Self { address: shop.behind_proxy(), primary, replica, shop };
        pair.replicate().await;
        pair
    }

    /// Lets the replica catch up, and stops it again.
    async fn replicate(&mut self) {
        let (variable, wait) = match is_mariadb() {
            true => ("gtid_binlog_pos", "MASTER_GTID_WAIT"),
            false => ("gtid_executed", "WAIT_FOR_EXECUTED_GTID_SET"),
        };
        let set = connect(&self.primary.url()).query_first::<String, _>(format!("SELECT @@GLOBAL.{variable}"));
        let (wait, mut replica) =
            (format!("SELECT {wait}('{}', 1)", set.unwrap().unwrap()), connect(&self.replica.url()));
        replica.query_drop(replication("START REPLICA")).unwrap();
        eventually(|| replica.query_first(&wait).unwrap() == Some(0)).await;
        replica.query_drop(replication("STOP REPLICA")).unwrap();
    }

    fn promote_replica(&mut self) {
        self.address.redirect(self.replica.port());
        self.shop.use_server(&self.replica);
    }

    fn return_to_primary(&mut self) {
        self.address.redirect(self.primary.port());
        self.shop.use_server(&self.primary);
    }
}

fn is_mariadb() -> bool {
    Release::under_test() == Release::MariaDb
}

#[tokio::test(flavor = "multi_thread")]
async fn a_promoted_replica_goes_on_without_a_copy_unless_it_lacks_what_was_delivered() {
    let (mut pair, store, late) = (Pair::start().await, MemoryStore::new(), MemoryStore::new());
    let late_pipeline =
        |shop: &Shop| shop.pipeline().sink_with("late", late.sink(), SinkOptions::new().start(Start::Now));
    let pipeline = pair.shop.pipeline().sink("memory", store.following_sink()).start().await.unwrap();
    pipeline.caught_up().await.unwrap();
    let stopped = late_pipeline(&pair.shop).start().await.unwrap();
    // A replica keeps the time of a statement, which is not the time at which it applies it.
    pair.shop.run("SET TIMESTAMP = 1500000000; INSERT INTO orders VALUES (2, 20); SET TIMESTAMP = DEFAULT");
    stopped.caught_up().await.and(stopped.shutdown().await).unwrap();
    pair.shop.run("FLUSH BINARY LOGS; INSERT INTO orders VALUES (3, 30); ALTER TABLE users ADD age INT");
    pipeline.caught_up().await.unwrap();

    // The engine hears nothing of these from the primary.
    pair.address.silence();
    pair.shop.run("UPDATE users SET name = 'new'; DELETE FROM orders WHERE id = 1");
    pair.replicate().await;
    pair.primary.stop(Signal::Kill).unwrap();
    pair.promote_replica();
    pair.address.cut();
    pair.shop.run("INSERT INTO orders VALUES (4, 40)");
    pipeline.caught_up().await.unwrap();
    assert_eq!(changes(&store.batches()), "ro1 ru1 co2 co3 uu1 do1 co4");
    pair.shop.assert_equal(&store);
    once(late_pipeline(&pair.shop).tables(["orders"])).await.unwrap();
    assert_eq!(changes(&late.batches()), "co2 co3 do1 co4");

    // The old primary lacks order 4. The connection to the other stays open, as when only a name is moved.
    pair.primary.start_again().unwrap();
    pipeline.caught_up().await.unwrap();
    pair.shop.run("SET GLOBAL read_only = ON");
    pair.return_to_primary();
    pipeline.caught_up().await.unwrap();
    assert_eq!(copies(&store), "ouou");
    pair.shop.run("UPDATE users SET name = 'newer'");
    pipeline.caught_up().await.unwrap();
    pair.shop.assert_equal(&store);

    // The replica has order 4 before that update, so of its tables only orders is out of step.
    pair.replicate().await;
    pair.promote_replica();
    pair.address.cut();
    pipeline.caught_up().await.unwrap();
    assert_eq!(copies(&store), "ououo");
    pair.shop.assert_equal(&store);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_same_ids_for_other_transactions_are_a_gap() {
    let (mut pair, store) = (Pair::start().await, MemoryStore::new());
    once(pair.shop.pipeline().sink("memory", store.sink())).await.unwrap();
    pair.shop.run("SET TIMESTAMP = 1500000000; INSERT INTO orders VALUES (2, 20)");
    once(pair.shop.pipeline().sink("memory", store.sink())).await.unwrap();

    let gtid = store.batches().last().unwrap().changes().last().unwrap().origin.gtid.clone().unwrap();
    pair.promote_replica();
    pair.shop.run(&match is_mariadb() {
        true => format!("SET server_id = 1, gtid_seq_no = {}", gtid.number),
        false => format!("SET gtid_next = '{gtid}'"),
    });
    pair.shop.run("INSERT INTO orders VALUES (3, 30)");
    pair.shop.use_server(&pair.replica);
    once(pair.shop.pipeline().sink("memory", store.sink())).await.unwrap();
    assert_eq!(copies(&store), "ouou");
    pair.shop.assert_equal(&store);
}
