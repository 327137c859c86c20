//! Puts users' names into SQL so that they stay names.

use rowtide_model::TableName;

pub(crate) fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(crate) fn table(name: &TableName) -> String {
    format!("{}.{}", identifier(&name.database), identifier(&name.table))
}

/// Right for the character set and `sql_mode` that every session sets.
pub(crate) fn string(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

/// A condition on two columns of a catalog view.
pub(crate) fn is_table(database_column: &str, table_column: &str, name: &TableName) -> String {
    format!("{database_column} = {} AND {table_column} = {}", string(&name.database), string(&name.table))
}

/// The condition that most views of `information_schema` take.
pub(crate) fn is_about(name: &TableName) -> String {
    is_table("TABLE_SCHEMA", "TABLE_NAME", name)
}
