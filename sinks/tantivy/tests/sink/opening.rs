//! The checkpoint, the lock, and folders that are not the sink's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rowtide_core::{Checkpoint, Op};
use rowtide_tantivy::tantivy::Index;
use rowtide_tantivy::tantivy::schema::Schema;
use rowtide_tantivy::{SearchReader, TantivySink};

use crate::harness::{Rig, open, pair, pairs};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = [folder.to_owned(), folder.join("rowtide")].into_iter().flat_map(fs::read_dir).flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), fs::read(entry.path()).ok()?))).collect()
}

fn assert_refused_and_unchanged(folder: &Path, message: &str) {
    let before = contents(folder);
    let error = open(&mut TantivySink::new(folder)).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
    assert_eq!(contents(folder), before);
}

#[test]
fn the_checkpoint_comes_back_and_spare_blobs_go() {
    let mut rig = Rig::new();
    rig.flush_at(&Checkpoint::for_test(1, &["a", "b"]));
    let last = Checkpoint::for_test(2, &["b", "c"]);
    rig.flush_at(&last);
    assert_eq!(rig.side_files(), 2);
    assert_eq!(rig.reopen(), Some(last));
}

#[test]
fn a_second_writer_is_refused() {
    let rig = Rig::new();
    assert_refused_and_unchanged(rig.folder.path(), "another process");
}

#[test]
fn other_files_and_other_indexes_are_refused() {
    for file in ["notes.txt", "meta.json"] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(file), "mine").unwrap();
        assert_refused_and_unchanged(folder.path(), "new or empty folder");
    }
    let folder = tempfile::tempdir().unwrap();
    Index::create_in_dir(folder.path(), Schema::builder().build()).unwrap();
    assert_refused_and_unchanged(folder.path(), "new or empty folder");
}

#[test]
fn a_newer_index_is_refused() {
    let mut rig = Rig::new();
    rig.close();
    let meta = rig.folder.path().join("meta.json");
    fs::write(&meta, fs::read_to_string(&meta).unwrap().replace(r#"format\":1"#, r#"format\":2"#)).unwrap();
    assert_refused_and_unchanged(rig.folder.path(), "upgrade Rowtide");
    assert!(SearchReader::open(rig.folder.path()).unwrap_err().to_string().contains("upgrade Rowtide"));
}

#[test]
fn a_missing_or_cut_off_file_is_refused() {
    let (mut rig, table) = (Rig::new(), pairs("t", &[0]));
    (0..9).for_each(|id| rig.change(&table, Op::Read, &pair(id, "v")));
    rig.flush();
    rig.change(&table, Op::Delete, &pair(0, "v"));
    rig.start_copy(&table);
    rig.change(&table, Op::Read, &pair(1, "v"));
    let checkpoint = Checkpoint::for_test(9, &["a blob"]);
    rig.flush_at(&checkpoint);
    rig.close();
    let mut files = contents(rig.folder.path());
    files.retain(|path, _| path.extension().is_none_or(|ending| ending != "lock"));
    // `meta.json`, a segment with its deletes, a blob, the catalog and a spool.
    assert_eq!(files.len(), 11, "{:?}", files.keys());
    for (path, whole) in files {
        for length in [0, 5, whole.len() / 2, whole.len() - 2] {
            fs::write(&path, &whole[..length]).unwrap();
            assert_refused_and_unchanged(rig.folder.path(), "is damaged: ");
        }
        fs::remove_file(&path).unwrap();
        assert_refused_and_unchanged(rig.folder.path(), "is damaged: ");
        fs::write(&path, whole).unwrap();
    }
    assert_eq!(rig.reopen(), Some(checkpoint));
}

#[test]
fn an_index_whose_making_was_cut_short_is_made_again() {
    let folder = tempfile::tempdir().unwrap();
    ["rowtide.lock", ".tmpAb12Cd"].iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    assert_eq!(open(&mut TantivySink::new(folder.path())).unwrap(), None);
    assert!(!folder.path().join(".tmpAb12Cd").exists());
}
