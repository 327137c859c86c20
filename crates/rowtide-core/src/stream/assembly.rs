//! Groups the log's events into transactions.

use std::collections::BTreeMap;

use rowtide_ddl::{Session, Statement};
use rowtide_decode::{Header, Inflater, LogEvent, Opens, Query};
use rowtide_model::{Charset, Origin, Position};

use super::Routes;
use super::transaction::{Ddl, DdlKind, Gap, Kept, Transaction};
use crate::Error;
use crate::server::NameCase;
use crate::state::State;

/// Where the log stands after an event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    /// Inside a transaction.
    Open,
    /// Between transactions, with nothing to apply.
    Between,
    /// At the end of an XA transaction that is prepared. [`Assembly::transaction`] has its origin and its tables.
    Prepared,
    /// At the end of [`Assembly::transaction`], which is to be applied.
    Committed,
}

#[derive(Debug, PartialEq)]
enum Stage {
    Between,
    /// After the GTID event: BEGIN follows, or a statement that commits by itself.
    Started,
    Begun,
    Xa(String),
}

#[derive(Debug)]
pub(crate) struct Assembly {
    stage: Stage,
    pub(crate) transaction: Transaction,
    prepared: BTreeMap<String, Transaction>,
    names: NameCase,
    dialect: rowtide_ddl::Server,
    /// Whether each transaction lists the tables that it has rows of, as one of XA always does.
    pub(crate) notes_tables: bool,
    /// Whether the server sends events that are not yet on its disk.
    pub(crate) distrusts_crashes: bool,
}

impl Assembly {
    pub(crate) fn new(names: NameCase, dialect: rowtide_ddl::Server) -> Self {
        let (transaction, prepared) = (Transaction::default(), BTreeMap::new());
        Self {
            stage: Stage::Between,
            transaction,
            prepared,
            names,
            dialect,
            notes_tables: false,
            distrusts_crashes: false,
        }
    }

    pub(crate) fn is_between_transactions(&self) -> bool {
        self.stage == Stage::Between
    }

    /// Where each prepared XA transaction starts.
    pub(crate) fn prepared(&self) -> Vec<Position> {
        self.prepared.values().map(|transaction| transaction.origin.position.clone()).collect()
    }

