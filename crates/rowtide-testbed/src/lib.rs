//! Throwaway MySQL and Postgres servers for tests, the demo and the benchmark.
//!
//! Most tests use the two servers that `cargo xtask test` starts, through [`shared_mysql_url`] and
//! [`shared_postgres_url`], and make a database of their own there. A test that restarts a server or changes its
//! global settings starts its own [`MysqlServer`] or [`PostgresServer`].
//!
//! `ROWTIDE_TEST_SERVER` chooses the source's [`Release`]. Without it, that is the one that `ROWTIDE_MYSQLD` names,
//! or else MySQL 8.4; where that cannot be had, any server that the system has, or else MariaDB.
//!
//! The server programs are the first of:
//!
//! 1. the ones that `ROWTIDE_MYSQLD` and `ROWTIDE_POSTGRES` name;
//! 2. `mysqld`, `mariadbd` and `postgres` on `PATH`;
//! 3. conda-forge's, installed once through micromamba, mamba, conda or pixi into `ROWTIDE_TESTBED_CACHE`, which
//!    defaults to `rowtide-testbed` in the user's cache folder, or in `/var/cache` for root;
//! 4. the system's, through `apt-get`: Postgres is installed, and MariaDB is only unpacked into that folder.

mod cache;
mod certificates;
mod chameleon;
mod conda;
pub mod dialect;
mod launch;
mod mariadb;
mod mysql_server;
mod mysqld;
mod postgres_server;
mod program;
mod proxy;
mod release;
mod scratch_dir;
mod shared;
mod tethered;

pub use certificates::{Authority, Identity};
pub use chameleon::Chameleon;
pub use mysql_server::MysqlServer;
pub use postgres_server::PostgresServer;
pub use proxy::{Fate, Proxy, Traffic};
pub use release::{RELEASE_VARIABLE, Release, left_out_without};
pub use scratch_dir::ScratchDir;
pub use shared::{SHARED_MYSQL_VARIABLE, SHARED_POSTGRES_VARIABLE, shared_mysql_url, shared_postgres_url};
pub use tethered::{Signal, Tethered};
