//! A log file whose bytes are not what the server wrote.

use mysql::prelude::Queryable;
use rowtide_core::Error;
use rowtide_testbed::MysqlServer;
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, once};

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_event_stops_the_engine_with_its_position_and_nothing_is_skipped() {
    let server = MysqlServer::start(&[]).unwrap();
    let (mut shop, store) = (Shop::on(&server.url()), MemoryStore::new());
    once(shop.pipeline().sink("memory", store.sink())).await.unwrap();
    shop.run("INSERT INTO orders VALUES (2, 20)");
    let before = shop.log_end();
    shop.run("BEGIN; DELETE FROM users; INSERT INTO orders VALUES (3, 30); COMMIT; FLUSH BINARY LOGS");
    shop.run("INSERT INTO orders VALUES (4, 40)");

    let sql = format!("SHOW BINLOG EVENTS IN '{}' FROM {}", before.file, before.offset);
    let events: Vec<(String, usize, String, u64, usize, String)> = shop.connection.query(sql).unwrap();
    let &(_, start, _, _, end, _) = events.iter().find(|event| event.2.starts_with("Write_rows")).unwrap();
    let path = server.data_folder().join(&*before.file);
    let whole = std::fs::read(&path).unwrap();
    let (mut flipped, mut unknown) = (whole.clone(), whole.clone());
    flipped[end - 6] ^= 1;
    unknown[start + 4] = 99;
    let checksum = crc32fast::hash(&unknown[start..end - 4]);
    unknown[end - 4..end].copy_from_slice(&checksum.to_le_bytes());

    for (bytes, cause, offset) in [
        (&flipped[..], "checksum", start as u64),
        (&unknown, "type 99", start as u64),
        (&whole[..end - 6], "truncated", before.offset),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let error = once(shop.pipeline().sink("memory", store.sink())).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(
            matches!(&error, Error::Log { position: at, .. } if at.file == before.file && at.offset == offset),
            "{error}"
        );
        assert_eq!(changes(&store.batches()), "ro1 ru1 co2");
    }

    // A first start after the damage does not mind it.
    let active = server.data_folder().join(&*shop.log_end().file);
    let (healthy, fresh) = (std::fs::read(&active).unwrap(), MemoryStore::new());
    let mut damaged = healthy.clone();
    damaged[healthy.len() - 6] ^= 1;
    std::fs::write(&active, damaged).unwrap();
    once(shop.pipeline().sink("fresh", fresh.sink())).await.unwrap();
    shop.assert_equal(&fresh);

    std::fs::write(&path, whole).and_then(|()| std::fs::write(&active, healthy)).unwrap();
    once(shop.pipeline().sink("memory", store.sink())).await.unwrap();
    assert_eq!(changes(&store.batches()), "ro1 ru1 co2 du1 co3 co4");
}
