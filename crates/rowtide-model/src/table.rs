//! The schema of a source table.

use std::fmt;

use rowtide_charset::Charset;
use serde::{Deserialize, Serialize};

/// A table's database and name, as the source spells them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    /// The database that holds the table.
    pub database: String,
    /// The table's name within its database.
    pub table: String,
}

impl TableName {
    /// Names `table` in `database`.
    pub fn new(database: impl Into<String>, table: impl Into<String>) -> Self {
        Self { database: database.into(), table: table.into() }
    }
}

/// Writes `database.table` for people: control characters are escaped, so a name cannot forge a log line.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.database.chars().chain(['.']).chain(self.table.chars()).try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

/// A table's schema at one point in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Table {
    /// The table's name on the source.
    pub name: TableName,
    /// Every column in table order, invisible and generated ones included.
    pub columns: Vec<Column>,
    /// The columns that identify a row: the primary key, or else a unique key on NOT NULL columns.
    /// If it is empty, the rows are a multiset and several may be equal.
    pub key: Vec<usize>,
    /// Every index, the primary key included.
    pub indexes: Vec<Index>,
    /// Its foreign keys, in order of their names.
    pub foreign_keys: Vec<ForeignKey>,
    /// The collation that a new text column gets unless it names its own.
    pub collation: String,
    /// The columns that only the log shows.
    #[serde(default)]
    pub hidden: HiddenColumns,
}

/// Columns that a table has in the log, after its own, but not in the source's catalog. Sinks never get them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HiddenColumns {
    /// The start and end of each row of a system-versioned table that does not declare them.
    pub period: bool,
    /// Any number of others, such as a cloud vendor's row id: the log had them though the schema was read anew.
    pub unexplained: bool,
}

impl Table {
    /// A table without indexes. `key` holds positions in `columns`.
    pub fn new(name: TableName, columns: Vec<Column>, key: Vec<usize>) -> Self {
        let hidden = HiddenColumns::default();
        Self { name, columns, key, indexes: Vec::new(), foreign_keys: Vec::new(), collation: String::new(), hidden }
    }

    /// The columns of the primary key among `indexes`, or else of the best unique key on NOT NULL columns.
    pub fn best_key(&self) -> Vec<usize> {
        let as_key = |index: &Index| -> Option<Vec<usize>> {
            index.parts.iter().map(|part| part.column.filter(|&column| !self.columns[column].nullable)).collect()
        };
        let rank = |index: &&Index| {
            let has_prefix = index.parts.iter().any(|part| part.prefix.is_some());
            (index.name != "PRIMARY", !index.visible, has_prefix, index.parts.len())
        };
        let usable = self.indexes.iter().filter(|index| index.unique && as_key(index).is_some());
        usable.min_by_key(rank).and_then(as_key).unwrap_or_default()
    }

    /// The columns by which a change's old row is found: the key, or else all but the [virtual](Column::is_virtual).
    pub fn identity(&self) -> Vec<usize> {
        let stored: Vec<_> = (0..self.columns.len()).filter(|&index| !self.columns[index].is_virtual).collect();
        [self.key.clone(), stored]
            .into_iter()
            .find(|columns| !columns.is_empty())
            .unwrap_or_else(|| (0..self.columns.len()).collect())
    }

    /// The position of the column with exactly this name.
    pub fn column_index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }
}

/// One column of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Column {
    /// The column's name.
    pub name: String,
    /// What it holds.
    pub ty: ColumnType,
    /// The type as the source prints it, such as `varchar(40)`.
    pub definition: String,
    /// Whether it may be NULL.
    pub nullable: bool,
    /// Its default, as `information_schema` prints it.
    pub default: Option<String>,
    /// Whether it is AUTO_INCREMENT.
    pub auto_increment: bool,
    /// Whether the source computes it from other columns.
    pub generated: bool,
    /// Whether it does so at each read. Two readers may then see different values, as in different time zones.
    pub is_virtual: bool,
    /// Whether it is the ROW END of a system-versioned table, of which only the current rows are replicated.
    #[serde(default)]
    pub is_row_end: bool,
}

impl Column {
    /// A nullable column without a default.
    pub fn new(name: impl Into<String>, ty: ColumnType) -> Self {
        Self {
            name: name.into(),
            ty,
            definition: String::new(),
            nullable: true,
            default: None,
            auto_increment: false,
            generated: false,
            is_virtual: false,
            is_row_end: false,
        }
    }
}

