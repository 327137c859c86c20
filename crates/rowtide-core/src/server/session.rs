//! A connection whose settings do not depend on the server's defaults.

use rowtide_model::Position;
use rowtide_mysql::{Address, Connection, TextRow};

use super::login::explain_login;
use super::{code, sql};
use crate::Error;

/// Results come in each column's own character set, as the log has them, and a slow sink never times a session out.
const SETTINGS: &str = "SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', autocommit = 1, \
    sql_mode = 'ALLOW_INVALID_DATES', sql_select_limit = 18446744073709551615, sql_big_selects = 1, \
    sql_quote_show_create = 1, net_write_timeout = 2147483, wait_timeout = 2147483, lock_wait_timeout = 2147483, \
    completion_type = 0";
const MYSQL_SETTINGS: &str =
    "max_execution_time = 0 /*!80030 , show_gipk_in_create_table_and_information_schema = ON */";
const MARIADB_SETTINGS: &str =
    "max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0";
const ISOLATION: &str = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ";

const MYSQL_IDENTITY: &str = "SELECT @@server_uuid, ''";
/// The host's name and `server_uid` change when a container is made anew, so a checkpoint cannot depend on them.
const MARIADB_IDENTITY: &str = "SELECT CONCAT('mariadb-', @@GLOBAL.server_id), CONCAT(@@hostname, ':', @@port)";

#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) connection: Connection,
    /// On MariaDB, which has none, it is made of `server_id`.
    pub(crate) server_uuid: String,
    /// Tells apart running MariaDB servers with one `server_id`, such as the nodes of a cluster.
    pub(super) instance: String,
    /// The account as GRANT wants it.
    pub(super) account: String,
}

impl Session {
    pub(crate) async fn open(address: &Address) -> Result<Self, Error> {
        let mut connection = Connection::open(address).await.map_err(|error| explain_login(address, error))?;
        let (oldest, settings, server) = match connection.is_mariadb() {
            true => ((10, 5, 2), MARIADB_SETTINGS, MARIADB_IDENTITY),
            false => ((5, 7, 8), MYSQL_SETTINGS, MYSQL_IDENTITY),
        };
        let settings = format!("{SETTINGS}, {settings}");
        connection.ask(&["SELECT VERSION(), CURRENT_USER()", &settings, ISOLATION, server]).await?;
        let identity = first_row(connection.answer().await?)?;
        if connection.version() < oldest {
            let cause = format!("the source is version {:?}, whose log this release cannot follow", identity.text(0));
            return Err(Error::setup(cause, "use MySQL 5.7 or later, or MariaDB 10.5 or later"));
        }
        let (user, host) = identity.text(1).rsplit_once('@').unwrap_or_default();
        let account = format!("{}@{}", sql::string(user), sql::string(host));
        let (_settings, _isolation) = (connection.answer().await?, connection.answer().await?);
        let server = first_row(connection.answer().await?)?;
        Ok(Self { connection, server_uuid: server.text(0).into(), instance: server.text(1).into(), account })
    }

    pub(crate) async fn query(&mut self, sql: &str) -> Result<Vec<TextRow>, Error> {
        Ok(self.connection.query(sql).await?)
    }

    /// Like `query`, but a refusal for want of `privilege` on `object` comes with its GRANT statement.
    pub(super) async fn query_with(&mut self, privilege: &str, object: &str, sql: &str) -> Result<Vec<TextRow>, Error> {
        self.connection.ask(&[sql]).await?;
        self.answer_with(privilege, object).await
    }

    /// The same for a statement that has been [asked](Connection::ask).
    pub(super) async fn answer_with(&mut self, privilege: &str, object: &str) -> Result<Vec<TextRow>, Error> {
        let answer = self.connection.answer().await.map_err(Error::from);
        answer.map_err(|error| if is_denied(&error) { self.lacks(privilege, object) } else { error })
    }

    pub(super) fn lacks(&self, privilege: &str, object: &str) -> Error {
        let printable = |text: String| text.replace(char::is_control, "\u{FFFD}");
        let cause = format!("the account {} lacks the {privilege} privilege on {object}", self.account);
        Error::setup(printable(cause), printable(format!("run GRANT {privilege} ON {object} TO {};", self.account)))
    }

    /// The file, the offset, and the databases that are logged and that are not.
    pub(super) async fn log_status(&mut self) -> Result<TextRow, Error> {
        let sql =
            if self.connection.is_mysql_since((8, 2, 0)) { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" };
        let privilege = if self.connection.is_mariadb() { "BINLOG MONITOR" } else { "REPLICATION CLIENT" };
        first_row(self.query_with(privilege, "*.*", sql).await?)
    }

    /// The end of the log. Every transaction that any reader can see lies before it.
    pub(crate) async fn log_end(&mut self) -> Result<Position, Error> {
        let status = self.log_status().await?;
        Ok(Position { file: status.text(0).into(), offset: status.text(1).parse().map_err(|_| odd_answer())? })
    }

    pub(crate) async fn is_read_only(&mut self) -> Result<bool, Error> {
        Ok(!matches!(first_row(self.query("SELECT @@GLOBAL.read_only").await?)?.text(0), "0" | "OFF"))
    }

    /// On MariaDB, the position up to which a new view sees every transaction.
    pub(super) async fn visible_end(&mut self) -> Result<Position, Error> {
        self.query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY").await?;
        let status = self.query("SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'").await?;
        self.query("COMMIT").await?;
        let value = |name: &str| status.iter().find(|row| row.text(0).ends_with(name)).map_or("", |row| row.text(1));
        Ok(Position { file: value("_file").into(), offset: value("_position").parse().map_err(|_| odd_answer())? })
    }

    /// Whether the log still reaches back to `position`, and as far.
    pub(crate) async fn has_position(&mut self, position: &Position) -> Result<bool, Error> {
        let reaches = |file: &TextRow| file.text(1).parse().is_ok_and(|size: u64| size >= position.offset);
        Ok(self.query("SHOW BINARY LOGS").await?.iter().any(|file| file.text(0) == &*position.file && reaches(file)))
    }
}

pub(super) fn is_denied(error: &Error) -> bool {
    error.code().is_some_and(|code| code::DENIED.contains(&code))
}

pub(super) fn first_row(rows: Vec<TextRow>) -> Result<TextRow, Error> {
    rows.into_iter().next().ok_or_else(odd_answer)
}

pub(super) fn odd_answer() -> Error {
    Error::Source { code: None, message: "the source does not answer as a MySQL server with a binary log does".into() }
}
