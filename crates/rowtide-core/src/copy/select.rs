//! Selects a table's rows, and decodes them into a batch.

use std::sync::Arc;

use rowtide_decode::{DecodeError, ResultPlan};
use rowtide_model::{BatchBuilder, ColumnType, Op, Origin, Table};
use rowtide_mysql::BinaryRows;

use super::step::Fault;
use crate::server::{Session, sql};

/// Starts `SELECT <every column> FROM <table> <rest>`.
pub(super) async fn select<'a>(
    session: &'a mut Session,
    table: &Arc<Table>,
    rest: &str,
) -> Result<(BinaryRows<'a>, ResultPlan), Fault> {
    let columns = table.columns.iter().map(|column| match column.ty {
        // As numbers, so that copied and logged rows take their labels from the same list.
        ColumnType::Enum { .. } | ColumnType::Set { .. } => format!("{} | 0", sql::identifier(&column.name)),
        _ => sql::identifier(&column.name),
    });
    let sql = format!("SELECT {} FROM {} {rest}", columns.collect::<Vec<_>>().join(", "), sql::table(&table.name));
    let rows = session.connection.select(&sql).await?;
    let plan = ResultPlan::new(table.clone(), rows.types())?;
    Ok((rows, plan))
}

/// A batch for copied rows of `table`, whose origin is set when they are released.
pub(super) fn new_chunk(table: &Arc<Table>) -> BatchBuilder {
    let mut chunk = BatchBuilder::default();
    chunk.begin_group(table.clone(), Origin::default());
    chunk
}

#[inline]
pub(super) fn push_row(plan: &ResultPlan, row: &[u8], chunk: &mut BatchBuilder) -> Result<(), DecodeError> {
    let first = chunk.values().len();
    plan.decode(row, chunk.values())?;
    chunk.push_change(Op::Read, first, 0);
    Ok(())
}