/// A MySQL type. Each variant names the [`Value`](crate::Value) that its column gives when not NULL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    /// TINYINT to BIGINT. Gives `Int`, except that BIGINT UNSIGNED gives `UInt`.
    Integer {
        /// 1, 2, 3, 4 or 8.
        bytes: u8,
        /// Whether it is UNSIGNED.
        unsigned: bool,
    },
    /// Gives `Decimal`.
    Decimal {
        /// Digits in all.
        precision: u8,
        /// Digits after the point.
        scale: u8,
    },
    /// Gives `Float`.
    Float,
    /// Gives `Double`.
    Double,
    /// Gives `Bit`.
    Bit {
        /// 1 to 64.
        bits: u8,
    },
    /// Gives `Int`: 0, or 1901 to 2155.
    Year,
    /// Gives `Date`.
    Date,
    /// Gives `DateTime`.
    DateTime {
        /// Digits of a second, 0 to 6.
        precision: u8,
    },
    /// Gives `Timestamp`.
    Timestamp {
        /// Digits of a second, 0 to 6.
        precision: u8,
    },
    /// Gives `Time`.
    Time {
        /// Digits of a second, 0 to 6.
        precision: u8,
    },
    /// CHAR, VARCHAR and the TEXT types. Gives `Text`.
    Text {
        /// How the source stores it.
        charset: Charset,
        /// How the source compares it.
        collation: String,
    },
    /// BINARY, VARBINARY and the BLOB types. Gives `Bytes`.
    Binary {
        /// The length of every value of a BINARY(n) column.
        fixed_length: Option<u8>,
    },
    /// Gives `Text`: a label, or the empty string for MySQL's invalid value.
    Enum {
        /// The labels in order. `None` is one with characters that the source's catalog cannot print, and that no
        /// row has used.
        labels: Vec<Option<String>>,
    },
    /// Gives `Text`: the chosen labels, joined by commas.
    Set {
        /// The labels in order, as for `Enum`.
        labels: Vec<Option<String>>,
    },
    /// Gives `Json`.
    Json,
    /// A spatial type. Gives `Bytes`: the SRID in four little-endian bytes, then WKB.
    Geometry {
        /// Whether the column is a POINT.
        point: bool,
    },
    /// Gives `Bytes`: little-endian 32-bit floats.
    Vector,
    /// MariaDB's. Gives `Text`, as the server prints it.
    Uuid,
    /// MariaDB's. Gives `Text`, as the server prints it.
    Inet4,
    /// MariaDB's. Gives `Text`, as the server prints it.
    Inet6,
}

/// An index of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// The index's name; `PRIMARY` for the primary key.
    pub name: String,
    /// Whether no two rows may agree on it.
    pub unique: bool,
    /// Whether queries may use it.
    pub visible: bool,
    /// `BTREE`, `HASH`, `FULLTEXT` or `SPATIAL`.
    pub method: String,
    /// What it is ordered by.
    pub parts: Vec<IndexPart>,
}

/// One column or expression of an index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexPart {
    /// The column's position, or `None` for an expression.
    pub column: Option<usize>,
    /// How many leading characters are indexed, if not all.
    pub prefix: Option<u32>,
    /// Whether it is in descending order.
    pub descending: bool,
}

/// A foreign key of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForeignKey {
    /// The constraint's name.
    pub name: String,
    /// The positions of its columns.
    pub columns: Vec<usize>,
    /// The table that it refers to.
    pub parent: TableName,
    /// The names of the columns that it refers to, in any letter case.
    pub parent_columns: Vec<String>,
    /// What a delete of the parent row does.
    pub on_delete: Rule,
    /// What a change of those columns does.
    pub on_update: Rule,
}

impl ForeignKey {
    /// Whether a change to the parent can change this table.
    pub fn has_action(&self) -> bool {
        self.on_delete != Rule::Restrict || self.on_update != Rule::Restrict
    }
}

/// What a change to a parent row does to the rows that refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Nothing: RESTRICT and NO ACTION, and SET DEFAULT, which InnoDB takes for RESTRICT.
    Restrict,
    /// CASCADE.
    Cascade,
    /// SET NULL.
    SetNull,
}
