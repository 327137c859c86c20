//! Selects a table's rows, and decodes them into a batch.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rowtide_decode::{DecodeError, ResultPlan};
use rowtide_model::{BatchBuilder, ColumnType, Op, Origin, Table};
use rowtide_mysql::BinaryRows;

use super::step::Fault;
use crate::server::{Server, Session, sql};

pub(super) const MOST_HEAD_BYTES: usize = 4 << 20;

/// The first rows of a SELECT.
pub(super) struct Head {
    pub(super) rows: BatchBuilder,
    pub(super) count: usize,
    /// Whether there are no others.
    pub(super) is_whole: bool,
}

/// Reads as many of the `wanted` number of rows as fit in about [`MOST_HEAD_BYTES`].
pub(super) async fn head(
    server: &Server,
    table: &Arc<Table>,
    rest: &str,
    wanted: RangeInclusive<usize>,
) -> Result<Head, Fault> {
    let (fewest, limit) = wanted.into_inner();
    let mut session = server.session().await?;
    let (mut result, plan) = select(&mut session, table, &format!("{rest} LIMIT {limit}")).await?;
    let (mut rows, mut count, mut has_room) = (new_chunk(table), 0, false);
    while let Some(packets) = result.next().await? {
        if rows.size() + packets.size() > MOST_HEAD_BYTES && count >= fewest {
            // Hanging up is the only way not to receive the rest.
            return Ok(Head { rows, count, is_whole: false });
        }
        if count > 0 && !std::mem::replace(&mut has_room, true) {
            rows.reserve_times(limit.div_ceil(count).min(MOST_HEAD_BYTES / rows.size()));
        }
        for row in packets.iter() {
            push_row(&plan, row, &mut rows)?;
            count += 1;
        }
    }
    server.give_back(session);
    Ok(Head { rows, count, is_whole: count < limit })
}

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
