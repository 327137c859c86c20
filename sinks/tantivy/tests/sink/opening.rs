//! The checkpoint, the lock, and folders that are not the sink's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rowtide_core::Checkpoint;
use rowtide_tantivy::tantivy::Index;
use rowtide_tantivy::tantivy::schema::Schema;
use rowtide_tantivy::{SearchReader, TantivySink};

use crate::harness::{Rig, open};

fn assert_refused_and_unchanged(folder: &Path, message: &str) {
    let contents = || -> BTreeMap<PathBuf, _> {
        fs::read_dir(folder).unwrap().flatten().map(|entry| (entry.path(), fs::read(entry.path()).ok())).collect()
    };
    let before = contents();
    let error = open(&mut TantivySink::new(folder)).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
    assert_eq!(contents(), before);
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
