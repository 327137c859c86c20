//! What keeps the writer's memory from growing.

use std::os::unix::fs::PermissionsExt;

use rowtide_core::{Event, Op};

use crate::harness::{Rig, pair, pairs};

fn has_deletes_on_disk(rig: &Rig) -> bool {
    rig.folder.path().read_dir().unwrap().any(|entry| entry.unwrap().path().extension().is_some_and(|end| end == "del"))
}

#[test]
fn many_deletes_leave_memory_before_their_transaction_ends_and_are_not_seen() {
    // Long keys fill the budget sooner. Of rows without a key, deletes are counted.
    let long = ".".repeat(900);
    for (table, text, deletes) in [(pairs("t", &[0, 1]), &*long, 6000), (pairs("t", &[]), "v", 66_000)] {
        let mut rig = Rig::new();
        (-20..10).chain([deletes - 1]).for_each(|id| rig.change(&table, Op::Read, &pair(id, text)));
        rig.flush();
        for is_kept in [false, true] {
            (0..deletes).for_each(|id| rig.change(&table, Op::Delete, &pair(id, text)));
            rig.change(&table, Op::Create, &pair(5, text));
            rig.write();
            assert!(has_deletes_on_disk(&rig));
            assert_eq!(rig.ids("*").len(), 31);
            if !is_kept {
                rig.reopen();
                assert!(!has_deletes_on_disk(&rig));
            }
        }
        rig.flush();
        assert_eq!(rig.ids("*"), Vec::from_iter((-20..0).chain([5])));
    }
}

#[test]
fn a_re_copy_is_private_on_disk_and_one_switch_whatever_it_commits_meanwhile() {
    let (mut rig, table, long) = (Rig::new(), pairs("t", &[0, 1]), ".".repeat(900));
    rig.change(&table, Op::Read, &pair(-1, "old"));
    // It keeps the old row's segment, and so its file of deletes.
    rig.change(&pairs("other", &[0]), Op::Read, &pair(-2, "v"));
    rig.start_copy(&table);
    // Out of order, each row takes a delete.
    (0..6000).rev().for_each(|id| rig.change(&table, Op::Read, &pair(id, &long)));
    rig.flush();
    for file in rig.folder.path().join("rowtide").read_dir().unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    for is_kept in [false, true] {
        rig.event(Event::CopyEnd(&table));
        rig.write();
        assert!(has_deletes_on_disk(&rig));
        assert_eq!(rig.ids("*"), [-2, -1]);
        if !is_kept {
            rig.reopen();
        }
    }
    rig.flush();
    assert_eq!(rig.ids("id:>=-1"), Vec::from_iter(0..6000));
}

#[test]
fn small_commits_are_merged_and_deleted_rows_give_back_their_room() {
    let (mut rig, table) = (Rig::new(), pairs("t", &[0]));
    for id in 0..40 {
        rig.change(&table, Op::Create, &pair(id, "v"));
        rig.flush();
    }
    rig.reopen();
    assert!(rig.reader.searcher().unwrap().segment_readers().len() < 8);
    (0..39).for_each(|id| rig.change(&table, Op::Delete, &pair(id, "v")));
    rig.flush();
    rig.close();
    let searcher = rig.reader.searcher().unwrap();
    assert!(searcher.segment_readers().iter().map(|segment| segment.max_doc()).sum::<u32>() <= 2);
}
