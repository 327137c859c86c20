//! Reads a table's columns and their types from the server's catalog.

use rowtide_model::{Charset, Column, ColumnType, TableName};
use rowtide_mysql::TextRow;

use super::{Session, sql};
use crate::Error;

/// The character sets with characters that the catalog, which is in utf8mb3, prints as `?`.
const WIDER_THAN_THE_CATALOG: [&str; 5] = ["utf8mb4", "utf16", "utf16le", "utf32", "gb18030"];

pub(super) fn question(table: &TableName) -> String {
    format!(
        "SELECT DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, \
         COALESCE(DATETIME_PRECISION, NUMERIC_PRECISION, CHARACTER_OCTET_LENGTH), NUMERIC_SCALE, \
         COLUMN_NAME, IS_NULLABLE, COLUMN_DEFAULT, EXTRA, GENERATION_EXPRESSION \
         FROM information_schema.COLUMNS WHERE {} ORDER BY ORDINAL_POSITION",
        sql::is_about(table)
    )
}

pub(super) async fn read(session: &mut Session, table: &TableName, answer: Vec<TextRow>) -> Result<Vec<Column>, Error> {
    let mut columns = Vec::new();
    for row in answer {
        let Some(ty) = column_type(&row) else {
            let cause = format!("its column {:?} has the unknown type {:?}", row.text(6), row.text(1));
            return Err(Error::table(table, cause, format!("leave it out with the pattern !{table}")));
        };
        let mut column = Column::new(row.text(6), ty);
        column.definition = row.text(1).to_owned();
        column.nullable = row.text(7) == "YES";
        column.default = row.get(8).map(str::to_owned);
        column.auto_increment = row.text(9).contains("auto_increment");
        column.generated = row.text(9).contains(" GENERATED");
        column.is_virtual = row.text(9).contains("VIRTUAL GENERATED");
        column.is_row_end = row.text(10) == "ROW END";
        check_followable(table, &column)?;
        // MariaDB's catalog prints a byte that is no text as a question mark.
        let has_lost_labels = row.text(2) == "binary" && column.definition.contains(['?', '\u{FFFD}']);
        if has_lost_labels && session.connection.is_mariadb() {
            let cause = format!("the source's catalog cannot print the binary labels of its column {:?}", column.name);
            return Err(Error::table(table, cause, format!("leave it out with the pattern !{table}")));
        }
        if WIDER_THAN_THE_CATALOG.contains(&row.text(2)) {
            read_doubtful_labels(session, table, &mut column).await?;
        }
        columns.push(column);
    }
    Ok(columns)
}

/// Refuses the two kinds of column whose values MariaDB's log does not tell.
fn check_followable(table: &TableName, column: &Column) -> Result<(), Error> {
    let (name, leave_out) = (&column.name, format!("leave it out with the pattern !{table}"));
    if column.is_row_end && !matches!(column.ty, ColumnType::Timestamp { .. }) {
        let cause = "it is versioned by transaction id, so the source logs its changes as statements";
        return Err(Error::table(table, cause, format!("version it by TIMESTAMP(6) columns, or {leave_out}")));
    }
    if column.definition.ends_with(") /* mariadb-5.3 */") {
        let cause = format!("its column {name:?} keeps fractions of a second in the format from before MariaDB 10.1");
        let fix = format!("run ALTER TABLE {table} FORCE with mysql56_temporal_format=ON, or {leave_out}");
        return Err(Error::table(table, cause, fix));
    }
    Ok(())
}

fn column_type(row: &TextRow) -> Option<ColumnType> {
    let definition = row.text(1);
    let (size, scale) = (row.text(4).parse().ok(), row.text(5).parse().ok());
    let integer = |bytes| ColumnType::Integer { bytes, unsigned: definition.contains("unsigned") };
    Some(match row.text(0) {
        "tinyint" => integer(1),
        "smallint" => integer(2),
        "mediumint" => integer(3),
        "int" => integer(4),
        "bigint" => integer(8),
        "decimal" => ColumnType::Decimal { precision: size?, scale: scale? },
        "float" => ColumnType::Float,
        "double" => ColumnType::Double,
        "bit" => ColumnType::Bit { bits: size? },
        "year" => ColumnType::Year,
        "date" => ColumnType::Date,
        "datetime" => ColumnType::DateTime { precision: size? },
        "timestamp" => ColumnType::Timestamp { precision: size? },
        "time" => ColumnType::Time { precision: size? },
        "char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext" => {
            ColumnType::Text { charset: Charset::from_name(row.text(2))?, collation: row.text(3).to_owned() }
        }
        "binary" => ColumnType::Binary { fixed_length: Some(size?) },
        "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => ColumnType::Binary { fixed_length: None },
        "enum" => ColumnType::Enum { labels: labels(definition)? },
        "set" => ColumnType::Set { labels: labels(definition)? },
        "json" => ColumnType::Json,
        "point" => ColumnType::Geometry { point: true },
        "geometry" | "linestring" | "polygon" | "multipoint" | "multilinestring" | "multipolygon"
        | "geomcollection" | "geometrycollection" => ColumnType::Geometry { point: false },
        "vector" => ColumnType::Vector,
        "uuid" => ColumnType::Uuid,
        "inet4" => ColumnType::Inet4,
        "inet6" => ColumnType::Inet6,
        _ => return None,
    })
}

/// Parses `enum('a','it''s','c:\\',x'ff')`.
fn labels(definition: &str) -> Option<Vec<Option<String>>> {
    let mut chars = definition.split_once('(')?.1.chars().peekable();
    let mut labels = Vec::new();
    loop {
        let in_hex = chars.next_if_eq(&'x').is_some();
        chars.next_if_eq(&'\'')?;
        let mut label = String::new();
        loop {
            label.push(match chars.next()? {
                '\'' if chars.next_if_eq(&'\'').is_none() => break,
                '\\' => match chars.next()? {
                    '0' => '\0',
                    'n' => '\n',
                    'r' => '\r',
                    other => other,
                },
                other => other,
            });
        }
        // Bytes that are no text keep the catalog's spelling, so that two such labels stay apart.
        let as_text = |hex: String| String::from_utf8(hex::decode(&hex).ok()?).ok().or(Some(format!("x'{hex}'")));
        labels.push(Some(if in_hex { as_text(label)? } else { label }));
        if chars.next()? == ')' {
            return Some(labels);
        }
    }
}

/// Takes each label with a `?` from a row that uses it. If none does, the label stays unknown.
async fn read_doubtful_labels(session: &mut Session, table: &TableName, column: &mut Column) -> Result<(), Error> {
    let is_set = matches!(column.ty, ColumnType::Set { .. });
    let (ColumnType::Enum { labels } | ColumnType::Set { labels }) = &mut column.ty else { return Ok(()) };
    let (table, name) = (sql::table(table), sql::identifier(&column.name));
    for (index, label) in labels.iter_mut().enumerate() {
        if label.as_ref().is_some_and(|label| label.contains('?')) {
            let text = format!("CONVERT({name} USING utf8mb4)");
            let sql = match is_set {
                true => format!(
                    "SELECT SUBSTRING_INDEX(SUBSTRING_INDEX({text}, ',', -BIT_COUNT({name} >> {index})), ',', 1) \
                     FROM {table} WHERE {name} >> {index} & 1 LIMIT 1"
                ),
                false => format!("SELECT {text} FROM {table} WHERE {name} + 0 = {index} + 1 LIMIT 1"),
            };
            *label = session.query(&sql).await?.first().map(|row| row.text(0).to_owned());
        }
    }
    Ok(())
}
