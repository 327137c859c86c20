//! A state directory that is damaged, foreign or in use, and a disk that is full.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;

use rowtide_testbed::dialect::numbers;
use rowtide_testbed::{Signal, Tethered};

use crate::harness::{Engine, Rig, eventually, require};

const ONCE: [&str; 3] = ["--sink", "stdout", "--once"];

fn start(rig: &Rig) -> Engine {
    Engine::start(&rig.arguments(), &ONCE, rig.output().into())
}

fn catch_up(rig: &mut Rig) {
    start(rig).success();
    let tables = rig.tables();
    rig.consumer.compare(&tables).unwrap();
}

/// A rig whose two rows are copied, with its sink's folder.
fn copied() -> (Rig, PathBuf) {
    let mut rig = Rig::new();
    rig.source.fill("t", 2);
    catch_up(&mut rig);
    let folder = rig.state_dir().join("stdout");
    (rig, folder)
}

fn a_blob(folder: &Path) -> PathBuf {
    fs::read_dir(folder.join("blobs")).unwrap().next().unwrap().unwrap().path()
}

/// Each file's bytes, and each folder, below `path`.
fn contents(path: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = fs::read_dir(path).into_iter().flatten();
    entries.flat_map(|entry| contents(&entry.unwrap().path())).chain([(path.into(), fs::read(path).ok())]).collect()
}

/// Neither the state directory nor the output may change.
#[track_caller]
fn assert_refused(rig: &Rig, parts: &[&str]) {
    drop(rig.output());
    let before = contents(rig.folder.path());
    start(rig).fails_with(parts);
    assert_eq!(contents(rig.folder.path()), before);
}

/// Runs the command where no file can grow past `blocks` of 512 bytes, and returns its error. The limit does not
/// reach the output if that `is_piped`.
fn fail_on_full_disk(rig: &Rig, blocks: u32, is_piped: bool) -> String {
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
    let mut process = Tethered::spawn("/bin/sh", Signal::Kill, |command| {
        command.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_rowtide")]).args(rig.arguments()).args(ONCE);
        let stdout = if is_piped { Stdio::piped() } else { rig.output().into() };
        command.env("TMPDIR", rig.folder.path()).stdout(stdout).stderr(Stdio::piped())
    })
    .unwrap();
    let (child, mut output) = (process.child(), rig.output());
    let copier = child.stdout.take().map(|mut pipe| thread::spawn(move || io::copy(&mut pipe, &mut output).unwrap()));
    eventually(|| require(child.try_wait().unwrap().is_some(), "it runs on"));
    copier.map(|copier| copier.join().unwrap());
    let log = io::read_to_string(child.stderr.take().unwrap()).unwrap();
    assert!(child.wait().unwrap().code() == Some(1) && !log.contains("panicked"), "{log}");
    let message = log.split_once("error: ").expect(&log).1;
    assert!(message.contains("File too large"), "{message}");
    message.to_owned()
}

#[test]
fn a_damaged_or_newer_folder_is_refused_and_left_as_it_is() {
    let (mut rig, folder) = copied();
    rig.source.run("DELETE FROM t WHERE id = 1");
    let (head, blob) = (folder.join("checkpoint.json"), a_blob(&folder));
    let [head_text, blob_text] = [&head, &blob].map(|path| fs::read_to_string(path).unwrap());
    let mut other_offset = head_text.clone().into_bytes();
    other_offset[head_text.find("\"offset\":").unwrap() + "\"offset\":1".len()] ^= 1;
    let in_utf16 = format!("\u{FEFF}{head_text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (path, bytes, part) in [
        (&head, other_offset, "checksum"),
        (&head, Vec::new(), "empty"),
        (&head, head_text[..head_text.len() - 1].into(), "damaged"),
        (&head, vec![0; head_text.len()], "damaged"),
        (&head, in_utf16, "not in UTF-8"),
        (&head, head_text.replace("\"format\":1", "\"format\":2").into(), "upgrade"),
        (&blob, blob_text.replace("\"v\"", "\"w\"").into(), "missing or changed"),
        (&blob, Vec::new(), "missing or changed"),
    ] {
        let good = fs::read(path).unwrap();
        fs::write(path, bytes).unwrap();
        assert_refused(&rig, &["checkpoint.json", part]);
        fs::write(path, good).unwrap();
    }
    fs::remove_dir_all(folder.join("blobs")).unwrap();
    assert_refused(&rig, &["missing or changed"]);
    fs::create_dir_all(&blob).unwrap();
    assert_refused(&rig, &["is not a file"]);
    fs::remove_dir(&blob).unwrap();
    File::create(&blob).unwrap().set_len((1 << 30) + 1).unwrap();
    start(&rig).fails_with(&["over the limit of 1024 MiB"]);

    fs::write(&blob, blob_text).unwrap();
    catch_up(&mut rig);
    assert_eq!(rig.consumer.ops, "rrd");
}

#[test]
fn another_program_s_files_are_refused_and_left_as_they_are() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    let (state, folder) = (rig.state_dir(), rig.state_dir().join("stdout"));
    for file in [&state, &folder, &folder.join("blobs")] {
        fs::write(file, "notes").unwrap();
        assert_refused(&rig, &[state.to_str().unwrap(), "Not a directory", "choose another folder"]);
        fs::remove_file(file).and_then(|()| fs::create_dir(file)).unwrap();
    }
    fs::write(folder.join("checkpoint.json"), r#"{"epoch": 3}"#).unwrap();
    assert_refused(&rig, &["checkpoint.json", "not a checkpoint of Rowtide"]);
}

