//! Recognizes a statement by its first words, and finds the names in it.

use rowtide_model::TableName;

use crate::cursor::Cursor;
use crate::lexer::Token;
use crate::{Session, Statement};

/// What CREATE, ALTER, DROP and RENAME can act on without touching a table.
const OTHER_OBJECTS: &[&str] = &[
    "ALGORITHM",
    "AGGREGATE",
    "DEFINER",
    "EVENT",
    "FUNCTION",
    "INSTANCE",
    "JSON",
    "LIBRARY",
    "LOGFILE",
    "PACKAGE",
    "PROCEDURE",
    "RESOURCE",
    "ROLE",
    "SEQUENCE",
    "SERVER",
    "SQL",
    "TABLESPACE",
    "TEMPORARY",
    "TRIGGER",
    "UNDO",
    "USER",
    "VIEW",
];

pub(crate) fn classify(sql: &[u8], session: &Session<'_>) -> Option<Statement> {
    let cursor = &mut Cursor::new(sql, session);
    while cursor.accept("SET STATEMENT") {
        while !cursor.accept("FOR") {
            cursor.skip_item()?;
        }
    }
    let verb = cursor.keyword()?;
    Some(match verb.as_str() {
        "BEGIN" if cursor.accept("NOT ATOMIC") => return None,
        "BEGIN" => Statement::Begin,
        "COMMIT" => Statement::Commit,
        "ROLLBACK" if cursor.accept("TO") => Statement::RollbackTo(cursor.name()?),
        "ROLLBACK" => Statement::Rollback,
        "SAVEPOINT" => Statement::Savepoint(cursor.name()?),
        "XA" => xa(str::from_utf8(sql).ok()?)?,
        "CREATE" | "ALTER" | "DROP" | "RENAME" => definition(cursor, &verb)?,
        "TRUNCATE" => {
            cursor.accept("TABLE");
            Statement::Truncates(cursor.table()?)
        }
        "REPAIR" if cursor.accept("VIEW") => Statement::Harmless,
        "REPAIR" => {
            cursor.accept_any(&["TABLE", "TABLES"]);
            Statement::ChangesTables(tables(cursor)?)
        }
        // MariaDB's ANALYZE UPDATE runs the update.
        "ANALYZE" => cursor.accept_any(&["TABLE", "TABLES"]).then_some(Statement::Harmless)?,
        "OPTIMIZE" | "FLUSH" | "GRANT" | "REVOKE" | "SET" | "INSTALL" | "UNINSTALL" => Statement::Harmless,
        _ => return None,
    })
}

/// The server writes these itself, with the id in one canonical form.
fn xa(sql: &str) -> Option<Statement> {
    let (verb, id) = sql.strip_prefix("XA ")?.split_once(' ')?;
    match verb {
        "START" => Some(Statement::XaStart(id.into())),
        "END" => Some(Statement::Harmless),
        "COMMIT" => Some(Statement::XaCommit(id.into())),
        "ROLLBACK" => Some(Statement::XaRollback(id.into())),
        _ => None,
    }
}

fn definition(cursor: &mut Cursor<'_>, verb: &str) -> Option<Statement> {
    let replaces = cursor.accept("OR REPLACE");
    while cursor.accept_any(&["UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR", "IGNORE", "ONLINE"]) {}
    let object = cursor.keyword()?;
    cursor.accept_any(&["IF EXISTS", "IF NOT EXISTS"]);
    Some(match (verb, object.as_str()) {
        ("CREATE", "TABLE" | "SEQUENCE") if replaces => Statement::ChangesTables(vec![cursor.table()?]),
        ("CREATE", "TABLE") => Statement::CreatesTable(cursor.table()?),
        ("ALTER", "TABLE") => altered_tables(cursor)?,
        ("DROP" | "RENAME", "TABLE" | "TABLES") => Statement::ChangesTables(tables(cursor)?),
        (_, "INDEX") => {
            cursor.find(|token| token.is("ON"))?;
            Statement::AltersTable(cursor.table()?)
        }
        (_, "DATABASE" | "SCHEMA") if replaces || verb == "DROP" => Statement::DropsDatabase(cursor.name()?),
        (_, "DATABASE" | "SCHEMA" | "REFERENCE") => Statement::Harmless,
        (_, other) => OTHER_OBJECTS.contains(&other).then_some(Statement::Harmless)?,
    })
}

/// The table, the name that it is given, and the table that it trades a partition with.
fn altered_tables(cursor: &mut Cursor<'_>) -> Option<Statement> {
    let mut tables = vec![cursor.table()?];
    while let Some(token) = cursor.next() {
        if token == Token::Symbol(b'.') {
            // After a dot even a reserved word is a name.
            cursor.name();
        } else if token.is("RENAME") && !cursor.accept_any(&["COLUMN", "INDEX", "KEY"]) {
            cursor.accept_any(&["TO", "AS", "="]);
            tables.push(cursor.table()?);
        } else if token.is("TABLE") {
            tables.push(cursor.table()?);
        }
    }
    Some(if tables.len() == 1 { Statement::AltersTable(tables.pop()?) } else { Statement::ChangesTables(tables) })
}

/// Names with a comma or TO between them.
fn tables(cursor: &mut Cursor<'_>) -> Option<Vec<TableName>> {
    let mut tables = Vec::new();
    loop {
        tables.push(cursor.table()?);
        cursor.skip_wait();
        if !cursor.accept_any(&[",", "TO"]) {
            return Some(tables);
        }
    }
}
