//! A column's default: what the old rows get when it is added, and how the catalog prints it.

use rowtide_model::{Column, ColumnType, Value};

use super::constant::Constant;
use super::types::quote;
use crate::syntax::{ColumnDefinition, DefaultClause, Literal};
use crate::{NotReplayable, Server, Session, require};

/// The value that the rows which are there get in a new column.
pub(super) fn of_old_rows(
    column: &Column,
    definition: &ColumnDefinition,
    session: &Session<'_>,
) -> Result<Constant, NotReplayable> {
    require(!column.auto_increment, "an AUTO_INCREMENT column was added")?;
    let is_timestamp = matches!(column.ty, ColumnType::Timestamp { .. });
    let may_be_now =
        definition.attributes.is_set_on_update || is_timestamp && session.explicit_defaults_for_timestamp != Some(true);
    let constant = match &definition.attributes.default {
        None if column.nullable => Some(Constant::NULL),
        None if may_be_now => None,
        None => Constant::implicit(column),
        Some(DefaultClause::Constant(literal)) => Constant::of(literal, column),
        Some(DefaultClause::Enclosed(literal)) if survives_printing(literal) => Constant::of(literal, column),
        Some(_) => return Err(NotReplayable("a column was added whose default the server computes")),
    };
    (constant.filter(|constant| column.nullable || constant.value() != Value::Null))
        .ok_or(NotReplayable("a column was added whose value in the old rows is not known for certain"))
}

/// The server prints an expression and reads it again, which is known to change some strings.
fn survives_printing(literal: &Literal) -> bool {
    match literal {
        Literal::String(bytes, _) => bytes.iter().all(|byte| matches!(byte, b' '..=b'~') && !br"'\".contains(byte)),
        Literal::Null | Literal::Number(_) => true,
        Literal::Bytes(_) | Literal::Bits(_) => false,
    }
}

/// The default as the catalog prints it. One that is computed or obscure is left out.
pub(super) fn spell(column: &Column, default: Option<&DefaultClause>, session: &Session<'_>) -> Option<String> {
    let server = session.server;
    let literal = match default? {
        DefaultClause::Constant(literal) | DefaultClause::Enclosed(literal) => literal,
        DefaultClause::CurrentTimestamp(precision) => {
            return Some(match (server.is_mariadb, precision) {
                (true, 0) => "current_timestamp()".into(),
                (true, _) => format!("current_timestamp({precision})"),
                (false, 0) => "CURRENT_TIMESTAMP".into(),
                (false, _) => format!("CURRENT_TIMESTAMP({precision})"),
            });
        }
        DefaultClause::Computed => return None,
    };
    let constant = Constant::of(literal, column)?;
    let text = match (constant.value(), &column.ty) {
        (Value::Null, _) => return None,
        (Value::Bit(bits), _) => return Some(format!("b'{bits:b}'")),
        (value @ (Value::Int(_) | Value::UInt(_) | Value::Float(_) | Value::Double(_) | Value::Decimal(_)), _) => {
            return Some(value.to_string());
        }
        (Value::Text(text) | Value::Json(text), _) => text.to_owned(),
        (value @ Value::Bytes([_, ..]), _) if server.is_mysql_since((8, 0, 0)) => value.to_string(),
        (Value::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into_owned(),
        (
            value,
            &(ColumnType::DateTime { precision }
            | ColumnType::Timestamp { precision }
            | ColumnType::Time { precision }),
        ) => {
            let text = value.to_string();
            text[..text.len() - 6 + usize::from(precision.min(6))].trim_end_matches('.').to_owned()
        }
        (value, _) => value.to_string(),
    };
    Some(if server.is_mariadb { quote(&text) } else { text })
}

/// MariaDB prints a word for the default of a nullable column that has none.
pub(super) fn spell_missing_default(column: &mut Column, server: Server) {
    if server.is_mariadb && column.default.as_deref().is_none_or(|default| default == "NULL") {
        column.default = column.nullable.then(|| "NULL".into());
    }
}
