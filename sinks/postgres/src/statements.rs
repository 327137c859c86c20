//! The SQL that creates a table and changes its rows. Statements take rows as one array for each column.

use crate::layout::{Column, Layout, name_list};
use crate::names::{Relation, list, quote};
use crate::types::PgType;

/// An index's expression must fit in a page of `pg_index`.
const MAX_HASHED_COLUMNS: usize = 128;

pub fn create_table(relation: &Relation, layout: &Layout) -> String {
    let columns = list(layout.columns.iter().map(|column| format!("{} {}", column.quoted(), column.ty)));
    format!("CREATE TABLE {relation} ({columns}); {}", create_index(relation, layout))
}

/// Creates the primary key, or else an index on the rows' hashes, which spares each delete a scan.
pub fn create_index(relation: &Relation, layout: &Layout) -> String {
    let index = quote(&relation.index());
    if layout.has_key() {
        format!("ALTER TABLE {relation} ADD CONSTRAINT {index} PRIMARY KEY ({})", name_list(&layout.key))
    } else {
        format!("CREATE INDEX {index} ON {relation} ({})", row_hash(layout.identity(), Column::quoted))
    }
}

pub fn drop_index(relation: &Relation, index: &str) -> String {
    format!("DROP INDEX IF EXISTS {}.{}", quote(&relation.schema), quote(index))
}

/// Those of `columns` that [`row_hash`] reads.
pub fn hashed(columns: &[Column]) -> &[Column] {
    &columns[..columns.len().min(MAX_HASHED_COLUMNS)]
}

pub fn row_hash(columns: &[Column], value: impl Fn(&Column) -> String) -> String {
    let hashable = hashed(columns).iter().map(|column| match column.ty {
        PgType::Bit(_) => format!("{}::int8", value(column)),
        _ => value(column),
    });
    format!("hash_record_extended(ROW({}), 0)", list(hashable))
}

/// The select list that turns the first parameters into rows. The types are spelled out because sqlx caches a
/// statement by its text alone, and a re-copy may change them.
pub fn unnest(columns: &[Column], alias: impl Fn(&Column) -> String) -> String {
    let parameters = columns.iter().zip(1..);
    list(parameters.map(|(column, n)| format!("unnest(${n}::_{}) AS {}", column.ty.builtin().name, alias(column))))
}

/// A name for `column` that is free of users' words.
pub fn numbered(column: &Column) -> String {
    format!("c{}", column.index)
}

/// The value of `column` in the parameters' rows, which a statement calls `d`.
pub fn given(column: &Column) -> String {
    format!("d.{}", numbered(column))
}

/// `columns` is a list of quoted names.
pub fn copy_in(relation: &Relation, columns: &str, freeze: bool) -> String {
    format!("COPY {relation} ({columns}) FROM STDIN (FORMAT binary, FREEZE {freeze})")
}

/// Inserts the rows of `select`.
pub fn insert(relation: &Relation, layout: &Layout, select: &str) -> String {
    format!("INSERT INTO {relation} AS t ({}) {select}", name_list(&layout.columns))
}

/// Inserts the rows of `select`, or updates those whose key exists.
pub fn upsert(relation: &Relation, layout: &Layout, select: &str) -> String {
    let insert = insert(relation, layout, select);
    if !layout.has_key() {
        return insert;
    }
    let others = layout.columns.iter().filter(|column| !column.in_key);
    let assignments = list(others.map(|column| format!("{0} = excluded.{0}", column.quoted())));
    let action = if assignments.is_empty() { "NOTHING".to_owned() } else { format!("UPDATE SET {assignments}") };
    format!("{insert} ON CONFLICT ({}) DO {action}", name_list(&layout.key))
}

/// Deletes rows by their identity. Without a key, one more array says how many of each.
///
/// The lateral subquery makes it one index lookup for each row, whatever the planner believes of the table's size.
/// A row that another session updates meanwhile is no longer in its place, so it says whether it deleted all it found.
pub fn delete(relation: &Relation, layout: &Layout) -> String {
    let columns = layout.identity();
    let rows = unnest(columns, numbered);
    let (rows, limit) = if layout.has_key() {
        (format!("SELECT {rows}"), "1")
    } else {
        // Rows that differ on the source may be equal here, so their counts add up.
        let rows = format!(
            "SELECT *, sum(copies) OVER (PARTITION BY ROW({})::text COLLATE \"C\") AS total
             FROM (SELECT {rows}, unnest(${}::_int8) AS copies) d",
            list(columns.iter().map(given)),
            columns.len() + 1
        );
        (rows, "d.total")
    };
    format!(
        "WITH found AS (SELECT ARRAY(SELECT t.ctid FROM ({rows}) d, LATERAL ({} LIMIT {limit}) t) AS places),
              deleted AS (DELETE FROM ONLY {relation} WHERE ctid = ANY((SELECT places FROM found)::tid[]) RETURNING 1)
         SELECT count = cardinality(places) OR count = (SELECT count(DISTINCT place) FROM unnest(places) place)
         FROM found, (SELECT count(*) FROM deleted) counted",
        places_of_given(relation, layout)
    )
}

/// Locks the rows with the given identities, so that they stay in their places.
pub fn lock(relation: &Relation, layout: &Layout) -> String {
    let (rows, places) = (unnest(layout.identity(), numbered), places_of_given(relation, layout));
    format!("SELECT count(*) FROM (SELECT {rows}) d, LATERAL ({places} FOR UPDATE) t")
}

fn places_of_given(relation: &Relation, layout: &Layout) -> String {
    let columns = layout.identity();
    let (stored, wanted) = (list(columns.iter().map(Column::stored)), list(columns.iter().map(given)));
    let condition = if layout.has_key() {
        format!("({stored}) = ({wanted})")
    } else {
        // Unlike `=`, this finds NULLs, and tells 0 from -0 and 1 from 1.0.
        let same = format!("record_image_eq(ROW({stored}), ROW({wanted}))");
        format!("{} = {} AND {same}", row_hash(columns, Column::stored), row_hash(columns, given))
    };
    format!("SELECT t.ctid FROM ONLY {relation} t WHERE {condition}")
}
