//! A `Stream` as a sink.

use std::pin::Pin;
use std::task::{Context, Poll};

use async_trait::async_trait;
use futures_util::Stream;
use rowtide_model::Batch;
use tokio::sync::{mpsc, oneshot};

use crate::{Checkpoint, Resume, Sink, SinkContext, SinkError};

/// A sink, and the stream of the batches that it is given.
///
/// A batch counts as delivered when the stream is asked for the next one, and never because it was dropped. So the
/// batch in hand comes again after a crash, a shutdown, or a drop of the stream, which stops the pipeline.
/// [`caught_up`](crate::Pipeline::caught_up) waits for delivery: do not call it in the loop that reads the stream.
pub fn batch_stream() -> (impl Sink, BatchStream) {
    let (batches, receiver) = mpsc::channel(1);
    (StreamSink { batches, context: SinkContext::new("") }, BatchStream { batches: receiver, receipt: None })
}

/// The batches of a [`batch_stream`]. It ends when the pipeline stops; [`stopped`](crate::Pipeline::stopped) says why.
#[derive(Debug)]
pub struct BatchStream {
    batches: mpsc::Receiver<(Batch, oneshot::Sender<()>)>,
    receipt: Option<oneshot::Sender<()>>,
}

impl BatchStream {
    /// The next batch. Calling it says that the last one is dealt with.
    pub async fn next(&mut self) -> Option<Batch> {
        futures_util::StreamExt::next(self).await
    }
}

impl Stream for BatchStream {
    type Item = Batch;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Batch>> {
        // The sink no longer listens if the pipeline has stopped.
        let _ = self.receipt.take().map(|receipt| receipt.send(()));
        let (batch, receipt) = std::task::ready!(self.batches.poll_recv(context)).unzip();
        self.receipt = receipt;
        Poll::Ready(batch)
    }
}

struct StreamSink {
    batches: mpsc::Sender<(Batch, oneshot::Sender<()>)>,
    context: SinkContext,
}

#[async_trait]
impl Sink for StreamSink {
    async fn open(&mut self, context: &SinkContext) -> Result<Resume, SinkError> {
        self.context = context.clone();
        Ok(Resume::FromStore)
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        let deliver = async {
            let (receipt, delivered) = oneshot::channel();
            self.batches.send((batch.clone(), receipt)).await.ok()?;
            delivered.await.ok()
        };
        // Whoever reads the stream may be the one who waits for the shutdown.
        self.context.stop.run_until_cancelled(deliver).await.flatten().ok_or(SinkError::Closed)
    }

    async fn flush(&mut self, _upto: &Checkpoint) -> Result<(), SinkError> {
        Ok(())
    }
}
