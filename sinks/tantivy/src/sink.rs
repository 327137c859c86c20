//! The public sink.

use std::fmt;
use std::path::PathBuf;

use rowtide_core::{Batch, Checkpoint, Follows, Resume, Sink, SinkContext, SinkError, async_trait};

use crate::error::Result;
use crate::write::Writer;
use crate::{IndexError, Mapping, SearchReader};

/// Keeps a full-text index equal to the source, and stores its checkpoint in the same commits as the documents.
pub struct TantivySink {
    folder: PathBuf,
    mapping: Mapping,
    /// Taken for the length of each call, so that no later flush can commit half of a failed or cancelled one.
    writer: Option<Writer>,
}

impl TantivySink {
    /// A sink for the index in `folder`, with one document a row and every column searchable.
    ///
    /// It creates the folder and the index when it is opened.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self::with_mapping(folder, Mapping::automatic())
    }

    /// A sink for an index with the application's own schema and documents.
    pub fn with_mapping(folder: impl Into<PathBuf>, mapping: Mapping) -> Self {
        Self { folder: folder.into(), mapping, writer: None }
    }

    /// A reader of this sink's index. Each search sees all that the sink has flushed.
    pub fn reader(&self) -> SearchReader {
        SearchReader::new(self.folder.clone(), self.mapping.tokenizers.clone())
    }

    async fn off_runtime<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T, SinkError> {
        Ok(tokio::task::spawn_blocking(work).await?.map_err(|cause| IndexError::new(&self.folder, cause))?)
    }

    async fn with_writer(
        &mut self,
        work: impl FnOnce(&mut Writer) -> Result<()> + Send + 'static,
    ) -> Result<(), SinkError> {
        let closed = || SinkError::fatal("the tantivy sink is closed or has failed; open it first");
        let mut writer = self.writer.take().ok_or_else(closed)?;
        self.writer = Some(self.off_runtime(move || work(&mut writer).map(|()| writer)).await?);
        Ok(())
    }
}

#[async_trait]
impl Sink for TantivySink {
    async fn open(&mut self, _context: &SinkContext) -> Result<Resume, SinkError> {
        self.close().await?;
        let (folder, mapping) = (self.folder.clone(), self.mapping.clone());
        let (writer, checkpoint) = self.off_runtime(move || Writer::open(&folder, mapping)).await?;
        self.writer = Some(writer);
        Ok(Resume::From(checkpoint))
    }

    fn follows(&self) -> Follows {
        self.mapping.follows()
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        let batch = batch.clone();
        self.with_writer(move |writer| writer.write(&batch)).await
    }

    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError> {
        let upto = upto.clone();
        self.with_writer(move |writer| writer.flush(&upto)).await
    }

    async fn close(&mut self) -> Result<(), SinkError> {
        match self.writer.take() {
            Some(writer) => self.off_runtime(|| writer.close()).await,
            None => Ok(()),
        }
    }
}

impl Drop for TantivySink {
    fn drop(&mut self) {
        // Closing waits for tantivy's threads, which a task must not.
        if let (Some(writer), Ok(runtime)) = (self.writer.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(|| writer.close());
        }
    }
}

impl fmt::Debug for TantivySink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TantivySink").field("folder", &self.folder).finish_non_exhaustive()
    }
}
