//! The commands that a replication client needs.

use std::io;
use std::time::Duration;

use mysql_common::constants::Command;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{BinlogDumpFlags, Column, ComBinlogDump, StmtPacket};
use mysql_common::proto::MySerialize;

use crate::login::not_mysql;
use crate::packet::{PacketStream, is_eof};
use crate::silence::Watch;
use crate::threads::Claim;
use crate::{Address, Error, Packets, transport};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Gives `login`, and the short statements that follow it, 10 s.
pub(crate) async fn within_timeout<T>(login: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let silent = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no MySQL login in {CONNECT_TIMEOUT:?}"));
    tokio::time::timeout(CONNECT_TIMEOUT, login).await.map_err(silent)?
}

/// One session on the server. After a call that was cancelled, or failed other than by a refusal, drop it.
#[derive(Debug)]
pub struct Connection {
    stream: PacketStream,
    claim: Option<Claim>,
    version: (u16, u16, u16),
    is_mariadb: bool,
    /// How many statements have been sent whose answers are not read.
    unanswered: usize,
}

/// A row of a small result, as text.
#[derive(Clone, Debug)]
pub struct TextRow(Vec<Option<String>>);

impl TextRow {
    /// The value at `index`; `None` if it is NULL or the row is shorter.
    pub fn get(&self, index: usize) -> Option<&str> {
        self.0.get(index)?.as_deref()
    }

    /// The value at `index`, or else the empty string.
    pub fn text(&self, index: usize) -> &str {
        self.get(index).unwrap_or_default()
    }
}

impl Connection {
    /// Connects and logs in. It also ends the threads of this address's connections that were dropped unclosed.
    ///
    /// A statement fails with an I/O error once the connection is silent and the server no longer works on it.
    pub async fn open(address: &Address) -> Result<Self, Error> {
        within_timeout(async {
            let mut connection = Self::log_in(address).await?;
            let identity = connection.query("SELECT VERSION(), CONNECTION_ID()").await?;
            let identity = identity.first().ok_or_else(not_mysql)?;
            let mut numbers = identity.text(0).split(|c: char| !c.is_ascii_digit()).map(str::parse);
            let mut number = || numbers.next().and_then(Result::ok).ok_or_else(not_mysql);
            connection.version = (number()?, number()?, number()?);
            connection.is_mariadb = identity.text(0).contains("MariaDB");

            let threads = address.abandoned.end(&mut connection).await?;
            let thread = threads.and_then(|threads| threads.find(identity.text(1)));
            connection.claim = thread.clone().map(|thread| address.abandoned.claim(thread));
            connection.stream.watch = Some(Watch::new(address.clone(), thread));
            Ok(connection)
        })
        .await
    }

    /// A connection that knows nothing of its server, and has no deadline.
    pub(crate) async fn log_in(address: &Address) -> Result<Self, Error> {
        let stream = transport::open(address).await?;
        Ok(Self { stream, claim: None, version: (0, 0, 0), is_mariadb: false, unanswered: 0 })
    }

    /// The server's major, minor and patch version.
    pub fn version(&self) -> (u16, u16, u16) {
        self.version
    }

    /// Whether the server is MariaDB, whose versions are not MySQL's.
    pub fn is_mariadb(&self) -> bool {
        self.is_mariadb
    }

    /// Whether the server is MySQL, of this version or later.
    pub fn is_mysql_since(&self, version: (u16, u16, u16)) -> bool {
        !self.is_mariadb && self.version >= version
    }

    /// Runs one statement, and returns its rows, if any.
    pub async fn query(&mut self, sql: &str) -> Result<Vec<TextRow>, Error> {
        self.ask(&[sql]).await?;
        self.answer().await
    }

    /// Sends statements in one round trip, each of them a single one. The server runs them in order until one fails.
    ///
    /// Answers that have not been [taken](Self::answer) by the next statement are discarded.
    pub async fn ask(&mut self, statements: &[&str]) -> Result<(), Error> {
        self.discard_answers().await?;
        // As one command, since some proxies lose a command that comes before the last one's answer.
        self.send(Command::COM_QUERY, statements.join(";").as_bytes()).await?;
        self.unanswered = statements.len();
        Ok(())
    }

    /// The rows of the next statement that was [asked](Self::ask).
    ///
    /// # Panics
    /// If there is none, or one before it has failed.
    pub async fn answer(&mut self) -> Result<Vec<TextRow>, Error> {
        let later = std::mem::take(&mut self.unanswered).checked_sub(1).expect("a statement awaits its answer");
        self.text_rows().await.inspect(|_| self.unanswered = later)
    }

