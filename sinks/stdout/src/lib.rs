//! Rowtide's sink for standard output: one line of JSON for each change, in Debezium's envelope.

mod torn_line;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use rowtide_core::{Batch, Checkpoint, Follows, Resume, Sink, SinkContext, SinkError, async_trait};
use rowtide_format::DebeziumEncoder;

/// Writes each change as a line. The engine keeps its checkpoint, so lines may repeat after a crash, but none is
/// left out. When the reader of a pipe goes away, the pipeline stops without an error.
#[derive(Debug, Default)]
pub struct StdoutSink {
    file: Option<File>,
    /// Away while a thread writes to it.
    output: Option<Box<Output>>,
}

#[derive(Debug)]
struct Output {
    file: File,
    /// A pipe or a terminal cannot be synced.
    is_on_disk: bool,
    /// Whether the file may end in part of a line. Until the first write or flush, the engine may not have locked
    /// the state directory, and that could be a line that another process is writing.
    may_be_torn: bool,
    encoder: DebeziumEncoder,
}

impl Output {
    fn mend(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.may_be_torn) { torn_line::remove(&mut self.file) } else { Ok(()) }
    }

    fn write(&mut self, batch: &Batch) -> io::Result<()> {
        self.mend()?;
        self.encoder.write_lines(batch, &mut self.file).inspect_err(|_| {
            // A full disk takes part of a line. If that cannot be removed now, the next start does it.
            self.may_be_torn = self.is_on_disk;
            _ = self.mend();
        })
    }
}

impl StdoutSink {
    /// A sink that writes to standard output.
    pub fn new() -> Self {
        Self::default()
    }

    /// A sink that writes to `file` instead, from its present offset on.
    pub fn to_file(file: File) -> Self {
        Self { file: Some(file), output: None }
    }

    /// A write blocks while the reader is slow, so it gets a thread outside the runtime's own.
    async fn on_thread(
        &mut self,
        work: impl FnOnce(&mut Output) -> io::Result<()> + Send + 'static,
    ) -> Result<(), SinkError> {
        let mut output = self.output.take().ok_or_else(|| SinkError::fatal("the sink is not open"))?;
        match tokio::task::spawn_blocking(move || work(&mut output).map(|()| output)).await? {
            Ok(output) => self.output = Some(output),
            Err(error) if matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset) => {
                return Err(SinkError::Closed);
            }
            Err(error) => {
                return Err(SinkError::fatal(format!("cannot write the output: {error}; mend that and start again")));
            }
        }
        Ok(())
    }
}

/// Standard output without the line buffer of [`io::Stdout`], which would copy every byte once more.
fn unbuffered_stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

#[async_trait]
impl Sink for StdoutSink {
    async fn open(&mut self, _context: &SinkContext) -> Result<Resume, SinkError> {
        let file = self.file.as_ref().map_or_else(unbuffered_stdout, File::try_clone)?;
        let is_on_disk = file.metadata()?.is_file();
        self.output = Some(Box::new(Output {
            file,
            is_on_disk,
            may_be_torn: is_on_disk,
            encoder: DebeziumEncoder::new("rowtide"),
        }));
        Ok(Resume::FromStore)
    }

    fn follows(&self) -> Follows {
        Follows::BOTH
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), SinkError> {
        let batch = batch.clone();
        self.on_thread(move |output| output.write(&batch)).await
    }

    async fn flush(&mut self, _upto: &Checkpoint) -> Result<(), SinkError> {
        // Lines in a pipe that has broken were never read.
        if self.output.as_ref().ok_or(SinkError::Closed)?.is_on_disk {
            self.on_thread(|output| output.mend().and_then(|()| output.file.sync_data())).await?;
        }
        Ok(())
    }

    async fn close(&mut self) -> Result<(), SinkError> {
        self.output = None;
        Ok(())
    }
}
