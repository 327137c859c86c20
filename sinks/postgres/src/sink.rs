//! The public sink.

use std::fmt;
use std::time::Duration;

use rowtide_core::{Batch, Checkpoint, Follows, Resume, Sink, SinkContext, SinkError, async_trait};
use tokio::time::timeout;

use crate::backend::Backend;
use crate::connect;
use crate::error::{Error, Result};
use crate::silence::Watch;
use crate::writer::Writer;

type SinkResult<T> = std::result::Result<T, SinkError>;

const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// For the first few statements of a connection, before there is a backend to ask about.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(10);
const END_TIMEOUT: Duration = Duration::from_secs(3);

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
    silence_limit: Duration,
    was_open: bool,
    /// Whether a failure has asked for [careful](crate::session::Session::is_careful) sessions.
    is_careful: bool,
    /// The backend that has the sink's lock, or may still have it.
    backend: Option<Backend>,
    /// Taken for the length of each call, so that a failed or cancelled call drops the connection, and no later
    /// flush can commit half of it.
    writer: Option<Writer>,
}

impl PostgresSink {
    /// A sink for the database at `url`, such as `postgres://user:password@host:5432/database`.
    ///
    /// It checks the URL and connects when it is opened.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            name: None,
            silence_limit: SILENCE_LIMIT,
            was_open: false,
            is_careful: false,
            backend: None,
            writer: None,
        }
    }

    /// Sets the name under which the database keeps this sink's checkpoint and tables. By default it is the sink's
    /// name in the pipeline.
    #[must_use]
    pub fn stored_as(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets how soon a connection that has gone silent is given up; by default within 30 s. A statement that is slow,
    /// or waits for a lock, may take any time.
    #[must_use]
    pub fn silence_limit(self, silence_limit: Duration) -> Self {
        Self { silence_limit, ..self }
    }

    fn take_writer(&mut self) -> Result<(Writer, Watch<'_>)> {
        let open = self.writer.take().zip(self.backend);
        let (writer, backend) =
            open.ok_or_else(|| Error::fatal("the Postgres sink is closed or has failed", "open it first"))?;
        Ok((writer, Watch { url: &self.url, backend, limit: self.silence_limit }))
    }

    fn put_back(&mut self, writer: Writer, outcome: Result<()>) -> Result<()> {
        match &outcome {
            Ok(()) => self.writer = Some(writer),
            Err(error) => self.is_careful |= error.wants_care(),
        }
        outcome
    }

    async fn release(&mut self) {
        if let Some(writer) = self.writer.take()
            && writer.release().await
        {
            self.backend = None;
        }
    }
}

impl fmt::Debug for PostgresSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresSink").field("open", &self.writer.is_some()).finish_non_exhaustive()
    }
}

#[async_trait]
impl Sink for PostgresSink {
    async fn open(&mut self, context: &SinkContext) -> SinkResult<Resume> {
        self.release().await;
        let name = self.name.as_ref().unwrap_or(&context.name);
        let mut session = connect::connect(&self.url).await?;
        session.is_careful = self.is_careful;
        let claim = async {
            let backend = Backend::claim(&mut session).await?;
            if let Some(abandoned) = self.backend {
                // Failing that, the server frees the lock once it notices that the client is gone.
                let _ = abandoned.end(&mut session).await;
            }
            Ok(backend)
        };
        let backend = timeout(CLAIM_TIMEOUT, claim).await.unwrap_or_else(|_| Err(Error::silent()))?;
        self.backend = Some(backend);

        // A commit that is still under way holds the lock, so the checkpoint is read only after it.
        let opening = async {
            // On a second opening, the holder may be this sink's own lost connection.
            connect::lock(&mut session, name).await.map_err(|error| error.retryable_if(self.was_open))?;
            Writer::open(session, name).await
        };
        let (writer, checkpoint) = Watch { url: &self.url, backend, limit: self.silence_limit }.over(opening).await?;
        self.writer = Some(writer);
        self.was_open = true;
        Ok(Resume::From(checkpoint))
    }

    fn follows(&self) -> Follows {
        Follows::BOTH
    }

    async fn write(&mut self, batch: &Batch) -> SinkResult<()> {
        let (mut writer, watch) = self.take_writer()?;
        let outcome = watch.over(writer.write(batch)).await;
        Ok(self.put_back(writer, outcome)?)
    }

    async fn flush(&mut self, upto: &Checkpoint) -> SinkResult<()> {
        let (mut writer, watch) = self.take_writer()?;
        let outcome = watch.over(writer.flush(upto)).await;
        Ok(self.put_back(writer, outcome)?)
    }

    async fn close(&mut self) -> SinkResult<()> {
        self.release().await;
        if let Some(abandoned) = self.backend {
            let end = async {
                let mut session = connect::connect(&self.url).await?;
                let ended = abandoned.end(&mut session).await;
                session.close().await;
                ended
            };
            // The next opening tries again.
            let _ = timeout(END_TIMEOUT, end).await;
        }
        Ok(())
    }
}