#[test]
fn other_files_in_the_folder_stay_and_a_head_may_pass_through_an_editor() {
    let (mut rig, folder) = copied();
    let (head, old_blob) = (folder.join("checkpoint.json"), a_blob(&folder));
    fs::write(&head, format!("\u{FEFF}{}\r\n", fs::read_to_string(&head).unwrap())).unwrap();
    fs::create_dir(folder.join("blobs/album")).unwrap();
    let others = ["lock", "checkpoint.new", "blobs/photo.jpg", "blobs/album/photo.jpg"].map(|name| folder.join(name));
    others.iter().for_each(|path| fs::write(path, b"\xFFmine").unwrap());

    rig.source.run("ALTER TABLE t ADD KEY (v(9)); DELETE FROM t WHERE id = 1");
    catch_up(&mut rig);
    assert_eq!(rig.consumer.ops, "rrd");
    assert!(!old_blob.exists());
    others.iter().for_each(|path| assert_eq!(fs::read(path).unwrap(), b"\xFFmine"));
}

#[test]
fn deleting_the_head_copies_again_in_place_of_the_earlier_rows() {
    let (mut rig, folder) = copied();
    fs::write(a_blob(&folder), "damaged").unwrap();
    fs::remove_file(folder.join("checkpoint.json")).unwrap();
    rig.source.run("DELETE FROM t WHERE id = 1");
    catch_up(&mut rig);
    catch_up(&mut rig);
    assert_eq!(rig.consumer.ops, "rrtr");
}

#[test]
fn a_second_process_touches_neither_the_folder_nor_the_line_that_the_first_is_writing() {
    let (mut rig, folder) = copied();
    let lock = File::open(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    rig.output().write_all(b"{\"before\":nu").unwrap();
    rig.source.run("DELETE FROM t WHERE id = 1");
    assert_refused(&rig, &["another process is using"]);
    lock.unlock().unwrap();
    catch_up(&mut rig);
    assert_eq!(rig.consumer.ops, "rrd");
}

#[test]
fn a_process_stops_once_its_lock_file_is_gone() {
    let (mut rig, folder) = copied();
    let mut engine = Engine::start(&rig.arguments(), &["--sink", "stdout"], rig.output().into());
    engine.wait_for_log("following");
    fs::remove_file(folder.join("lock")).unwrap();
    rig.source.run("DELETE FROM t WHERE id = 1");
    engine.fails_with(&["its lock file was removed"]);
    rig.consumer.forgives_repeats = true;
    catch_up(&mut rig);
}

#[test]
fn a_full_disk_keeps_the_old_checkpoint_and_no_draft() {
    let (mut rig, folder) = copied();
    let labels: Vec<_> = (0..500).map(|number| format!("'label {number}'")).collect();
    rig.source.run(&format!("DELETE FROM t WHERE id = 1; CREATE TABLE wide (e ENUM({}))", labels.join(",")));
    rig.source.run("INSERT INTO wide VALUES (1)");
    let before = contents(rig.folder.path());
    assert!(fail_on_full_disk(&rig, 0, true).contains("free space"));
    assert_eq!(contents(rig.folder.path()), before);

    // There is room for a head, but not for the new table's blob.
    assert!(fail_on_full_disk(&rig, 8, true).contains(folder.to_str().unwrap()));
    assert!(contents(&folder).keys().all(|path| !path.ends_with("rowtide-draft")));
    rig.consumer.forgives_repeats = true;
    catch_up(&mut rig);
    assert!(rig.consumer.sources.iter().skip(2).all(|source| source["table"] != "t" || source["snapshot"] == "false"));
}

#[test]
fn a_transaction_that_cannot_spill_is_delivered_whole_later() {
    let (mut rig, _) = copied();
    rig.source.run(&format!("INSERT INTO t SELECT n, REPEAT('x', 60000) FROM {}", numbers(3, 102)));
    let files = |rig: &Rig| Vec::from_iter(contents(rig.folder.path()).into_keys());
    let (before, output) = (files(&rig), rig.output().metadata().unwrap().len());
    let message = fail_on_full_disk(&rig, 2048, true);
    assert!(message.starts_with(&format!("cannot use {}: ", rig.folder.path().display())), "{message}");
    assert_eq!((files(&rig), rig.output().metadata().unwrap().len()), (before, output));
    catch_up(&mut rig);
    assert_eq!(rig.consumer.ops, format!("rr{}", "c".repeat(100)));
}

#[test]
fn output_that_finds_no_room_ends_in_a_whole_line_and_comes_again() {
    let (mut rig, _) = copied();
    rig.source.run(&format!("INSERT INTO t SELECT n, SHA2(n, 256) FROM {}", numbers(3, 200)));
    #[cfg(target_os = "linux")]
    Engine::start(&rig.arguments(), &ONCE, File::options().write(true).open("/dev/full").unwrap().into())
        .fails_with(&["cannot write the output", "No space left"]);

    assert!(fail_on_full_disk(&rig, 40, false).contains("cannot write the output"));
    let output = fs::read_to_string(rig.folder.path().join("stdout")).unwrap();
    assert!(output.ends_with("}\n") && output.lines().count() > 2);
    rig.consumer.forgives_repeats = true;
    catch_up(&mut rig);
}
