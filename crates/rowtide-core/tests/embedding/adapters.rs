//! When a closure's or a stream's batch counts as delivered, and a checkpoint store of the application's own.

use std::error::Error as StdError;
use std::sync::{Arc, Mutex};

use rowtide_core::{
    Batch, BatchStream, Checkpoint, CheckpointStore, Error, SinkError, SinkOptions, Start, async_trait, batch_stream,
    sink_fn,
};
use rowtide_testkit::MemoryStore;

use crate::shop::{Shop, changes, once};

#[tokio::test]
async fn a_closures_batch_is_delivered_when_it_returns_ok() {
    let (mut shop, seen) = (Shop::new(), Arc::new(Mutex::new(Vec::new())));
    let sink = |fails: bool| {
        let seen = seen.clone();
        sink_fn(move |batch| {
            seen.lock().unwrap().push(batch);
            async move { if fails { Err(SinkError::fatal("no")) } else { Ok(()) } }
        })
    };
    once(shop.pipeline().sink("closure", sink(false))).await.unwrap();
    shop.run("DELETE FROM orders");
    once(shop.pipeline().sink("closure", sink(true))).await.unwrap_err();
    once(shop.pipeline().sink("closure", sink(false))).await.unwrap();
    once(shop.pipeline().sink("closure", sink(false))).await.unwrap();
    assert_eq!(changes(&seen.lock().unwrap()), "ro1 ru1 do1 do1");
}

async fn next_change(batches: &mut BatchStream) -> String {
    loop {
        let batch: Batch = batches.next().await.unwrap();
        if batch.changes().next().is_some() {
            return changes(&[batch]);
        }
    }
}

#[tokio::test]
async fn a_streams_batch_is_delivered_only_when_the_next_is_asked_for() {
    let mut shop = Shop::new();
    let (sink, mut batches) = batch_stream();
    let pipeline = shop.pipeline().tables(["orders"]).sink("stream", sink).start().await.unwrap();
    assert_eq!(next_change(&mut batches).await, "ro1");
    shop.run("INSERT INTO orders VALUES (2, 0)");
    assert_eq!(next_change(&mut batches).await, "co2");
    // The reader itself shuts down, with the batch in hand.
    pipeline.shutdown().await.unwrap();
    assert!(batches.next().await.is_none());

    for _ in 0..2 {
        let (sink, mut batches) = batch_stream();
        let pipeline = shop.pipeline().tables(["orders"]).sink("stream", sink).start().await.unwrap();
        assert_eq!(next_change(&mut batches).await, "co2");
        drop(batches);
        pipeline.stopped().await.unwrap();
        assert!(matches!(pipeline.caught_up().await, Err(Error::Stopped)));
    }
}

#[tokio::test]
async fn a_stream_can_start_without_a_copy() {
    let (mut shop, (sink, mut batches)) = (Shop::new(), batch_stream());
    let _pipeline =
        shop.pipeline().sink_with("stream", sink, SinkOptions::new().start(Start::Now)).start().await.unwrap();
    shop.run("DELETE FROM orders");
    assert_eq!(next_change(&mut batches).await, "do1");
}

#[derive(Clone, Default)]
struct TextStore(Arc<Mutex<Option<String>>>);

#[async_trait]
impl CheckpointStore for TextStore {
    async fn load(&mut self) -> Result<Option<Checkpoint>, Box<dyn StdError + Send + Sync>> {
        Ok(self.0.lock().unwrap().as_deref().map(str::parse).transpose()?)
    }

    async fn save(&mut self, checkpoint: &Checkpoint) -> Result<(), Box<dyn StdError + Send + Sync>> {
        *self.0.lock().unwrap() = Some(checkpoint.to_string());
        Ok(())
    }
}

#[tokio::test]
async fn an_applications_own_store_replaces_the_state_directory() {
    let (mut shop, rows, store) = (Shop::new(), MemoryStore::new(), TextStore::default());
    let pipeline = |shop: &Shop| {
        shop.pipeline().sink_with("memory", rows.at_least_once_sink(), SinkOptions::new().store(store.clone()))
    };
    once(pipeline(&shop)).await.unwrap();
    shop.run("DELETE FROM orders");
    once(pipeline(&shop)).await.unwrap();
    assert_eq!(changes(&rows.batches()), "ro1 ru1 do1");
    assert_eq!(shop.folder.path().read_dir().unwrap().count(), 0);

    *store.0.lock().unwrap() = Some("{".into());
    assert!(matches!(once(pipeline(&shop)).await, Err(Error::Store { sink, .. }) if sink == "memory"));
}
