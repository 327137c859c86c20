//! What the test sends to a sink. A step that may be left out has tables of its own.

mod actions;
mod schema_changes;

use std::sync::Arc;

use rowtide_core::Value::{Int, Null, Text};
use rowtide_core::{Charset, Column, ColumnType, Table, TableName, Value};

use crate::Capability::{CompositeKeys, DroppedTables, KeylessTables, Recopies, SchemaChanges};
use crate::script::Interruption::{Crash, Reopen, Restart};
use crate::script::Step;

const AWKWARD_TEXT: &str = "it's \"Zürich\", 上海 \\ 🌊\t%s\n";

pub(crate) fn steps() -> impl Iterator<Item = Step> {
    [basics(), crashes(), composite_key(), no_key(), recopy(), schema_change(), removal()]
        .into_iter()
        .chain([schema_changes::steps(), actions::steps()])
        .flatten()
}

/// Columns called `id`, `stock` or `parent` are BIGINT, one called `small` is INT, and the others text.
fn table(name: &str, columns: &[&str], key: &[usize]) -> Arc<Table> {
    let columns = columns.iter().enumerate().map(|(index, &name)| {
        let (ty, definition) = match name {
            "small" => (ColumnType::Integer { bytes: 4, unsigned: false }, "int"),
            "id" | "stock" | "parent" => (ColumnType::Integer { bytes: 8, unsigned: false }, "bigint"),
            _ => (ColumnType::Text { charset: Charset::UTF8MB4, collation: "utf8mb4_0900_bin".into() }, "varchar(80)"),
        };
        let mut column = Column::new(name, ty);
        (column.definition, column.nullable) = (definition.into(), !key.contains(&index));
        column
    });
    Arc::new(Table::new(TableName::new("kit", name), columns.collect(), key.to_vec()))
}

fn id_and_name(name: &str) -> Arc<Table> {
    table(name, &["id", "name"], &[0])
}

fn row(id: i64, name: &str) -> Vec<Value<'_>> {
    vec![Int(id), Text(name)]
}

fn basics() -> Vec<Step> {
    // The two tables have keys in common.
    let (items, tags) = (&id_and_name("items"), &id_and_name("tags"));
    vec![
        Step::new("a copy")
            .start_copy(items)
            .read(items, [row(1, "anchor"), row(2, "buoy"), row(3, "cleat")])
            .write()
            .update(items, row(1, "anchor"), row(1, "anchor chain"))
            .delete(items, row(2, "buoy"))
            .commit()
            .flush()
            .interrupt(Restart)
            .read(items, [row(4, AWKWARD_TEXT), row(5, ""), vec![Int(6), Null]])
            .end_copy(items)
            .start_copy(tags)
            .end_copy(tags)
            .flush(),
        Step::new("changes")
            .insert(items, row(-7, "davit"))
            .insert(tags, row(1, "new"))
            .insert(tags, row(3, "sale"))
            .commit()
            .update(items, row(5, ""), vec![Int(5), Null])
            .update(items, vec![Int(6), Null], row(6, "fender"))
            .delete(items, row(3, "cleat"))
            .commit()
            .flush(),
        Step::new("several changes to one row")
            .insert(items, row(8, "gaff"))
            .update(items, row(8, "gaff"), row(8, "gaff hook"))
            .insert(items, row(9, "hatch"))
            .delete(items, row(9, "hatch"))
            .delete(items, row(-7, "davit"))
            .insert(items, row(-7, "dinghy"))
            .commit()
            .flush(),
        Step::new("a key change")
            .delete(items, row(8, "gaff hook"))
            .insert(items, row(80, "gaff hook"))
            .delete(items, row(6, "fender"))
            .insert(items, row(8, "fender"))
            .commit()
            .flush(),
        Step::new("a transaction that spans batches")
            .insert(items, row(10, "jib"))
            .write()
            .update(items, row(10, "jib"), row(10, "jib sheet"))
            .delete(tags, row(1, "new"))
            .write()
            .commit()
            .flush(),
        Step::new("a flush with nothing written").flush().interrupt(Restart).flush(),
    ]
}

fn crashes() -> Vec<Step> {
    let orders = &id_and_name("orders");
    vec![
        Step::new("the start of a second copy").start_copy(orders).read(orders, [row(1, "new")]).flush(),
        Step::new("a replay after a crash in a copy")
            .read(orders, [row(2, "new"), row(3, "new")])
            .flush()
            .read(orders, [row(4, "new")])
            .interrupt(Crash)
            .end_copy(orders)
            .flush(),
        Step::new("a replay after a crash")
            .insert(orders, row(5, "new"))
            .update(orders, row(1, "new"), row(1, "paid"))
            .update(orders, row(2, "new"), row(2, "paid"))
            .commit()
            .delete(orders, row(2, "paid"))
            .delete(orders, row(3, "new"))
            .commit()
            .flush()
            .insert(orders, row(6, "new"))
            .commit()
            .update(orders, row(1, "paid"), row(1, "shipped"))
            .interrupt(Crash)
            .commit()
            .flush(),
        Step::new("a close inside a transaction")
            .insert(orders, row(7, "new"))
            .delete(orders, row(4, "new"))
            .interrupt(Reopen)
            .commit()
            .flush(),
    ]
}

