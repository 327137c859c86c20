//! The connection and its open transaction.

use std::time::Duration;

use sqlx::postgres::PgArguments;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::error::{OBJECT_IN_USE, Result};

const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Transaction {
    None,
    Begun,
    HasSavepoint,
}

pub struct Session {
    connection: PgConnection,
    transaction: Transaction,
    /// Whether to spend round trips on what is rarely needed: to lock rows before they are changed by their place,
    /// and to set a mark before each statement of an action. A failure asks for it, and the engine then replays.
    pub is_careful: bool,
}

impl Session {
    pub fn new(connection: PgConnection) -> Self {
        Self { connection, transaction: Transaction::None, is_careful: false }
    }

    pub fn connection(&mut self) -> &mut PgConnection {
        &mut self.connection
    }

    /// Runs any number of statements in one round trip. Names and values in `sql` must be quoted.
    pub async fn run(&mut self, sql: impl Into<String>) -> Result<()> {
        self.connection.execute(sqlx::raw_sql(AssertSqlSafe(sql.into()))).await?;
        Ok(())
    }

    /// Runs one prepared statement.
    pub async fn run_with(&mut self, sql: String, arguments: PgArguments) -> Result<()> {
        sqlx::query_with(AssertSqlSafe(sql), arguments).execute(&mut self.connection).await?;
        Ok(())
    }

    /// Runs DDL. Postgres refuses it on a table that awaits the check of a deferred constraint, so those come first.
    pub async fn run_ddl(&mut self, sql: &str) -> Result<()> {
        self.begin().await?;
        self.run(format!("SET CONSTRAINTS ALL IMMEDIATE; {sql}; SET CONSTRAINTS ALL DEFERRED")).await
    }

    /// Runs DDL where deferred constraints may not hold yet, and checks them only if Postgres insists.
    pub async fn run_ddl_amid_changes(&mut self, sql: &str) -> Result<()> {
        self.mark().await?;
        match self.run(sql).await {
            Err(error) if error.code() == OBJECT_IN_USE => self.undo().await?,
            other => return other,
        }
        self.run_ddl(sql).await
    }

    /// Opens the transaction, unless it is open.
    pub async fn begin(&mut self) -> Result<()> {
        if self.transaction == Transaction::None { self.mark().await } else { Ok(()) }
    }

    /// Sets the point that [`undo`](Self::undo) returns to. The start of a transaction is one for free.
    pub async fn mark(&mut self) -> Result<()> {
        let (sql, next) = match self.transaction {
            Transaction::None => ("BEGIN", Transaction::Begun),
            Transaction::Begun => ("SAVEPOINT mark", Transaction::HasSavepoint),
            Transaction::HasSavepoint => ("RELEASE mark; SAVEPOINT mark", Transaction::HasSavepoint),
        };
        self.transaction = next;
        self.run(sql).await
    }

    /// Takes back all since the last [`mark`](Self::mark), an error included.
    pub async fn undo(&mut self) -> Result<()> {
        self.run(if self.transaction == Transaction::Begun { "ROLLBACK; BEGIN" } else { "ROLLBACK TO mark" }).await
    }

    /// Runs `last` and commits, in one round trip. In an aborted transaction `last` fails, where a COMMIT alone
    /// would roll back and report success.
    pub async fn commit_with(&mut self, last: &str) -> Result<()> {
        match std::mem::replace(&mut self.transaction, Transaction::None) {
            Transaction::None => self.run(last).await,
            _ => self.run(format!("{last}; COMMIT")).await,
        }
    }

    /// Rolls back, frees the sink's lock and ends the session. Says whether the server confirmed that.
    pub async fn release(mut self) -> bool {
        let rollback = if self.transaction == Transaction::None { "" } else { "ROLLBACK;" };
        let released = self.run(format!("{rollback} SELECT pg_advisory_unlock_all()"));
        let is_released = matches!(tokio::time::timeout(GOODBYE_TIMEOUT, released).await, Ok(Ok(())));
        self.close().await;
        is_released
    }

    /// Ends the session, which rolls back and frees its locks.
    pub async fn close(self) {
        // If the goodbye fails, the closed socket has the same effect.
        let _ = tokio::time::timeout(GOODBYE_TIMEOUT, self.connection.close()).await;
    }
}
