//! Opens the log at a mark, and makes sure that it is the log in which the mark was made.
//!
//! A server accepts any file and offset that it has. So the stream starts one event early, and that event and the
//! file's time must be those of the mark.

use std::sync::Arc;

use rowtide_decode::LogReader;
use rowtide_model::Position;
use rowtide_mysql::Packets;

use super::source::Source;
use crate::Error;
use crate::server::{Server, Session, code};
use crate::state::Mark;

/// A file of up to this size is read from its start to learn its last event. A longer one is not written, reset and
/// written again within the second that tells it from its successor.
const SHORT_FILE: u64 = 4 << 20;

pub(crate) struct Log {
    /// Stands at the mark, and is for the events that [`Self::next`] gives.
    pub(crate) reader: LogReader,
    /// Those that came with the mark's event.
    pub(super) first: Option<Events>,
    pub(super) source: Source,
}

pub(crate) struct Events {
    packets: Packets,
    already_read: usize,
}

impl Events {
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> + Send {
        self.packets.iter().skip(self.already_read)
    }
}

impl Log {
    /// Fails with [`Error::LogLost`] if the log is not that of the mark.
    pub(crate) async fn open(server: &Arc<Server>, session: Session, mark: &Mark) -> Result<Self, Error> {
        let last_size = mark.last_event.map_or(0, |(size, _)| size.into());
        Self::open_from(server, session, mark, mark.position.offset.saturating_sub(last_size)).await
    }

    /// Opens the log at a position that the server has just named.
    pub(crate) async fn open_unmarked(server: &Arc<Server>, session: Session, at: Position) -> Result<Self, Error> {
        let mark = Mark::at(at);
        if mark.position.offset > SHORT_FILE {
            return Self::open(server, session, &mark).await;
        }
        match Self::open_from(server, session, &mark, Position::FIRST_EVENT).await {
            // Damage before the position does not matter.
            Err(Error::LogLost(_)) => Self::open(server, server.session().await?, &mark).await,
            opened => opened,
        }
    }

    async fn open_from(server: &Arc<Server>, session: Session, mark: &Mark, offset: u64) -> Result<Self, Error> {
        let (position, file) = (&mark.position, &mark.position.file);
        // A request holds only 32 bits, so a later offset is reached by reading the file from its start.
        let offset = u32::try_from(offset).unwrap_or(Position::FIRST_EVENT as u32);
        let mut source = Source::start(server, session, file, offset).await?;
        let mut reader = LogReader::new(Position { file: file.clone(), offset: offset.into() });
        let other_log = || Error::LogLost(format!("the log has other events before {position} now"));
        let reads_again = u64::from(offset) < position.offset;
        let first = 'reading: loop {
            let packets = match source.next().await {
                Err(error) if reads_again && error.code() == Some(code::CANNOT_SEND_LOG) => return Err(other_log()),
                packets => packets?,
            };
            let mut already_read = 0;
            for event in packets.iter() {
                if let Err(cause) = reader.read(event) {
                    return Err(if reads_again { other_log() } else { Error::log(position, cause) });
                }
                already_read += 1;
                if mark.file_created.zip(reader.file_created()).is_some_and(|(then, now)| then != now) {
                    return Err(Error::LogLost(format!("{file} is another file now")));
                }
                if reader.file_created().is_some() && reader.position() >= position {
                    break;
                }
            }
            if reader.file_created().is_some() && reader.position() >= position {
                break 'reading Events { packets, already_read };
            }
        };
        // The description at a file's start has been read too.
        let is_there = reader.position() == position || position.offset == Position::FIRST_EVENT;
        if !is_there || mark.last_event.is_some_and(|event| reader.last_event() != Some(event)) {
            return Err(other_log());
        }
        Ok(Self { reader, first: Some(first), source })
    }

    /// The events that have arrived, or the error that ended the stream. It may be cancelled.
    pub(crate) async fn next(&mut self) -> Result<Events, Error> {
        match self.first.take() {
            Some(first) => Ok(first),
            None => Ok(Events { packets: self.source.next().await?, already_read: 0 }),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.first.is_none() && self.source.is_empty()
    }
}
