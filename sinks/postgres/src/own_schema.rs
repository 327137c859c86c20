//! Schema `rowtide`, where the sinks of a database keep their own data.

use crate::error::{Error, Result};
use crate::names::quote;
use crate::session::Session;

const FORMAT_VERSION: i32 = 1;

/// The advisory lock under which sinks that start together take turns: "rowtide" in ASCII.
const SET_UP_LOCK: i64 = 0x72_6f_77_74_69_64_65;

/// Creates the schema's tables, or checks that this release can read them.
pub async fn set_up(session: &mut Session) -> Result<()> {
    session.begin().await?;
    session.run(format!("SELECT pg_advisory_xact_lock({SET_UP_LOCK})")).await?;
    let exists = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'rowtide' AND tablename = 'format')";
    if !sqlx::query_scalar(exists).fetch_one(session.connection()).await? {
        ensure_schema(session, "rowtide").await?;
        session.run(include_str!("own_schema.sql")).await?;
        session.run(format!("INSERT INTO rowtide.format VALUES ({FORMAT_VERSION})")).await?;
    }
    let version: i32 = sqlx::query_scalar("SELECT version FROM rowtide.format").fetch_one(session.connection()).await?;
    if version != FORMAT_VERSION {
        return Err(Error::fatal(
            format!("it has format {version}, which this release does not know"),
            "upgrade Rowtide",
        ));
    }
    session.commit_with("SELECT").await
}

/// `CREATE SCHEMA IF NOT EXISTS` would need the privilege even where the schema exists.
pub async fn ensure_schema(session: &mut Session, schema: &str) -> Result<()> {
    let exists = sqlx::query_scalar("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::name)").bind(schema);
    if !exists.fetch_one(session.connection()).await? {
        session.run(format!("CREATE SCHEMA {}", quote(schema))).await?;
    }
    Ok(())
}
