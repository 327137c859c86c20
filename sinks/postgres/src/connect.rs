//! From a URL to a checked connection that holds the sink's lock.

mod address;
mod login;
mod tunnel;

use std::io;
use std::time::Duration;

use sha2::{Digest, Sha256};
use sqlx::PgConnection;

use self::address::Address;
use crate::error::{Error, LOCK_NOT_AVAILABLE, Result};
use crate::session::Session;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_WAIT_SECONDS: u32 = 10;

/// Everything that the sink depends on, whatever the server, database or role has set.
///
/// Statements find rows by index and are planned once, maybe while a table is still empty, so scans are ruled out.
/// Records of stand-ins are found by their keys as text, so values must always print alike.
/// Keepalives let the server free the lock of a client that has vanished.
const SETTINGS: &str = "
    SET statement_timeout = 0; SET lock_timeout = 0;
    SET idle_in_transaction_session_timeout = 0; SET idle_session_timeout = 0;
    SET client_min_messages = error; SET search_path = pg_catalog; SET row_security = off;
    SET default_transaction_isolation = 'read committed';
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET enable_indexscan = on; SET enable_tidscan = on; SET jit = off;
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres;
    SET extra_float_digits = 1; SET bytea_output = hex;
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('transaction_timeout', true) <> '0';
    SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'";

pub async fn connect(url: &str) -> Result<Session> {
    let address = Address::parse(url)?;
    let place = format!("cannot connect to Postgres at {address}");
    let silent = || sqlx::Error::Io(io::Error::new(io::ErrorKind::TimedOut, "it does not answer"));
    let session = async { set_up(login::log_in(&address).await?).await };
    let session = tokio::time::timeout(CONNECT_TIMEOUT, session).await.unwrap_or_else(|_| Err(silent().into()));
    session.map_err(|error| error.context(place))
}

async fn set_up(connection: PgConnection) -> Result<Session> {
    if connection.server_version_num().is_some_and(|version| version < 140_000) {
        return Err(Error::fatal("the server is older than Postgres 14", "upgrade it"));
    }
    let mut session = Session::new(connection);
    session.run(SETTINGS).await?;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(session.connection()).await?;
    if encoding != "UTF8" {
        return Err(Error::fatal(
            format!("the database has encoding {encoding}, which cannot hold every character"),
            "use one made by CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0",
        ));
    }
    Ok(session)
}

/// Takes the lock that keeps a second process with this sink name out of the database, until the session ends.
pub async fn lock(session: &mut Session, sink: &str) -> Result<()> {
    let hash = Sha256::digest(format!("rowtide sink {sink}"));
    let key = hash[..7].iter().fold(0, |key, &byte| key << 8 | i64::from(byte));
    let wait = format!("SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'; SELECT pg_advisory_lock({key})");
    match session.run(wait).await {
        Err(error) if error.code() == LOCK_NOT_AVAILABLE => {}
        other => return other,
    }
    let holder: Option<i32> = sqlx::query_scalar(
        "SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database()
         WHERE locktype = 'advisory' AND granted AND (classid::int8 << 32 | objid::int8) = $1",
    )
    .bind(key)
    .fetch_optional(session.connection())
    .await?;
    let holder = holder.map(|pid| format!(" (Postgres backend {pid})")).unwrap_or_default();
    Err(Error::fatal(
        format!("another process{holder} still writes to this database as sink {sink:?} after {LOCK_WAIT_SECONDS} s"),
        "stop that process, or use another database",
    ))
}
