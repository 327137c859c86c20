//! The steps for a sink that follows foreign key actions.

use std::sync::Arc;

use rowtide_core::Effect::{Delete, Set, SetNull};
use rowtide_core::Value::{Int, Null};
use rowtide_core::{Effect, ForeignKey, NextStep, Rule, Table, TableName, Value};

use super::{id_and_name, row, table};
use crate::Capability::{ActionEvents, CompositeKeys, KeylessTables, Recopies};
use crate::script::Interruption::{CrashIfExactlyOnce, Restart};
use crate::script::Step;

const ID: usize = 0;
const PARENT: usize = 1;

pub(super) fn steps() -> Vec<Step> {
    [levels(), self_reference(), key_changes(), no_key()].into_iter().flatten().collect()
}

/// A table of `id` and `parent`, which refers to the column `refers_to.1` of the table `refers_to.0`.
fn child(name: &str, key: &[usize], refers_to: (&str, &str), on_delete: Rule) -> Arc<Table> {
    let mut child = Arc::unwrap_or_clone(table(name, &["id", "parent"], key));
    child.foreign_keys.push(ForeignKey {
        name: format!("{name}_parent"),
        columns: vec![PARENT],
        parent: TableName::new("kit", refers_to.0),
        parent_columns: vec![refers_to.1.to_owned()],
        on_delete,
        on_update: Rule::Cascade,
    });
    Arc::new(child)
}

/// What a child's foreign key does. `then` is the next step, and the column whose values it gets.
fn effect(table: &Arc<Table>, effect: Effect, then: Option<(usize, usize)>) -> rowtide_core::Step {
    let then = then.map(|(step, column)| NextStep { step, columns: vec![column] });
    rowtide_core::Step { table: table.clone(), columns: vec![PARENT], effect, then: then.into_iter().collect() }
}

fn link(id: i64, parent: i64) -> Vec<Value<'static>> {
    vec![Int(id), Int(parent)]
}

fn step(name: &'static str) -> Step {
    Step::new(name).needs(ActionEvents)
}

fn levels() -> Vec<Step> {
    let fleets = &id_and_name("fleets");
    let ships = &child("ships", &[ID], ("fleets", "id"), Rule::Cascade);
    let cabins = &child("cabins", &[ID], ("ships", "id"), Rule::Cascade);
    let guests = &child("guests", &[ID], ("cabins", "id"), Rule::SetNull);
    let from_cabins = [effect(cabins, Delete, Some((1, ID))), effect(guests, SetNull, None)];
    let from_ships =
        [effect(ships, Delete, Some((1, ID))), effect(cabins, Delete, Some((2, ID))), effect(guests, SetNull, None)];
    vec![
        step("a delete that cascades through two levels")
            .copy(fleets, [row(1, "north"), row(2, "south"), row(3, "east"), row(4, "west")])
            .copy(ships, [link(10, 1), link(11, 1), link(20, 2), link(30, 3), link(40, 4), vec![Int(50), Null]])
            .copy(cabins, [link(100, 10), link(110, 11), link(200, 20), link(300, 30), link(400, 40), link(500, 50)])
            .copy(guests, [link(1, 300), link(2, 300), link(3, 400), link(4, 500)])
            .flush()
            .interrupt(Restart)
            .delete(fleets, row(1, "north"))
            .delete(fleets, row(2, "south"))
            .action(&from_ships, &[(1, None), (2, None)])
            .commit()
            .flush(),
        step("SET NULL, in order with the changes around it")
            .insert(cabins, link(301, 30))
            .insert(guests, link(5, 301))
            .delete(fleets, row(3, "east"))
            .action(&from_ships, &[(3, None)])
            .insert(fleets, row(3, "east again"))
            .insert(ships, link(31, 3))
            .interrupt(CrashIfExactlyOnce)
            .update(guests, vec![Int(2), Null], link(2, 400))
            .commit()
            .flush(),
        step("an action during a re-copy")
            .needs(Recopies)
            .start_recopy(guests)
            .read(guests, [vec![Int(1), Null], link(2, 400)])
            .delete(ships, link(40, 4))
            .action(&from_cabins, &[(40, None)])
            .commit()
            .flush()
            .read(guests, [vec![Int(3), Null], link(4, 500), vec![Int(5), Null]])
            .end_copy(guests)
            .flush(),
    ]
}

fn self_reference() -> Vec<Step> {
    let folders = &child("folders", &[ID], ("folders", "id"), Rule::Cascade);
    let root = |id| vec![Int(id), Null];
    vec![
        step("a delete that cascades within its own table")
            .copy(folders, [root(1), link(2, 1), link(3, 2), link(4, 2), link(5, 4), root(6), link(7, 6)])
            .delete(folders, root(1))
            .action(&[effect(folders, Delete, Some((0, ID)))], &[(1, None)])
            .commit()
            .flush(),
    ]
}

fn key_changes() -> Vec<Step> {
    let ports = &id_and_name("ports");
    let offices = &child("offices", &[PARENT], ("ports", "id"), Rule::Cascade);
    let desks = &child("desks", &[PARENT, ID], ("offices", "parent"), Rule::Cascade);
    vec![
        step("an update that cascades into keys")
            .needs(CompositeKeys)
            .copy(ports, [row(1, "Oslo"), row(2, "Riga")])
            .copy(offices, [link(10, 1), link(20, 2)])
            .copy(desks, [link(1, 1), link(2, 1), link(1, 2)])
            .flush()
            .delete(ports, row(1, "Oslo"))
            .insert(ports, row(5, "Oslo"))
            .action(&[effect(offices, Set, Some((1, PARENT))), effect(desks, Set, None)], &[(1, Some(5))])
            .commit()
            .flush()
            .update(offices, link(10, 5), link(11, 5))
            .delete(desks, link(2, 5))
            .commit()
            .flush(),
    ]
}

fn no_key() -> Vec<Step> {
    let buoys = &id_and_name("buoys");
    let signals = &child("signals", &[], ("buoys", "id"), Rule::SetNull);
    vec![
        step("an action on equal rows")
            .needs(KeylessTables)
            .copy(buoys, [row(1, "red"), row(2, "green")])
            .copy(signals, [link(7, 1), link(7, 1), vec![Int(7), Null], link(7, 2)])
            .delete(buoys, row(1, "red"))
            .action(&[effect(signals, SetNull, None)], &[(1, None)])
            .commit()
            .flush()
            .delete(signals, vec![Int(7), Null])
            .commit()
            .flush(),
    ]
}
