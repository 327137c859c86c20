//! Writes each target's seeds into `fuzz/corpus`. The arguments are files of a server's log, for more seeds.

use std::path::Path;
use std::{env, fs, io};

use rowtide_fuzz::{TARGETS, binlog};

fn main() -> io::Result<()> {
    let more: Vec<_> = env::args_os().skip(1).map(fs::read).collect::<Result<_, _>>()?;
    let logs: Vec<_> = binlog::SAMPLES.into_iter().chain(more.iter().map(Vec::as_slice)).collect();
    for target in TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/corpus").join(target.name);
        fs::create_dir_all(&folder)?;
        for seed in (target.seeds)(&logs) {
            fs::write(folder.join(format!("seed-{:08x}", crc32fast::hash(&seed))), seed)?;
        }
    }
    Ok(())
}
