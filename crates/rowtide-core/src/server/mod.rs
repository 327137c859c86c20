//! Everything that the engine asks of the source, other than for its log and its rows.

mod checks;
pub(crate) mod code;
mod columns;
mod describe;
mod designs;
mod foreign_keys;
mod history;
mod lock;
mod login;
mod readable;
mod schema;
mod session;
pub(crate) mod sql;
mod visibility;

use std::sync::Mutex;
use std::time::Duration;

use rowtide_decode::JsonStyle;
use rowtide_model::TableName;
use rowtide_mysql::Address;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

pub(crate) use self::checks::check_selection;
pub(crate) use self::describe::list_tables;
use self::designs::Designs;
pub(crate) use self::lock::{Readers, lock_briefly};
use self::readable::LoggedDatabases;
pub(crate) use self::readable::check_readable;
pub(crate) use self::schema::{Description, describe};
pub(crate) use self::session::Session;
pub(crate) use self::visibility::{readily_visible, wait_until_listed, wait_until_visible};
use crate::Error;
use crate::selection::Selection;

/// How long to wait for a session that is in use, when the server allows no more.
const SESSION_WAIT: Duration = Duration::from_secs(20);

/// A server that has passed the checks, and a pool of sessions that all reach that same server.
#[derive(Debug)]
pub(crate) struct Server {
    address: Address,
    pub(crate) uuid: String,
    instance: String,
    resets: String,
    pub(crate) selection: Selection,
    pub(crate) names: NameCase,
    pub(crate) dialect: rowtide_ddl::Server,
    pub(crate) json: JsonStyle,
    pub(crate) syncs_each_commit: bool,
    has_gtids: bool,
    logged: LoggedDatabases,
    pub(crate) designs: Designs,
    idle: Mutex<Vec<Session>>,
    given_back: Notify,
}

/// Whether the server ignores the case of database and table names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NameCase {
    Kept,
    Folded,
}

impl NameCase {
    pub(crate) fn name(self, name: String) -> String {
        if self == Self::Folded { name.to_lowercase() } else { name }
    }

    pub(crate) fn selection(self, selection: &Selection) -> Selection {
        if self == Self::Folded { selection.to_lowercase() } else { selection.clone() }
    }

    pub(crate) fn table(self, name: TableName) -> TableName {
        TableName { database: self.name(name.database), table: self.name(name.table) }
    }
}

impl Server {
    /// Connects, and checks the server's settings and the account's replication privileges.
    pub(crate) async fn check(address: &Address, selection: &Selection) -> Result<Self, Error> {
        let mut session = Session::open(address).await?;
        let (settings, logged) = checks::check_server(&mut session).await?;
        if session.connection.is_mariadb() {
            checks::check_log_request(session).await?;
            session = Session::open(address).await?;
        }
        let names = if settings.get("lower_case_table_names") == "0" { NameCase::Kept } else { NameCase::Folded };
        Ok(Self {
            address: address.clone(),
            uuid: session.server_uuid.clone(),
            instance: session.instance.clone(),
            resets: session.resets().await?,
            selection: names.selection(selection),
            names,
            dialect: rowtide_ddl::Server {
                is_mariadb: session.connection.is_mariadb(),
                version: session.connection.version(),
                folds_names: names == NameCase::Folded,
            },
            json: json_style(&mut session).await?,
            syncs_each_commit: settings.get("sync_binlog") == "1",
            has_gtids: settings.get("gtid_mode") == "ON",
            logged,
            designs: Designs::default(),
            idle: Mutex::new(vec![session]),
            given_back: Notify::new(),
        })
    }

    /// An idle session or a new one. Give it back only after a use that ended well.
    pub(crate) async fn session(&self) -> Result<Session, Error> {
        let deadline = Instant::now() + SESSION_WAIT;
        let session = loop {
            if let Some(session) = self.idle().pop() {
                return Ok(session);
            }
            match Session::open(&self.address).await {
                Err(error) if error.code().is_some_and(|code| code::TOO_MANY_CONNECTIONS.contains(&code)) => {
                    if Instant::now() > deadline {
                        return Err(error);
                    }
                    let _ = timeout(Duration::from_secs(1), self.given_back.notified()).await;
                }
                opened => break opened?,
            }
        };
        // Another server would accept the same file and offset, and mean other events by them.
        if (&session.server_uuid, &session.instance) != (&self.uuid, &self.instance) {
            return Err(Error::SourceChanged(format!("another server now answers at {}", self.address)));
        }
        Ok(session)
    }

    /// Fails with [`Error::SourceChanged`] if the log that is being read may no longer be the source's.
    pub(crate) async fn check_unchanged(&self) -> Result<(), Error> {
        let mut session = self.session().await?;
        let resets = session.resets().await?;
        session.connection.close().await;
        if resets != self.resets {
            return Err(Error::SourceChanged(format!("the log of {} may have been reset", self.address)));
        }
        Ok(())
    }

    pub(crate) fn give_back(&self, session: Session) {
        self.idle().push(session);
        self.given_back.notify_one();
    }

    pub(crate) async fn close_idle_sessions(&self) {
        let sessions = std::mem::take(&mut *self.idle());
        for session in sessions {
            session.connection.close().await;
        }
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Session>> {
        self.idle.lock().expect("nothing panics with the pool locked")
    }
}

/// How the server prints the documents that a copy reads, which is how logged ones must be printed.
async fn json_style(session: &mut Session) -> Result<JsonStyle, Error> {
    let sample = session.query("SELECT JSON_ARRAY(1e0)").await?;
    Ok(JsonStyle {
        drops_point_zero: sample.iter().any(|row| row.text(0) == "[1]"),
        encodes_all_binaries: !session.connection.is_mysql_since((8, 0, 0)),
    })
}
