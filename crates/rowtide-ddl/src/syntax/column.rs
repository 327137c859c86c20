//! The definition of a column: its type, its attributes and its place.

use super::{DataType, DefaultClause, IndexDefinition, IndexKind, Parser, PartDefinition};

/// Attributes that change neither the values nor what is known of the column.
const NEUTRAL_ATTRIBUTES: &[&str] = &[
    "VISIBLE",
    "INVISIBLE",
    "COLUMN_FORMAT FIXED",
    "COLUMN_FORMAT DYNAMIC",
    "COLUMN_FORMAT DEFAULT",
    "STORAGE DISK",
    "STORAGE MEMORY",
    "STORAGE DEFAULT",
];

pub(crate) struct ColumnDefinition {
    pub(crate) name: String,
    /// The old name of the column that it defines anew.
    pub(crate) replaces: Option<String>,
    pub(crate) ty: DataType,
    pub(crate) attributes: Attributes,
    pub(crate) place: Option<Place>,
}

#[derive(Default)]
pub(crate) struct Attributes {
    pub(crate) nullable: Option<bool>,
    pub(crate) default: Option<DefaultClause>,
    pub(crate) auto_increment: bool,
    pub(crate) is_set_on_update: bool,
    index: Option<IndexKind>,
}

pub(crate) enum Place {
    First,
    After(String),
}

impl Parser<'_> {
    /// Reads all that follows the column's name.
    pub(super) fn define_column(&mut self, name: String, replaces: Option<String>, counts: bool) -> Option<()> {
        let (mut ty, mut attributes) = (self.data_type()?, Attributes::default());
        while self.collation_attribute(&mut ty.collation)? || self.attribute(&mut attributes)? {}
        let place = if self.cursor.accept("AFTER") {
            Some(Place::After(self.cursor.name()?))
        } else {
            self.cursor.accept("FIRST").then_some(Place::First)
        };
        if let Some(kind) = attributes.index {
            counts.then_some(())?;
            self.alteration.new_indexes.push(IndexDefinition::new(kind, None, vec![PartDefinition::whole(&name)]));
        }
        self.alteration.defined_columns.extend(counts.then_some(ColumnDefinition {
            name,
            replaces,
            ty,
            attributes,
            place,
        }));
        Some(())
    }

    /// Whether there was one.
    fn attribute(&mut self, attributes: &mut Attributes) -> Option<bool> {
        let cursor = &mut self.cursor;
        if cursor.accept("NULL") {
            set_once(&mut attributes.nullable, true)?;
        } else if cursor.accept("NOT NULL") {
            set_once(&mut attributes.nullable, false)?;
        } else if cursor.accept("AUTO_INCREMENT") {
            set_once(&mut attributes.nullable, false)?;
            attributes.auto_increment = true;
        } else if cursor.accept("DEFAULT") {
            attributes.default.replace(self.default_clause()?).is_none().then_some(())?;
        } else if cursor.accept("ON UPDATE") {
            self.current_timestamp()?;
            attributes.is_set_on_update = true;
        } else if cursor.accept_any(&["UNIQUE KEY", "UNIQUE"]) {
            set_once(&mut attributes.index, IndexKind::Unique)?;
        } else if cursor.accept_any(&["PRIMARY KEY", "KEY"]) {
            set_once(&mut attributes.index, IndexKind::Primary)?;
        } else if cursor.accept("COMMENT") {
            cursor.string()?;
        } else if cursor.accept("SRID") {
            cursor.number()?;
        } else if cursor.sees("CONSTRAINT") || cursor.sees("CHECK") {
            self.constraint_name()?;
            self.check()?;
        } else if cursor.accept_any(&["GENERATED", "AS"]) {
            return self.refuse("the server computes a column that was added or changed");
        } else {
            return Some(cursor.accept_any(NEUTRAL_ATTRIBUTES));
        }
        Some(true)
    }
}

/// Servers differ on which of two attributes that contradict each other wins.
pub(super) fn set_once<T: PartialEq>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.as_ref().is_none_or(|earlier| *earlier == value).then(|| *slot = Some(value))
}
