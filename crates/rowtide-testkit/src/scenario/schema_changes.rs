//! The steps for a sink that follows schema changes.

use rowtide_core::ColumnSource::{Added, Kept};
use rowtide_core::Value::{Int, Null, Text};

use super::{AWKWARD_TEXT, row, table};
use crate::Capability::{KeylessTables, SchemaChangeEvents};
use crate::script::Interruption::{CrashIfExactlyOnce, Restart};
use crate::script::Step;

pub(super) fn steps() -> Vec<Step> {
    let step = |name| Step::new(name).needs(SchemaChangeEvents);
    let first = &table("crew", &["id", "name"], &[0]);
    let added = &table("crew", &["id", "name", "city", "small"], &[0]);
    let swapped = &table("crew", &["id", "city", "name", "small"], &[0]);
    let moved = &table("crew", &["small", "name", "id", "city"], &[2]);
    let widened = &table("crew", &["stock", "name", "id", "city"], &[2]);
    let dropped = &table("crew", &["stock", "id", "city"], &[1]);
    let added_again = &table("crew", &["stock", "id", "city", "name"], &[1]);
    let (pairs, singles) = (&table("laps", &["id", "name"], &[]), &table("laps", &["name", "city"], &[]));
    vec![
        step("added columns with defaults")
            .start_copy(first)
            .read(first, [row(1, "Ada"), row(2, "Bo")])
            .end_copy(first)
            .flush()
            .insert(first, row(3, "Cy"))
            .commit()
            .alter(first, added, &[Kept(0), Kept(1), Added(Text(AWKWARD_TEXT)), Added(Int(6))])
            .insert(added, vec![Int(4), Text("Di"), Null, Null])
            .commit()
            .flush()
            .interrupt(Restart),
        step("columns that swap their names")
            .alter(added, swapped, &[Kept(0), Kept(1), Kept(2), Kept(3)])
            .interrupt(CrashIfExactlyOnce)
            .insert(swapped, vec![Int(5), Text("Oslo"), Text("Ed"), Int(7)])
            .commit()
            .flush(),
        step("moved columns")
            .alter(swapped, moved, &[Kept(3), Kept(2), Kept(0), Kept(1)])
            .delete(moved, vec![Null, Null, Int(4), Text("Di")])
            .commit()
            .flush(),
        step("a widened and renamed column")
            .alter(moved, widened, &[Kept(0), Kept(1), Kept(2), Kept(3)])
            .insert(widened, vec![Int(5_000_000_000), Text("Flo"), Int(6), Null])
            .commit()
            .flush(),
        step("a dropped column, and a new one with its name")
            .alter(widened, dropped, &[Kept(0), Kept(2), Kept(3)])
            .update(dropped, vec![Int(7), Int(5), Text("Oslo")], vec![Int(8), Int(5), Text("Oslo")])
            .commit()
            .flush()
            .alter(dropped, added_again, &[Kept(0), Kept(1), Kept(2), Added(Null)])
            .flush(),
        step("a schema change that makes rows equal")
            .needs(KeylessTables)
            .start_copy(pairs)
            .read(pairs, [row(1, "fast"), row(2, "fast"), row(3, "fast"), row(4, "slow")])
            .end_copy(pairs)
            .alter(pairs, singles, &[Kept(1), Added(Text("Oslo"))])
            .flush()
            .delete(singles, vec![Text("fast"), Text("Oslo")])
            .commit()
            .flush(),
    ]
}
