//! A sink in another process, which is killed or runs out of room.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use rowtide_core::ColumnSource::Kept;
use rowtide_core::{Checkpoint, Event, Op, SinkError, Table};

use crate::harness::{INT, Rig, TEXT, pair, table};

const FOLDER: &str = "ROWTIDE_TEST_INDEX";
const ROWS: i64 = 200;
/// The first half of a re-copy, its second half, an update of every row, and a rewrite.
const STEPS_A_ROUND: u64 = 4;

fn tables(round: u64) -> [Arc<Table>; 2] {
    [("keyed", &[0][..]), ("keyless", &[])]
        .map(|(name, key)| table(name, &[("id", INT), (&format!("v{round}"), TEXT)], key))
}

fn take_step(rig: &mut Rig, step: u64) -> Result<(), SinkError> {
    let round = step / STEPS_A_ROUND;
    let [copied, updated] = ["copied", "updated"].map(|word| format!("{word}{round}"));
    for (table, next) in tables(round).iter().zip(&tables(round + 1)) {
        match step % STEPS_A_ROUND {
            0 => {
                rig.start_copy(table);
                (0..ROWS / 2).for_each(|id| rig.change(table, Op::Read, &pair(id, &copied)));
            }
            1 => {
                (ROWS / 2..ROWS).for_each(|id| rig.change(table, Op::Read, &pair(id, &copied)));
                rig.event(Event::CopyEnd(table));
            }
            2 => (0..ROWS)
                .for_each(|id| rig.change(table, Op::Update, &[pair(id, &copied), pair(id, &updated)].concat())),
            _ => rig.alter(table, next, &[Kept(0), Kept(1)]),
        }
    }
    // Segments of another table, which stay and are merged.
    rig.change(&table("steps", &[("id", INT), ("v", TEXT)], &[]), Op::Create, &pair(step as i64, "step"));
    rig.try_flush_at(&Checkpoint::for_test(step, &[&format!("blob {step}")]))
}

/// Opens the index, and gives its last step.
fn resume(folder: &Path) -> (Rig, u64) {
    let (rig, checkpoint) = Rig::resume(folder);
    let is_stored = |&step: &u64| checkpoint == Some(Checkpoint::for_test(step, &[&format!("blob {step}")]));
    (rig, (0..100_000).find(is_stored).unwrap())
}

/// The index is exactly that of its checkpoint, and has no other files. Gives the last step.
fn check(folder: &Path) -> u64 {
    let (mut rig, step) = resume(folder);
    let round = step / STEPS_A_ROUND;
    let query = match step % STEPS_A_ROUND {
        0 => format!("v{round}:updated{}", round - 1),
        1 => format!("v{round}:copied{round}"),
        2 => format!("v{round}:updated{round}"),
        _ => format!("v{}:updated{round}", round + 1),
    };
    assert_eq!(rig.ids(&query), Vec::from_iter((0..ROWS).flat_map(|id| [id, id])), "{query}");
    assert_eq!(rig.ids("v:step"), Vec::from_iter(0..=step as i64));
    assert_eq!(rig.reader.searcher().unwrap().num_docs(), 2 * ROWS as u64 + step + 1);

    rig.close();
    let meta = rig.reader.searcher().unwrap().index().load_metas().unwrap();
    let (of_segments, payload) = (meta.list_segment_files(), meta.payload.unwrap());
    let others = ["meta.json", "rowtide", "rowtide.lock", ".tantivy-meta.lock", ".tantivy-writer.lock"];
    let names =
        |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in names(folder) {
        assert!(others.contains(&&*name) || of_segments.contains(Path::new(&name)), "{name} was left behind");
    }
    names(&folder.join("rowtide")).for_each(|name| assert!(payload.contains(&name), "{name} was left behind"));
    step
}

fn after_first_round() -> Rig {
    let mut rig = Rig::new();
    (0..STEPS_A_ROUND).for_each(|step| take_step(&mut rig, step).unwrap());
    rig.close();
    rig
}

/// Runs `other_process` after a shell's `commands`.
fn command(folder: &Path, commands: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"{commands} exec "$0" --exact crashes::other_process --ignored --nocapture"#)]);
    command.arg(std::env::current_exe().unwrap()).env(FOLDER, folder);
    command
}

#[test]
#[ignore = "the other tests here run it"]
fn other_process() {
    let Some(folder) = std::env::var_os(FOLDER) else { return };
    let (mut rig, last) = resume(folder.as_ref());
    // A kill would leave the rig's own folder behind.
    std::fs::remove_dir(rig.folder.path()).unwrap();
    for step in last + 1..last + 100 {
        take_step(&mut rig, step).unwrap_or_else(|error| panic!("{error}"));
        println!("flushed");
    }
}

#[test]
fn a_kill_at_any_moment_leaves_the_last_commit_and_no_spare_file() {
    let (rig, mut random) = (after_first_round(), fastrand::Rng::with_seed(1));
    let (folder, mut last) = (rig.folder.path(), STEPS_A_ROUND - 1);
    for _ in 0..20 {
        let mut child = command(folder, "").stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut flushes = lines.filter(|line| line.as_ref().unwrap().ends_with("flushed")).map(|_| Instant::now());
        let (first, second) = (flushes.next().unwrap(), flushes.nth(random.usize(..2)).unwrap());
        std::thread::sleep((second - first).mul_f64(random.f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        // As from a kill between the writing of `meta.json` and its rename.
        std::fs::write(folder.join(".tmpAb12Cd"), "{").unwrap();
        let step = check(folder);
        assert!(step >= last + 2);
        last = step;
    }
}

#[test]
fn without_room_the_last_commit_stays_and_with_room_it_goes_on() {
    let rig = after_first_round();
    let folder = rig.folder.path();
    // In turn no file has room, then no segment or spool, and then only the small ones.
    for blocks in [0, 1, 6] {
        for _ in 0..STEPS_A_ROUND {
            let output = command(folder, &format!("trap '' XFSZ; ulimit -f {blocks};")).output().unwrap();
            let error = String::from_utf8_lossy(&output.stderr);
            assert!(error.contains("no room to grow") && error.contains("free some space"), "{error}");
            let step = check(folder) + 1;
            let (mut rig, _) = resume(folder);
            take_step(&mut rig, step).unwrap();
            rig.close();
            assert_eq!(check(folder), step);
        }
    }
}
