//! Users' objects that stand in the way of a change to a table's columns.

use crate::error::{DEPENDENT_OBJECTS, Error, Result};
use crate::names::Relation;
use crate::session::Session;

const FEATURE_NOT_SUPPORTED: &str = "0A000";
const DUPLICATE_COLUMN: &str = "42701";
const HOW_TO_UNBLOCK: &str =
    "drop that object in Postgres, start again, and create it anew once the sink has caught up";

/// Adds the fix to an error in which the server names such an object.
pub fn blocked(error: Error) -> Error {
    match error.code() {
        DEPENDENT_OBJECTS | FEATURE_NOT_SUPPORTED => error.with_fix(HOW_TO_UNBLOCK),
        DUPLICATE_COLUMN => error.with_fix("rename or drop the column that you added in Postgres"),
        _ => error,
    }
}

/// Postgres refuses to drop a column under a view, but drops its indexes without a word.
pub async fn check_unindexed(session: &mut Session, live: &Relation, columns: &[&String]) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let index: Option<(String, String)> = sqlx::query_as(
        "SELECT pg_describe_object(classid, objid, 0), attname::text
         FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
         WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::regclass AND attname = ANY($2::name[])
           AND (classid = 'pg_class'::regclass OR (SELECT conindid <> 0 FROM pg_constraint WHERE oid = objid))",
    )
    .bind(live.to_string())
    .bind(columns.iter().map(|name| name.as_str()).collect::<Vec<_>>())
    .fetch_optional(session.connection())
    .await?;
    match index {
        Some((index, column)) => {
            Err(Error::fatal(format!("{index} uses column {column:?}, which the source no longer has"), HOW_TO_UNBLOCK))
        }
        None => Ok(()),
    }
}
