//! Which tables, columns and events a sink gets.

mod columns;
mod projection;
mod tables;

pub(crate) use columns::ColumnFilter;
pub(crate) use projection::Projection;
pub(crate) use tables::TableFilter;

use crate::{Follows, OnGap};

/// Sinks share a lane only if they have chosen alike.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Selection {
    pub(crate) tables: TableFilter,
    pub(crate) columns: ColumnFilter,
    pub(crate) follows: Follows,
    pub(crate) on_gap: OnGap,
}

impl Selection {
    /// The same choice on a server that keeps names in lower case.
    pub(crate) fn to_lowercase(&self) -> Self {
        Self { tables: self.tables.to_lowercase(), columns: self.columns.to_lowercase(), ..*self }
    }
}
