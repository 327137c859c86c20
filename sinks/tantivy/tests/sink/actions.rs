//! Foreign key actions, large and many.

use std::sync::Arc;

use rowtide_core::Value::{Int, Text};
use rowtide_core::{ColumnSource, Effect, NextStep, Op, Step, Table};

use crate::harness::{INT, Rig, TEXT, referring, table};

/// The table `name (id, parent, v)`.
fn child(name: &str, key: &[usize]) -> Arc<Table> {
    referring(&table(name, &[("id", INT), ("parent", INT), ("v", TEXT)], key), &[&[1]])
}

fn step(table: &Arc<Table>, effect: Effect, then: Option<usize>) -> Step {
    let then = Vec::from_iter(then.map(|step| NextStep { step, columns: vec![0] }));
    Step { table: table.clone(), columns: vec![1], effect, then }
}

#[test]
fn a_self_reference_is_followed_to_any_depth_and_around_a_cycle() {
    let (mut rig, tree) = (Rig::new(), child("tree", &[0]));
    for id in 0..5000 {
        rig.change(&tree, Op::Read, &[Int(id), Int((id + 1) % 5000), Text("v")]);
    }
    rig.change(&tree, Op::Read, &[Int(-1), Int(-1), Text("v")]);
    rig.act(&[step(&tree, Effect::Delete, Some(0))], &[Int(7)], &[]);
    rig.flush();
    assert_eq!(rig.ids("*"), [-1]);
}

#[test]
fn a_transaction_that_outgrows_memory_is_whole_and_unseen_until_its_flush() {
    let (mut rig, children, grandchildren) = (Rig::new(), child("c", &[]), child("g", &[0]));
    let steps = [step(&children, Effect::Delete, Some(1)), step(&grandchildren, Effect::SetNull, None)];
    // Long, and without a word to index.
    let text = ".".repeat(100_000);
    rig.change(&children, Op::Read, &[Int(-1), Int(0), Text("v")]);
    rig.flush();
    for is_kept in [false, true] {
        rig.act(&steps, &[Int(9)], &[]);
        for id in 0..100 {
            rig.change(&children, Op::Create, &[Int(id), Int(id % 2), Text(&text)]);
            rig.change(&grandchildren, Op::Create, &[Int(100 + id), Int(id), Text("v")]);
        }
        rig.act(&steps, &[Int(0)], &[]);
        rig.write();
        assert_eq!(rig.ids("*"), [-1]);
        if !is_kept {
            rig.reopen();
            assert_eq!(rig.ids("*"), [-1]);
        }
    }
    rig.flush();
    assert_eq!(rig.ids("id:<100"), Vec::from_iter((1..100).step_by(2)));
    assert_eq!(rig.ids("-parent:*"), Vec::from_iter((100..200).step_by(2)));
}

#[test]
fn small_transactions_cost_no_commit_each() {
    let (mut rig, children) = (Rig::new(), child("c", &[0]));
    let steps = [step(&children, Effect::Delete, None)];
    (0..3000).for_each(|id| rig.change(&children, Op::Read, &[Int(id), Int(id), Text("old")]));
    rig.flush();
    for id in 0..3000 {
        rig.change(&children, Op::Create, &[Int(3000 + id), Int(id + 1), Text("new")]);
        rig.act(&steps, &[Int(id)], &[]);
    }
    rig.flush();
    assert_eq!(rig.ids("*"), [5999]);
    // A row that comes and goes between two commits takes no operation of tantivy's.
    let operations = rig.reader.searcher().unwrap().index().load_metas().unwrap().opstamp;
    assert!(operations < 3300, "{operations}");
}

#[test]
fn a_new_foreign_key_finds_the_rows_from_before_it() {
    let (mut rig, after) = (Rig::new(), child("c", &[0]));
    let before = referring(&after, &[]);
    (0..4).for_each(|id| rig.change(&before, Op::Read, &[Int(id), Int(id % 2), Text("v")]));
    rig.flush();
    rig.alter(&before, &after, &[0, 1, 2].map(ColumnSource::Kept));
    rig.act(&[step(&after, Effect::Set, None)], &[Int(1)], &[Int(5)]);
    rig.flush();
    assert_eq!([rig.ids("parent:0"), rig.ids("parent:5")], [[0, 2], [1, 3]]);
}
