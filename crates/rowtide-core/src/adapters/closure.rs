//! A closure as a sink.

use async_trait::async_trait;
use rowtide_model::Batch;

use crate::{Checkpoint, Sink, SinkError};

/// A sink that calls `handle` with each batch, one at a time.
///
/// A batch counts as delivered when its future returns `Ok`. It may come again after a crash or a
/// [retryable](SinkError::Retryable) error, but not after a shutdown.
///
/// ```
/// let sink = rowtide_core::sink_fn(|batch| async move {
///     batch.changes().for_each(|change| println!("{:?}", change.row()));
///     Ok(())
/// });
/// ```
pub fn sink_fn<F>(handle: impl FnMut(Batch) -> F + Send + 'static) -> impl Sink
where
    F: Future<Output = Result<(), SinkError>> + Send,
{
    FnSink(handle)
}

struct FnSink<H>(H);

#[async_trait]
impl<H, F> Sink for FnSink<H>
where
    H: FnMut(Batch) -> F + Send + 'static,
    F: Future<Output = Result<(), SinkError>> + Send,
{
    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        (self.0)(batch.clone()).await
    }

    async fn flush(&mut self, _upto: &Checkpoint) -> Result<(), SinkError> {
        Ok(())
    }
}
