//! The source actor: reads the log from the socket.

use std::time::Duration;

use rowtide_decode::{LogEvent, LogReader};
use rowtide_model::Position;
use rowtide_mysql::{LogStream, Packets};
use tokio_util::task::AbortOnDropHandle;

use super::queue::{self, Receiver, Sender};
use crate::Error;
use crate::server::Session;
use crate::state::Progress;

const QUEUE_BYTES: usize = 4 << 20;
const HEARTBEAT: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// To a reader that claims less, MariaDB sends stand-ins for its own events.
const UNDERSTANDS_GTIDS: u8 = 4;

/// Events, or the error that ended the stream.
pub(crate) type Events = Result<Packets, Error>;

struct Source {
    log: LogStream,
    assembler: Sender<Events>,
}

/// Starts to read at the position of `progress`, until the handle is dropped.
pub(crate) async fn start(
    mut session: Session,
    progress: &Progress,
) -> Result<(Receiver<Events>, AbortOnDropHandle<()>), Error> {
    let position = &progress.position;
    let offset = u32::try_from(position.offset)
        .map_err(|_| Error::LogLost(format!("the source cannot send its log from {position}, past 4 GiB")))?;
    let nanos = HEARTBEAT.as_nanos();
    session
        .query(&format!(
            "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', \
             @master_heartbeat_period = {nanos}, @source_heartbeat_period = {nanos}, \
             @mariadb_slave_capability = {UNDERSTANDS_GTIDS}"
        ))
        .await?;
    // The server hangs up on a reader when another comes with the same id. People number their servers from 1.
    let server_id = fastrand::u32(1 << 31..);
    let log = session.connection.dump_log(server_id, &position.file, offset).await?;
    let (assembler, events) = queue::queue(QUEUE_BYTES);
    let mut source = Source { log, assembler };
    let created = source.file_created(position).await?;
    if progress.file_created.is_some_and(|known| known != created) {
        return Err(Error::LogLost(format!("{} is another file now", position.file)));
    }
    Ok((events, AbortOnDropHandle::new(tokio::spawn(source.run()))))
}

/// The next events from a source's queue. It may be cancelled.
pub(crate) async fn next(log: &Receiver<Events>) -> Events {
    log.receive().await.unwrap_or_else(|| Err(Error::Panicked("the source".into())))
}

impl Source {
    /// Passes on the first events, up to the description of the file, and returns when the server made that file.
    async fn file_created(&mut self, position: &Position) -> Result<u32, Error> {
        let mut reader = LogReader::new(position.clone());
        loop {
            let events = self.receive().await?;
            let description = events.iter().find_map(|event| match reader.read(event) {
                Ok((header, LogEvent::FileStart)) => Some(Ok(header.unix_seconds)),
                Ok(_) => None,
                Err(cause) => Some(Err(Error::log(position, cause))),
            });
            self.assembler.send(Ok(events), 0).await;
            if let Some(created) = description {
                return created;
            }
        }
    }

    async fn receive(&mut self) -> Events {
        let silent = |_| Error::Unreachable(format!("no heartbeat for {LONGEST_SILENCE:?}"));
        Ok(tokio::time::timeout(LONGEST_SILENCE, self.log.next()).await.map_err(silent)??)
    }

    async fn run(mut self) {
        loop {
            let events = self.receive().await;
            let (failed, size) = (events.is_err(), events.as_ref().map_or(0, Packets::size));
            if !self.assembler.send(events, size).await || failed {
                return;
            }
        }
    }
}
