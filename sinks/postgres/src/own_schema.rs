//! Schema `rowtide`, where the sinks of a database keep their own data.

use crate::error::{Error, Result};
use crate::names::quote;
use crate::session::Session;

const FORMAT_VERSION: i32 = 1;
const UNDEFINED_TABLE: &str = "42P01";
const UNDEFINED_COLUMN: &str = "42703";

/// The advisory lock under which sinks that start together take turns: "rowtide" in ASCII.
const SET_UP_LOCK: i64 = 0x72_6f_77_74_69_64_65;

/// Fails unless every table and column of the schema is there.
const READ_ALL: &str = "
    SELECT c.sink, head, b.sink, name, content, id, t.sink, source_database, source_table, relation, columns, types,
           key_columns, identity_columns, recopying, deselected, has_stand_ins,
           table_id, staged, row_hash, column_name, row_key, original, copies, original_hash
    FROM rowtide.checkpoints c, rowtide.blobs b, rowtide.tables t, rowtide.stand_ins LIMIT 0";

/// Creates the schema's tables if it has none, or else checks that this release can read them.
pub async fn set_up(session: &mut Session) -> Result<()> {
    session.begin().await?;
    session.run(format!("SELECT pg_advisory_xact_lock({SET_UP_LOCK})")).await?;
    let tables = "SELECT min(tablename::text), bool_or(tablename = 'format') IS TRUE FROM pg_tables
                  WHERE schemaname = 'rowtide'";
    match sqlx::query_as::<_, (Option<String>, bool)>(tables).fetch_one(session.connection()).await? {
        (None, _) => {
            ensure_schema(session, "rowtide").await?;
            session.run(include_str!("own_schema.sql")).await?;
            session.run(format!("INSERT INTO rowtide.format VALUES ({FORMAT_VERSION})")).await?;
        }
        (Some(table), false) => {
            return Err(unfit(Error::fatal(format!("it has table {table:?}, but no \"format\""), "")));
        }
        (Some(_), true) => check(session).await.map_err(|error| match error.code() {
            UNDEFINED_TABLE | UNDEFINED_COLUMN => unfit(error),
            _ => error,
        })?,
    }
    session.commit_with("SELECT").await
}

async fn check(session: &mut Session) -> Result<()> {
    let versions = sqlx::query_scalar("SELECT coalesce(f.version::text, '') FROM rowtide.format f LIMIT 2");
    let versions: Vec<String> = versions.fetch_all(session.connection()).await?;
    match versions.iter().map(|version| version.parse()).collect::<Vec<_>>()[..] {
        [Ok(FORMAT_VERSION)] => session.run(READ_ALL).await,
        [Ok(version)] if version > FORMAT_VERSION => {
            Err(Error::fatal(format!("it has format {version}, which this release does not know"), "upgrade Rowtide"))
        }
        _ => Err(unfit(Error::fatal("its table \"format\" does not hold one version", ""))),
    }
}

fn unfit(error: Error) -> Error {
    error.context("it is damaged, or not Rowtide's").with_fix(
        "rename it if it is yours; if not, restore the database from a backup, or drop the schema and the copied \
         tables to start afresh",
    )
}

/// `CREATE SCHEMA IF NOT EXISTS` would need the privilege even where the schema exists.
pub async fn ensure_schema(session: &mut Session, schema: &str) -> Result<()> {
    let exists = sqlx::query_scalar("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::name)").bind(schema);
    if !exists.fetch_one(session.connection()).await? {
        session.run(format!("CREATE SCHEMA {}", quote(schema))).await?;
    }
    Ok(())
}
