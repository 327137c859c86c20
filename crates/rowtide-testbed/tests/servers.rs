//! The servers start as promised, and leave nothing behind.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, thread};

use mysql::prelude::{FromRow, Queryable};
use rowtide_testbed::{MysqlServer, PostgresServer, Release, Signal, Tethered};

fn ask_mysql<T: FromRow>(server: &MysqlServer, query: &str) -> T {
    mysql::Conn::new(server.url().as_str()).unwrap().query_first(query).unwrap().unwrap()
}

fn ask_postgres(server: &PostgresServer, query: &str) -> String {
    postgres::Client::connect(&server.url(), postgres::NoTls).unwrap().query_one(query, &[]).unwrap().get(0)
}

fn parent(data_folder: String) -> PathBuf {
    Path::new(&data_folder).parent().unwrap().to_owned()
}

fn listens(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

#[test]
fn mysql_takes_options_and_keeps_its_data_over_a_restart() {
    // Started by a thread that ends, which must not take the server along.
    let start = || MysqlServer::start(&["--server-id=7", "--lower_case_table_names=1"]).unwrap();
    let mut server = thread::spawn(start).join().unwrap();
    let settings = ask_mysql(&server, "SELECT @@server_id, @@log_bin, @@binlog_format, @@character_set_server");
    assert_eq!((7, 1, "ROW".to_owned(), "utf8mb4".to_owned()), settings);
    let version: String = ask_mysql(&server, "SELECT VERSION()");
    assert_eq!(version.contains("MariaDB"), Release::under_test() == Release::MariaDb, "{version}");

    let mut connection = mysql::Conn::new(server.url().as_str()).unwrap();
    connection.query_drop("CREATE DATABASE kept").unwrap();
    let port = server.port();
    server.restart().unwrap();
    assert!(connection.ping().is_err());
    assert_eq!(server.port(), port);
    assert_eq!(ask_mysql::<String>(&server, "SHOW DATABASES LIKE 'kept'"), "kept");

    let folder = parent(ask_mysql(&server, "SELECT @@datadir"));
    drop(server);
    assert!(!folder.exists() && !listens(port));
}

#[test]
fn postgres_takes_options_and_is_gone_after_a_drop() {
    let server = PostgresServer::start_with(&["--max_connections=17"]).unwrap();
    assert_eq!(ask_postgres(&server, "SHOW server_encoding"), "UTF8");
    assert_eq!(ask_postgres(&server, "SHOW max_connections"), "17");

    let (port, folder) = (server.port(), parent(ask_postgres(&server, "SHOW data_directory")));
    drop(server);
    assert!(!folder.exists() && !listens(port));
}

#[test]
fn a_failed_start_shows_the_servers_log() {
    let error = PostgresServer::start_with(&["--no_such_setting=1"]).unwrap_err();
    assert!(error.to_string().contains("no_such_setting"), "{error}");
}

#[test]
fn a_port_that_is_taken_is_not_a_started_server() {
    let rival = TcpListener::bind("127.0.0.1:0").unwrap();
    // The last `--port` wins, so every attempt loses its port.
    let error = PostgresServer::start_with(&[&format!("--port={}", rival.local_addr().unwrap().port())]).unwrap_err();
    assert!(error.to_string().contains("were all taken"), "{error}");
}

/// Runs itself again as the owner of two servers, and kills that process.
#[test]
fn servers_end_with_a_killed_owner() {
    const OWNER: &str = "ROWTIDE_TESTBED_OWNER";
    if env::var_os(OWNER).is_some() {
        let (mysql, postgres) = (MysqlServer::start(&[]).unwrap(), PostgresServer::start().unwrap());
        println!("\nserver {} {}", mysql.port(), parent(ask_mysql(&mysql, "SELECT @@datadir")).display());
        println!("server {} {}", postgres.port(), parent(ask_postgres(&postgres, "SHOW data_directory")).display());
        loop {
            thread::park();
        }
    }

    let mut owner = Tethered::spawn(env::current_exe().unwrap(), Signal::Kill, |command| {
        command.args(["--exact", "servers_end_with_a_killed_owner", "--nocapture"]);
        command.env(OWNER, "1").stdout(Stdio::piped())
    })
    .unwrap();
    let servers: Vec<(u16, PathBuf)> = BufReader::new(owner.child().stdout.take().unwrap())
        .lines()
        .filter_map(|line| {
            let line = line.unwrap();
            let (port, folder) = line.strip_prefix("server ")?.split_once(' ')?;
            Some((port.parse().unwrap(), folder.into()))
        })
        .take(2)
        .collect();
    assert_eq!(servers.len(), 2);
    assert!(servers.iter().all(|(port, folder)| listens(*port) && folder.exists()));

    owner.child().kill().unwrap();
    let killed = Instant::now();
    while servers.iter().any(|(port, folder)| listens(*port) || folder.exists()) {
        assert!(killed.elapsed() < Duration::from_secs(60), "left behind: {servers:?}");
        thread::sleep(Duration::from_millis(10));
    }
}
