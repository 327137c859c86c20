//! The memory sink misbehaves as it is told.

use std::sync::Arc;
use std::time::Duration;

use rowtide_core::*;
use rowtide_testkit::{Call, MemorySink, MemoryStore};
use serde_json::json;
use tokio::time::{Instant, timeout};

async fn insert(sink: &mut MemorySink, id: u8) -> Result<(), SinkError> {
    let columns = vec![Column::new("id", ColumnType::Integer { bytes: 4, unsigned: false })];
    let mut batch = BatchBuilder::default();
    batch.begin_group(Arc::new(Table::new(TableName::new("shop", "t"), columns, vec![0])), Origin::default());
    batch.values().push(Value::Int(id.into()));
    batch.push_change(Op::Create, 0, 0);
    sink.write(&batch.finish()).await?;
    sink.flush(&Checkpoint::for_test(id.into(), &[])).await
}

#[tokio::test]
async fn a_rejected_call_does_nothing_and_one_that_fails_after_does_its_work() {
    let store = MemoryStore::new();
    let mut sink = store.sink();
    store.reject(Call::Flush, SinkError::retryable("busy"));
    store.fail_after(Call::Flush, SinkError::retryable("lost"));

    assert_eq!(insert(&mut sink, 1).await.unwrap_err().to_string(), "busy");
    assert_eq!((store.rows("shop.t"), store.checkpoint()), (vec![], None));
    sink.close().await.unwrap();

    assert_eq!(insert(&mut sink, 10).await.unwrap_err().to_string(), "lost");
    assert_eq!(store.checkpoint(), Some(Checkpoint::for_test(10, &[])));

    insert(&mut sink, 9).await.unwrap();
    assert_eq!(store.rows("shop.t"), [json!({"id": 9}), json!({"id": 10})]);
    assert_eq!((store.batches().len(), store.calls(Call::Flush)), (2, 3));
}

#[tokio::test]
async fn a_row_without_a_key_is_found_whatever_its_virtual_columns_hold() {
    let mut columns = ["n", "computed"].map(|name| Column::new(name, ColumnType::Year));
    columns[1].is_virtual = true;
    let mut batch = BatchBuilder::default();
    batch.begin_group(Arc::new(Table::new(TableName::new("shop", "t"), columns.into(), vec![])), Origin::default());
    [1, 10, 2, 20, 1, 11].into_iter().for_each(|number| batch.values().push(Value::Int(number)));
    [(Op::Create, 0), (Op::Create, 2), (Op::Delete, 4)].into_iter().for_each(|(op, at)| batch.push_change(op, at, 0));
    let store = MemoryStore::new();
    let mut sink = store.sink();
    sink.write(&batch.finish()).await.unwrap();
    sink.flush(&Checkpoint::for_test(1, &[])).await.unwrap();
    assert_eq!((store.rows("shop.t"), store.invalid_changes()), (vec![json!({"n": 2, "computed": 20})], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_held_call_waits_until_it_is_let_go() {
    let store = MemoryStore::new();
    let (hold, mut sink) = (store.hold(Call::Flush), store.sink());
    let mut task = tokio::spawn(async move { insert(&mut sink, 1).await });
    store.wait_until(|store| store.calls(Call::Flush) == 1).await;
    assert!(timeout(Duration::from_secs(3600), &mut task).await.is_err());
    assert!(store.rows("shop.t").is_empty());

    drop(hold);
    store.wait_until(|store| store.rows("shop.t").len() == 1).await;
    task.await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_delay_slows_every_call() {
    let store = MemoryStore::new();
    store.delay(Call::Write, Duration::from_secs(5));
    let (started, mut sink) = (Instant::now(), store.sink());
    insert(&mut sink, 1).await.unwrap();
    insert(&mut sink, 2).await.unwrap();
    assert_eq!(started.elapsed().as_secs(), 10);
}

#[tokio::test(start_paused = true)]
#[should_panic = "the condition was not met"]
async fn a_wait_in_vain_fails_the_test() {
    MemoryStore::new().wait_until(|store| store.checkpoint().is_some()).await;
}