    async fn text_rows(&mut self) -> Result<Vec<TextRow>, Error> {
        let mut rows = Vec::new();
        let Some(columns) = self.result_columns().await? else { return Ok(rows) };
        loop {
            let message = self.stream.message().await?;
            if is_eof(&message) {
                return Ok(rows);
            }
            let mut fields = ParseBuf(&message);
            let mut field = || match fields.0 {
                [0xFB, ..] => fields.checked_eat(1).map(|_| None),
                _ => fields.checked_eat_lenenc_str().map(|bytes| Some(String::from_utf8_lossy(bytes).into_owned())),
            };
            let values: Option<_> = columns.iter().map(|_| field()).collect();
            rows.push(TextRow(values.ok_or_else(|| Error::from_packet(&message))?));
        }
    }

    /// Runs a SELECT in the binary protocol, which keeps every bit of a FLOAT. Unless its rows are read to their
    /// end, the connection must be dropped.
    pub async fn select(&mut self, sql: &str) -> Result<BinaryRows<'_>, Error> {
        self.discard_answers().await?;
        self.send(Command::COM_STMT_PREPARE, sql.as_bytes()).await?;
        let statement: StmtPacket = ParseBuf(&self.stream.message().await?).parse(())?;
        self.column_definitions().await?;
        let id = statement.statement_id().to_le_bytes();
        const NO_CURSOR_AND_ONE_RUN: [u8; 5] = [0, 1, 0, 0, 0];
        self.send(Command::COM_STMT_EXECUTE, &[&id[..], &NO_CURSOR_AND_ONE_RUN].concat()).await?;
        let types = self.result_columns().await?.ok_or_else(|| Error::from_packet(&[]))?;
        Ok(BinaryRows { connection: self, id, types })
    }

    /// Asks for the binary log from `offset` in `file` on, as the replica `server_id`.
    pub async fn dump_log(mut self, server_id: u32, file: &str, offset: u32) -> Result<LogStream, Error> {
        self.discard_answers().await?;
        let mut request = Vec::new();
        // MariaDB would leave out its annotations, and so holes between the positions.
        const SEND_ANNOTATIONS: u16 = 2;
        let flags = BinlogDumpFlags::from_bits_retain(if self.is_mariadb { SEND_ANNOTATIONS } else { 0 });
        let dump = ComBinlogDump::new(server_id).with_filename(file.as_bytes()).with_pos(offset);
        dump.with_flags(flags).serialize(&mut request);
        self.stream.command(&request).await?;
        self.stream.watch = None;
        Ok(LogStream(self))
    }

    /// Says goodbye, so that the server does not count an aborted client.
    pub async fn close(mut self) {
        if let (Ok(()), Some(claim)) = (self.send(Command::COM_QUIT, &[]).await, self.claim) {
            claim.release();
        }
    }

    async fn send(&mut self, command: Command, body: &[u8]) -> io::Result<()> {
        self.stream.command(&[&[command as u8], body].concat()).await
    }

    async fn discard_answers(&mut self) -> Result<(), Error> {
        while self.unanswered > 0 {
            match self.answer().await {
                Ok(_) | Err(Error::Server { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn result_columns(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let is_ok = self.stream.message().await?.first() == Some(&0);
        if is_ok { Ok(None) } else { self.column_definitions().await.map(Some) }
    }

    async fn column_definitions(&mut self) -> Result<Vec<u8>, Error> {
        let mut types = Vec::new();
        loop {
            let message = self.stream.message().await?;
            if is_eof(&message) {
                return Ok(types);
            }
            types.push(ParseBuf(&message).parse::<Column>(())?.column_type() as u8);
        }
    }
}

/// The rows of a [`Connection::select`].
#[derive(Debug)]
pub struct BinaryRows<'a> {
    connection: &'a mut Connection,
    id: [u8; 4],
    types: Vec<u8>,
}

impl BinaryRows<'_> {
    /// The type code of each column.
    pub fn types(&self) -> &[u8] {
        &self.types
    }

    /// The rows that have arrived, or `None` at their end. Each is a bitmap of its NULLs, then its other values.
    pub async fn next(&mut self) -> Result<Option<Packets>, Error> {
        let rows = self.connection.stream.data().await?;
        if rows.is_none() {
            self.connection.send(Command::COM_STMT_CLOSE, &self.id).await?;
        }
        Ok(rows)
    }
}

/// The events of a [`Connection::dump_log`]. Its reader asks for heartbeats, and [expects them](Self::expect_heartbeats).
#[derive(Debug)]
pub struct LogStream(Connection);

impl LogStream {
    /// Makes [`next`](Self::next) fail once no byte has come for this long. A large event may take any time.
    pub fn expect_heartbeats(&mut self, longest_silence: Duration) {
        self.0.stream.longest_silence = Some(longest_silence);
    }

    /// The events that have arrived, at least one.
    pub async fn next(&mut self) -> Result<Packets, Error> {
        let ended = || io::Error::new(io::ErrorKind::UnexpectedEof, "the server ended the log stream").into();
        self.0.stream.data().await?.ok_or_else(ended)
    }
}
