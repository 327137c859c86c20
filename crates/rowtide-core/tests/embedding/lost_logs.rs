//! Logs that do not continue the checkpoint, and logs that do.

use std::process::Command;

use mysql::prelude::Queryable;
use rowtide_core::{Batch, Error, Event, OnGap, SinkOptions};
use rowtide_testbed::dialect::{numbers, reset_log};
use rowtide_testbed::{MysqlServer, Signal, left_out_without};
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, copies, eventually, once};

const GTIDS_OFF: &[&str] = &["--loose-gtid-mode=OFF"];

async fn catch_up(shop: &mut Shop, store: &MemoryStore) {
    once(shop.pipeline().sink("memory", store.sink())).await.unwrap();
    shop.assert_equal(store);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_server_is_a_gap_as_the_sink_chooses() {
    let (first, second) = (MysqlServer::start(GTIDS_OFF).unwrap(), MysqlServer::start(GTIDS_OFF).unwrap());
    let mut shop = Shop::on(&first.url());
    let mut twin = Shop::named(&second.url(), shop.database.clone());
    twin.run("UPDATE orders SET total = 99");
    let address = shop.behind_proxy();
    let (recopied, notified, stopped) = (MemoryStore::new(), MemoryStore::new(), MemoryStore::new());
    let run = async |shop: &Shop, store: &MemoryStore, on_gap| {
        once(shop.pipeline().sink_with("memory", store.sink(), SinkOptions::new().on_gap(on_gap))).await
    };
    for (store, on_gap) in [(&recopied, OnGap::Recopy), (&notified, OnGap::Notify), (&stopped, OnGap::Stop)] {
        run(&shop, store, on_gap).await.unwrap();
    }

    address.redirect(second.port());
    run(&shop, &recopied, OnGap::Recopy).await.unwrap();
    twin.assert_equal(&recopied);
    run(&shop, &notified, OnGap::Notify).await.unwrap();
    let gaps = notified.batches().iter().flat_map(Batch::events).filter(|it| matches!(it, Event::Gap { .. })).count();
    assert_eq!((gaps, changes(&notified.batches()).as_str()), (2, "ro1 ru1"));
    assert!(matches!(run(&shop, &stopped, OnGap::Stop).await, Err(Error::Gap { .. })));

    address.redirect(first.port());
    shop.run("DELETE FROM orders");
    run(&shop, &stopped, OnGap::Stop).await.unwrap();
    assert_eq!(changes(&stopped.batches()), "ro1 ru1 do1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reset_log_is_a_gap_also_if_it_has_grown_back() {
    let server = MysqlServer::start(&[]).unwrap();
    let (mut shop, store) = (Shop::on(&server.url()), MemoryStore::new());
    // Each file is made in the same second, and has a transaction that ends at the checkpoint.
    shop.run(&format!("SET TIMESTAMP = 1500000000; {}; UPDATE orders SET total = 11", reset_log()));
    catch_up(&mut shop, &store).await;
    let checkpoint = shop.log_end();
    shop.run(&format!("{}; UPDATE orders SET total = 12", reset_log()));
    assert_eq!(shop.log_end(), checkpoint);
    shop.run("UPDATE users SET name = 'past it'; SET TIMESTAMP = DEFAULT");
    catch_up(&mut shop, &store).await;

    // A running engine hears nothing of a reset, and the server would lead it on into the new log's second file.
    let pipeline = shop.pipeline().sink("memory", store.sink()).start().await.unwrap();
    for (total, then) in [(13, "DO 0"), (14, "FLUSH BINARY LOGS; UPDATE users SET name = 'in the next file'")] {
        shop.run(&format!("DELETE FROM orders WHERE id > 1; INSERT INTO orders SELECT n, 0 FROM {}", numbers(2, 500)));
        pipeline.caught_up().await.unwrap();
        shop.run(&format!("{}; UPDATE orders SET total = {total} WHERE id = 1; {then}", reset_log()));
        pipeline.caught_up().await.unwrap();
        shop.assert_equal(&store);
    }
    assert_eq!(copies(&store), "ou".repeat(4));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_is_restored_from_a_backup_is_a_gap() {
    let mut server = MysqlServer::start(&[]).unwrap();
    let (mut shop, store) = (Shop::on(&server.url()), MemoryStore::new());
    let (data, backup) = (server.data_folder(), server.data_folder().with_file_name("backup"));
    server.stop(Signal::Term).unwrap();
    assert!(Command::new("cp").arg("-a").args([&data, &backup]).status().unwrap().success());
    server.start_again().unwrap();
    shop.use_server(&server);
    shop.run("INSERT INTO orders VALUES (2, 20)");
    catch_up(&mut shop, &store).await;
    let checkpoint = shop.log_end();

    server.stop(Signal::Kill).unwrap();
    std::fs::remove_dir_all(&data).and_then(|()| std::fs::rename(&backup, &data)).unwrap();
    server.start_again().unwrap();
    shop.use_server(&server);
    shop.run("INSERT INTO orders VALUES (3, 30)");
    assert_eq!(shop.log_end(), checkpoint);
    shop.run("INSERT INTO orders VALUES (4, 40)");
    catch_up(&mut shop, &store).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_that_may_have_lost_what_a_sink_was_sent_is_a_gap() {
    let mut server = MysqlServer::start(&["--sync-binlog=0"]).unwrap();
    let mut shop = Shop::on(&server.url());
    for (signal, sync_binlog, expected) in [(Signal::Kill, 0, "ouou"), (Signal::Term, 0, "ou"), (Signal::Kill, 1, "ou")]
    {
        let (store, name) = (MemoryStore::new(), format!("{signal:?}{sync_binlog}"));
        let pipeline = shop.pipeline().sink(&name, store.at_least_once_sink()).start().await.unwrap();
        pipeline.caught_up().await.unwrap();
        store.reject(rowtide_testkit::Call::Flush, rowtide_core::SinkError::fatal("crash"));
        shop.run("UPDATE orders SET total = total + 1");
        pipeline.stopped().await.unwrap_err();
        server.stop(signal).and_then(|()| server.start_again()).unwrap();
        shop.use_server(&server);
        shop.run(&format!("SET GLOBAL sync_binlog = {sync_binlog}"));
        once(shop.pipeline().sink(&name, store.at_least_once_sink())).await.unwrap();
        assert_eq!(copies(&store), expected, "{name}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_checkpoint_follows_uncaptured_tables_so_that_a_purge_is_no_gap() {
    let server = MysqlServer::start(&[]).unwrap();
    let (mut shop, store) = (Shop::on(&server.url()), MemoryStore::new());
    shop.run("CREATE TABLE other (n INT)");
    let start = async |shop: &Shop| {
        shop.pipeline().tables(["orders", "users"]).sink("memory", store.sink()).start().await.unwrap()
    };
    let pipeline = start(&shop).await;
    pipeline.caught_up().await.unwrap();
    // The server rotates when idle too.
    for statements in
        ["INSERT INTO other VALUES (1); FLUSH BINARY LOGS; INSERT INTO other VALUES (2)", "FLUSH BINARY LOGS"]
    {
        shop.run(statements);
        let file = shop.log_end().file;
        eventually(|| store.checkpoint().unwrap().head().contains(&*file)).await;
    }
    // As in a crash, nothing more is stored.
    store.reject(rowtide_testkit::Call::Flush, rowtide_core::SinkError::fatal("crash"));
    shop.run("INSERT INTO other VALUES (3)");
    pipeline.stopped().await.unwrap_err();
    let purge = format!("PURGE BINARY LOGS TO '{}'", shop.log_end().file);
    eventually(|| {
        shop.run(&purge);
        shop.connection.query::<mysql::Row, _>("SHOW BINARY LOGS").unwrap().len() == 1
    })
    .await;
    shop.run("DELETE FROM orders");
    start(&shop).await.caught_up().await.unwrap();
    assert_eq!(changes(&store.batches()), "ro1 ru1 do1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_number_gains_a_seventh_digit() {
    if left_out_without("chosen-file-numbers") {
        return;
    }
    let server = MysqlServer::start(&[]).unwrap();
    let (mut shop, store) = (Shop::on(&server.url()), MemoryStore::new());
    shop.run(&format!("{} TO 999999", reset_log()));
    catch_up(&mut shop, &store).await;
    for id in [2, 4] {
        shop.run(&format!(
            "INSERT INTO orders VALUES ({id}, 0); FLUSH BINARY LOGS; INSERT INTO orders VALUES ({id} + 1, 0)"
        ));
        catch_up(&mut shop, &store).await;
    }
    let batches = store.batches();
    let files: Vec<_> =
        batches.iter().flat_map(Batch::changes).map(|it| it.origin.position.file[7..].to_owned()).collect();
    assert_eq!(files, ["999999", "999999", "999999", "1000000", "1000000", "1000001"]);
}
