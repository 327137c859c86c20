//! The source actor: reads the log from the socket, and notices when that is no longer the source's log.

use std::sync::Arc;
use std::time::Duration;

use rowtide_decode::LogReader;
use rowtide_mysql::{LogStream, Packets};
use tokio_util::task::AbortOnDropHandle;

use super::queue::{self, Receiver, Sender};
use crate::Error;
use crate::server::{Server, Session};

const QUEUE_BYTES: usize = 4 << 20;
const HEARTBEAT: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// Heartbeats go on after a reset of the log, and after the address has moved to another server.
const CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// To a reader that claims less, MariaDB sends stand-ins for its own events.
const UNDERSTANDS_GTIDS: u8 = 4;

/// Reads the log until it is dropped.
pub(super) struct Source {
    pub(super) events: Receiver<Result<Packets, Error>>,
    pub(super) _task: AbortOnDropHandle<()>,
}

impl Source {
    pub(super) async fn start(
        server: &Arc<Server>,
        mut session: Session,
        file: &str,
        offset: u32,
    ) -> Result<Self, Error> {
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
        let log = session.connection.dump_log(server_id, file, offset).await?;
        let (server, (assembler, events)) = (server.clone(), queue::queue(QUEUE_BYTES));
        let task = tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = forward(&server, log, &assembler) => outcome,
                change = change(&server) => Err(change),
            };
            if let Err(error) = outcome {
                assembler.send(Err(error), 0).await;
            }
        });
        Ok(Self { events, _task: AbortOnDropHandle::new(task) })
    }

    /// The events that have arrived, or the error that ended the stream. It may be cancelled.
    pub(super) async fn next(&mut self) -> Result<Packets, Error> {
        self.events.receive().await.unwrap_or_else(|| Err(Error::Panicked("the source".into())))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.events.is_empty()
    }
}

async fn forward(server: &Server, mut log: LogStream, assembler: &Sender<Result<Packets, Error>>) -> Result<(), Error> {
    log.expect_heartbeats(LONGEST_SILENCE);
    let mut files = 0;
    loop {
        let events = log.next().await?;
        let new_files = events.iter().filter(|event| LogReader::starts_file(event)).count();
        files += new_files;
        // After a reset the server goes from the end of a deleted file to the next file of the new log.
        if new_files > 0 && files > 1 {
            server.check_unchanged().await?;
        }
        let size = events.size();
        // The next event may be as large, so it stays in the socket until there is room.
        if !(assembler.send(Ok(events), size).await && assembler.has_room().await) {
            return Ok(());
        }
    }
}

async fn change(server: &Server) -> Error {
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        // A stream that works is not given up because no second connection can be had.
        if let Err(change @ Error::SourceChanged(_)) = server.check_unchanged().await {
            return change;
        }
    }
}