fn composite_key() -> Vec<Step> {
    let shelves = &table("shelves", &["stock", "bay", "aisle"], &[2, 1]);
    let shelf = |aisle, bay, stock| vec![Int(stock), Text(bay), Text(aisle)];
    vec![
        Step::new("a key of two text columns")
            .needs(CompositeKeys)
            .start_copy(shelves)
            .read(shelves, [shelf("A", "bc", 1), shelf("a", "b,c", 2), shelf("a", "bc", 3)])
            .read(shelves, [shelf("a,b", "c", 4), shelf("ab", "c", 5)])
            .end_copy(shelves)
            .flush()
            .update(shelves, shelf("a", "b,c", 2), shelf("a", "b,c", 20))
            .delete(shelves, shelf("a", "bc", 3))
            .commit()
            .flush(),
    ]
}

/// It has no crash, since a sink without a checkpoint cannot tell a replayed row from an equal one.
fn no_key() -> Vec<Step> {
    let visits = &table("visits", &["id", "name"], &[]);
    vec![
        Step::new("a table without a key")
            .needs(KeylessTables)
            .start_copy(visits)
            .read(visits, [row(1, "home"), row(1, "home"), row(1, "home"), vec![Int(2), Null], vec![Int(2), Null]])
            .end_copy(visits)
            .flush()
            .delete(visits, row(1, "home"))
            .update(visits, vec![Int(2), Null], row(2, "cart"))
            .commit()
            .flush()
            .interrupt(Restart)
            .insert(visits, row(2, "cart"))
            .delete(visits, row(1, "home"))
            .commit()
            .flush(),
    ]
}

fn recopy() -> Vec<Step> {
    let prices = &id_and_name("prices");
    vec![
        Step::new("a re-copy")
            .needs(Recopies)
            .start_copy(prices)
            .read(prices, [row(1, "kept"), row(2, "old"), row(3, "gone")])
            .end_copy(prices)
            .flush()
            .start_recopy(prices)
            .read(prices, [row(1, "kept"), row(2, "new")])
            .flush()
            .interrupt(Restart)
            .update(prices, row(2, "new"), row(2, "newer"))
            .commit()
            .read(prices, [row(4, "added")])
            .end_copy(prices)
            .flush(),
        Step::new("a re-copy that starts again")
            .needs(Recopies)
            .start_recopy(prices)
            .read(prices, [row(1, "kept"), row(5, "abandoned")])
            .flush()
            .interrupt(Crash)
            .start_recopy(prices)
            .read(prices, [row(1, "kept")])
            .end_copy(prices)
            .flush(),
        Step::new("a re-copy without rows").needs(Recopies).start_recopy(prices).end_copy(prices).flush(),
    ]
}

fn schema_change() -> Vec<Step> {
    let (old, new) =
        (&table("people", &["id", "name", "city"], &[0]), &table("people", &["stock", "id", "name"], &[1]));
    vec![
        Step::new("a copy before a schema change")
            .needs(SchemaChanges)
            .start_copy(old)
            .read(old, [vec![Int(1), Text("first"), Text("Oslo")]])
            .end_copy(old)
            .flush(),
        // The crash sends a change in the old schema again, to a store that has the new one.
        Step::new("a schema change")
            .needs(SchemaChanges)
            .insert(old, vec![Int(2), Text("second"), Null])
            .commit()
            .start_recopy(new)
            .read(new, [vec![Int(10), Int(1), Text("first")], vec![Null, Int(2), Text("second")]])
            .end_copy(new)
            .flush()
            .interrupt(Crash)
            .update(new, vec![Null, Int(2), Text("second")], vec![Int(20), Int(2), Text("second")])
            .commit()
            .flush(),
    ]
}

fn removal() -> Vec<Step> {
    let (drafts, notes) = (&id_and_name("drafts"), &id_and_name("notes"));
    vec![
        Step::new("a dropped table")
            .needs(DroppedTables)
            .start_copy(drafts)
            .read(drafts, [row(1, "old")])
            .end_copy(drafts)
            .flush()
            .insert(drafts, row(2, "old"))
            .commit()
            .drop_table(drafts)
            .flush()
            .start_copy(drafts)
            .read(drafts, [row(3, "new")])
            .end_copy(drafts)
            .flush(),
        Step::new("a table that is no longer captured")
            .start_copy(notes)
            .read(notes, [row(1, "last")])
            .end_copy(notes)
            .flush()
            .deselect(notes)
            .flush(),
    ]
}
