//! Unpacks the system's MariaDB package, and makes a data folder for it.
//!
//! Installing the package would need root, and would put MariaDB in the place of `mysqld`.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::launch::Launcher;
use crate::mysqld::Mysqld;
use crate::{Signal, Tethered, cache};

const PACKAGE: &str = "mariadb-server-core";

/// Unpacks `$0` and the libraries that the system lacks into the current folder, with package lists of its own.
const UNPACK: &str = r#"
set -e
mkdir -p apt/lists/partial apt/archives/partial
apt() { apt-get -qq -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt" -o Debug::NoLocking=1 "$@"; }
apt update
apt install --download-only --reinstall --no-install-recommends --yes "$0"
for package in apt/archives/*.deb; do dpkg-deb --extract "$package" .; done
rm -r apt
mv usr/sbin/mariadbd usr/sbin/mariadbd.bin
cat >usr/sbin/mariadbd <<'END'
#!/bin/sh
for folder in "${0%/*}"/../lib/*-linux-*; do export LD_LIBRARY_PATH="$folder"; done
exec "$0.bin" "$@"
END
chmod +x usr/sbin/mariadbd
"#;

/// The path of an unpacked `mariadbd`.
pub(crate) fn unpack() -> Result<PathBuf> {
    let home = cache::install_once(PACKAGE, |home| {
        eprintln!("Unpacking the system's package {PACKAGE} into {}", home.display());
        fs::create_dir_all(home)?;
        let mut process = Tethered::spawn("/bin/sh", Signal::Kill, |command| {
            command.args(["-c", UNPACK, PACKAGE]).current_dir(home).stdout(io::stderr())
        })?;
        let status = process.child().wait()?;
        ensure!(status.success(), "apt-get and dpkg-deb could not unpack {PACKAGE} ({status}); their output is above");
        Ok(())
    })?;
    Ok(home.join("usr/sbin/mariadbd"))
}

/// Makes the system tables, with a root that needs no password. `mariadb-install-db` needs the client's package.
pub(crate) fn initialize(launcher: &Launcher, mariadbd: &Mysqld, arguments: &[String]) -> Result<()> {
    let share = mariadbd.base_folder().join("share");
    let mut script = String::from("CREATE DATABASE mysql;\nUSE mysql;\n");
    for part in ["system_tables", "performance_tables", "system_tables_data"] {
        let paths = ["mysql/mysql", "mariadb/mariadb", "mariadb/mysql"].map(|name| format!("{name}_{part}.sql"));
        let text = paths.iter().find_map(|path| fs::read_to_string(share.join(path)).ok());
        script += &text.with_context(|| format!("{} has none of {paths:?}", share.display()))?;
    }
    fs::create_dir(launcher.folder().join("data"))?;
    fs::write(launcher.folder().join("bootstrap.sql"), script)?;
    let program = mariadbd.path.display().to_string();
    let shell = ["-c".into(), r#"exec "$0" "$@" --bootstrap <bootstrap.sql"#.into(), program];
    launcher.run("/bin/sh".as_ref(), &[&shell, arguments].concat())
}
