//! The public sink.

use std::fmt;

use rowtide_core::{Batch, Checkpoint, Follows, Resume, Sink, SinkContext, SinkError, async_trait};

use crate::connect;
use crate::writer::Writer;

/// Keeps a Postgres database equal to the source, and stores its checkpoint in the same commits as the rows.
///
/// Each source database becomes a schema. The sink creates its tables, touches no others, and keeps its own data in
/// schema `rowtide`. It needs Postgres 14 or later and a UTF8 database.
///
/// ```
/// let sink = rowtide_postgres::PostgresSink::new("postgres://app:secret@localhost/warehouse");
/// assert!(!format!("{sink:?}").contains("secret"));
/// ```
pub struct PostgresSink {
    url: String,
    name: Option<String>,
    was_open: bool,
    /// Taken for the length of each call, so that a failed or cancelled call drops the connection, and no later
    /// flush can commit half of it.
    writer: Option<Writer>,
}

impl PostgresSink {
    /// A sink for the database at `url`, such as `postgres://user:password@host:5432/database`.
    ///
    /// It checks the URL and connects when it is opened.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), name: None, was_open: false, writer: None }
    }

    /// Sets the name under which the database keeps this sink's checkpoint and tables. By default it is the sink's
    /// name in the pipeline.
    #[must_use]
    pub fn stored_as(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    fn take_writer(&mut self) -> Result<Writer, SinkError> {
        self.writer.take().ok_or_else(|| SinkError::fatal("the Postgres sink is closed or has failed; open it first"))
    }
}

impl fmt::Debug for PostgresSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresSink").field("open", &self.writer.is_some()).finish_non_exhaustive()
    }
}

#[async_trait]
impl Sink for PostgresSink {
    async fn open(&mut self, context: &SinkContext) -> Result<Resume, SinkError> {
        self.close().await?;
        let name = self.name.as_ref().unwrap_or(&context.name);
        let mut session = connect::connect(&self.url).await?;
        // On a second opening, the holder may be this sink's own lost connection, which the server will notice.
        connect::lock(&mut session, name).await.map_err(|error| error.retryable_if(self.was_open))?;
        let (writer, checkpoint) = Writer::open(session, name).await?;
        self.writer = Some(writer);
        self.was_open = true;
        Ok(Resume::From(checkpoint))
    }

    fn follows(&self) -> Follows {
        Follows::BOTH
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        let mut writer = self.take_writer()?;
        writer.write(batch).await?;
        self.writer = Some(writer);
        Ok(())
    }

    async fn flush(&mut self, upto: &Checkpoint) -> Result<(), SinkError> {
        let mut writer = self.take_writer()?;
        writer.flush(upto).await?;
        self.writer = Some(writer);
        Ok(())
    }

    async fn close(&mut self) -> Result<(), SinkError> {
        if let Some(writer) = self.writer.take() {
            writer.close().await;
        }
        Ok(())
    }
}