    /// Takes the event that starts at `offset` of the state's file.
    pub(crate) fn accept(
        &mut self,
        (header, event): (Header, LogEvent<'_>),
        offset: u64,
        routes: &mut Routes,
        state: &State,
    ) -> Result<Outcome, Error> {
        let here = || Position { file: state.progress.mark.position.file.clone(), offset };
        let failed = |cause: &dyn ToString| Error::log(&here(), cause.to_string());
        // Tables can come to matter between an XA transaction's PREPARE and its COMMIT.
        let keeps_all = matches!(self.stage, Stage::Xa(_));
        match (event, &self.stage) {
            (LogEvent::FileStart { follows_crash: true }, _) if self.distrusts_crashes && state.may_repeat() => {
                return Ok(self.doubt_all("the source crashed, and may have lost changes that the sink was sent"));
            }
            (LogEvent::Other, _) | (LogEvent::FileStart { .. }, Stage::Between) => {}
            (LogEvent::FileStart { .. }, _) => {
                // InnoDB has rolled it back, but other engines have not.
                self.transaction.doubt = Some("the source crashed while it logged a transaction");
                return Ok(self.end(Outcome::Committed));
            }
            (LogEvent::Start { gtid, commit_micros, opens }, Stage::Between) => {
                self.start(&header, here());
                let origin = &mut self.transaction.origin;
                (origin.gtid, origin.unix_micros) = (gtid, commit_micros.unwrap_or(origin.unix_micros));
                self.stage = match opens {
                    Opens::Nothing => Stage::Started,
                    Opens::Transaction => Stage::Begun,
                    Opens::Xa(id) => Stage::Xa(id),
                };
            }
            (LogEvent::Query(query), stage) => {
                if *stage == Stage::Between {
                    self.start(&header, here());
                }
                return self
                    .statement(&header, &query)
                    .ok_or_else(|| failed(&"a statement is out of place in its transaction"));
            }
            (LogEvent::TableMap { table_id, body }, Stage::Begun | Stage::Xa(_)) => {
                if routes.define(table_id, body, state).map_err(|cause| failed(&cause))? || keeps_all {
                    self.transaction.keep(Kept::TableMap { table_id, body })?;
                }
                if self.notes_tables || keeps_all {
                    self.transaction.written.extend(routes.table(table_id).cloned());
                }
            }
            (LogEvent::Rows(event), Stage::Begun | Stage::Xa(_)) => {
                self.transaction.unix_seconds = Some(header.unix_seconds);
                if routes.matters(event.table_id).ok_or_else(|| failed(&"rows come without a table map"))? || keeps_all
                {
                    self.transaction.keep(Kept::Rows { offset, event })?;
                }
            }
            (LogEvent::Commit, Stage::Begun) | (LogEvent::Prepare { one_phase: true }, Stage::Xa(_)) => {
                return Ok(self.end(Outcome::Committed));
            }
            (LogEvent::Prepare { .. }, Stage::Xa(id)) => {
                let prepared = std::mem::take(&mut self.transaction);
                self.transaction.restart(prepared.origin.clone());
                self.transaction.written = prepared.written.clone();
                self.prepared.insert(id.clone(), prepared);
                return Ok(self.end(Outcome::Prepared));
            }
            (LogEvent::Compressed(body), Stage::Started) => {
                let mut events = Inflater::new(body).map_err(|cause| failed(&cause))?;
                let mut outcome = Outcome::Open;
                while let Some(event) = events.next_event().map_err(|cause| failed(&cause))? {
                    if outcome != Outcome::Open || matches!(event.1, LogEvent::Compressed(_)) {
                        return Err(failed(&"a compressed event holds more than one transaction"));
                    }
                    outcome = self.accept(event, offset, routes, state)?;
                }
                return Ok(outcome);
            }
            (LogEvent::Incident, _) => {
                return Ok(self.doubt_all("the source reports that it failed to log some changes"));
            }
            _ => return Err(failed(&"an event is out of place in its transaction")),
        }
        Ok(if self.stage == Stage::Between { Outcome::Between } else { Outcome::Open })
    }

    fn start(&mut self, header: &Header, position: Position) {
        let mut origin = Origin::default();
        (origin.position, origin.server_id) = (position, header.server_id);
        origin.unix_micros = i64::from(header.unix_seconds) * 1_000_000;
        self.transaction.restart(origin);
        self.stage = Stage::Started;
    }

    fn doubt_all(&mut self, reason: &'static str) -> Outcome {
        let origin = if self.stage == Stage::Between { Origin::default() } else { self.transaction.origin.clone() };
        self.transaction.restart(origin);
        self.transaction.gaps.insert(Gap::Everything, reason);
        self.end(Outcome::Committed)
    }

    fn end(&mut self, outcome: Outcome) -> Outcome {
        self.stage = Stage::Between;
        outcome
    }

    /// `None` if the statement cannot stand where it does.
    fn statement(&mut self, header: &Header, query: &Query<'_>) -> Option<Outcome> {
        let transaction = &mut self.transaction;
        transaction.origin.thread.get_or_insert(query.thread);
        let names = self.names;
        let mut gap = |gap, reason| _ = transaction.gaps.insert(gap, reason);
        let statement = if *query.sql == *b"BEGIN" { Statement::Begin } else { classify(query, self.dialect) };
        let ddl = |kind, table| {
            let (database, settings) = session(query, self.dialect);
            Ddl { table: names.table(table), kind, sql: query.sql.to_vec(), database, settings }
        };
        match (statement, &self.stage) {
            (Statement::Begin, Stage::Started) => self.stage = Stage::Begun,
            (Statement::XaStart(id), Stage::Started) => self.stage = Stage::Xa(id),
            (Statement::Commit, Stage::Begun) => return Some(self.end(Outcome::Committed)),
            (Statement::Rollback, Stage::Begun | Stage::Xa(_)) => {
                transaction.doubt = Some("a transaction was rolled back after it was logged");
                return Some(self.end(Outcome::Committed));
            }
            (Statement::Savepoint(name), _) => transaction.set_savepoint(&name),
            (Statement::RollbackTo(name), _) => transaction.roll_back_to(&name),
            (Statement::XaCommit(id), Stage::Started) => match self.prepared.remove(&id) {
                Some(prepared) => {
                    // The rows count from the commit on, so they get its id and time.
                    let commit = std::mem::replace(transaction, prepared).origin;
                    (transaction.origin.gtid, transaction.origin.unix_micros) = (commit.gtid, commit.unix_micros);
                }
                None => gap(
                    Gap::Everything,
                    "an XA transaction committed that was prepared before the log that the engine has read",
                ),
            },
            (Statement::XaRollback(id), Stage::Started) => _ = self.prepared.remove(&id),
            // A temporary table can have the name of a captured one.
            (Statement::AltersTable(name) | Statement::Truncates(name), _) if header.used_temporary_table() => {
                gap(Gap::Table(names.table(name)), "a DDL statement changed it, or a temporary table of its name");
            }
            (Statement::CreatesTable(name), _) => transaction.ddl = Some(ddl(DdlKind::Create, name)),
            (Statement::AltersTable(name), Stage::Started) => transaction.ddl = Some(ddl(DdlKind::Alter, name)),
            (Statement::Truncates(name), Stage::Started) => transaction.ddl = Some(ddl(DdlKind::Truncate, name)),
            (Statement::AltersTable(name) | Statement::Truncates(name), _) => {
                gap(Gap::Table(names.table(name)), "a DDL statement changed it");
            }
            (Statement::ChangesTables(tables), _) => {
                tables.into_iter().for_each(|name| gap(Gap::Table(names.table(name)), "a DDL statement changed it"));
            }
            (Statement::DropsDatabase(name), _) => gap(Gap::Database(names.name(name)), "its database was dropped"),
            (Statement::Unknown, _) => {
                const REASON: &str = "the log has a statement that may change it, and not the rows (binlog_format)";
                let database = |name| Gap::Database(names.name(String::from_utf8_lossy(name).into()));
                match query.databases() {
                    Some(databases) => databases.into_iter().for_each(|name| gap(database(name), REASON)),
                    None => gap(Gap::Everything, REASON),
                }
            }
            (Statement::Harmless, _) => {}
            _ => return None,
        }
        if self.stage != Stage::Started {
            return Some(Outcome::Open);
        }
        self.transaction.unix_seconds = Some(header.unix_seconds);
        Some(self.end(Outcome::Committed))
    }
}

fn classify(query: &Query<'_>, server: rowtide_ddl::Server) -> Statement {
    let (database, settings) = session(query, server);
    Statement::parse(&query.sql, &Session { database: &database, ..settings })
}

/// The session's database, and its other settings.
fn session(query: &Query<'_>, server: rowtide_ddl::Server) -> (String, Session<'static>) {
    let charset = query.client_collation().and_then(Charset::of_collation);
    let settings = Session {
        database: "",
        charset: charset.unwrap_or(Charset::UTF8MB4),
        sql_mode: query.sql_mode().unwrap_or(0),
        server,
        explicit_defaults_for_timestamp: query.explicit_defaults_for_timestamp(),
    };
    (String::from_utf8_lossy(query.database).into_owned(), settings)
}
