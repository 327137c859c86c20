//! A connection that is lost is given up and its thread ended, and a statement that is only slow never is.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use rowtide_mysql::{Address, Connection, Error};
use rowtide_testbed::dialect::numbers;
use rowtide_testbed::{Fate, Proxy, shared_mysql_url};
use tokio::time::sleep;

const PATIENCE: Duration = Duration::from_millis(500);
const SEVERAL_CHECKS: Duration = Duration::from_secs(2);
const ROWS: usize = 999;

/// A table, and an account with no global privilege that reaches it through a proxy.
struct Stage {
    root: Connection,
    proxy: Proxy,
    address: Address,
    name: String,
}

impl Stage {
    async fn new(limits: &str) -> Self {
        let (url, name) = (shared_mysql_url(), format!("s{:x}", fastrand::u64(..)));
        let mut root = Connection::open(&Address::parse(&url).unwrap()).await.unwrap();
        for sql in [
            format!("CREATE DATABASE {name}"),
            format!("CREATE TABLE {name}.t (n INT PRIMARY KEY) SELECT n FROM {}", numbers(1, ROWS)),
            format!("CREATE USER {name} {limits}"),
            format!("GRANT SELECT, LOCK TABLES ON {name}.* TO {name}"),
        ] {
            root.query(&sql).await.unwrap();
        }
        let (proxy, url) = Proxy::in_front_of(&url.replace("root@", &format!("{name}@"))).unwrap();
        Self { root, proxy, address: Address::parse(&url).unwrap().with_patience(PATIENCE), name }
    }

    async fn connect(&self) -> Connection {
        Connection::open(&self.address).await.unwrap()
    }

    async fn connect_and_lock(&self) -> Connection {
        let mut connection = self.connect().await;
        connection.query(&format!("LOCK TABLES {}.t READ", self.name)).await.unwrap();
        connection
    }

    /// Reads 50 MB, which is more than the sockets hold, with a `pause` after the first rows.
    async fn count_rows(&self, connection: &mut Connection, mut pause: Duration) -> Result<usize, Error> {
        let mut rows = connection.select(&format!("SELECT REPEAT('x', 50000) FROM {}.t", self.name)).await?;
        let mut count = 0;
        while let Some(packets) = rows.next().await? {
            count += packets.iter().count();
            if !pause.is_zero() {
                sleep(std::mem::take(&mut pause)).await;
            }
        }
        Ok(count)
    }

    async fn assert_unlocked(&mut self) {
        self.root.query("SET lock_wait_timeout = 60").await.unwrap();
        self.root.query(&format!("DROP TABLE {}.t", self.name)).await.unwrap();
    }
}

#[track_caller]
fn assert_lost<T: std::fmt::Debug>(outcome: Result<T, Error>, why: &str) {
    let Err(Error::Io(error)) = outcome else { panic!("{outcome:?}") };
    assert!(error.kind() == ErrorKind::TimedOut && error.to_string().contains(why), "{error}");
}

#[tokio::test]
async fn a_lost_statement_fails_and_its_lock_is_freed() {
    let mut stage = Stage::new("").await;
    // The second is too long to be written without the server reading it.
    for sql in ["SELECT 1".into(), format!("SELECT '{}'", "x".repeat(30 << 20))] {
        let mut connection = stage.connect_and_lock().await;
        stage.proxy.silence();
        assert_lost(connection.query(&sql).await, "not working on it");
    }
    stage.assert_unlocked().await;
}

#[tokio::test]
async fn a_thread_that_is_blocked_sending_to_us_is_not_working() {
    let mut stage = Stage::new("").await;
    let mut connection = stage.connect_and_lock().await;
    connection.query("SET net_write_timeout = 9999").await.unwrap();
    let mut passed = 0;
    stage.proxy.filter(move |traffic| {
        passed += traffic.bytes.len();
        if traffic.connection == 0 && passed > 1 << 20 { Fate::Silence } else { Fate::Pass }
    });
    assert_lost(stage.count_rows(&mut connection, Duration::ZERO).await, "not working on it");
    stage.assert_unlocked().await;
}

#[tokio::test]
async fn with_the_server_out_of_reach_the_next_connection_frees_the_lock() {
    let mut stage = Stage::new("").await;
    let mut connection = stage.connect_and_lock().await;
    stage.proxy.silence();
    stage.proxy.filter(|traffic| {
        traffic.bytes.clear();
        Fate::Cut
    });
    assert_lost(connection.query("SELECT 1").await, "a new connection failed");
    drop(connection);
    stage.proxy.filter(|_| Fate::Pass);
    let mut bystander = stage.connect().await;
    stage.assert_unlocked().await;
    stage.connect().await.close().await;
    bystander.query("SELECT 1").await.unwrap();
}

#[tokio::test]
async fn a_slow_statement_a_wait_for_a_lock_and_a_stalled_reader_go_on() {
    let mut stage = Stage::new("").await;
    let mut connection = stage.connect().await;
    let slept = connection.query(&format!("SELECT SLEEP({})", SEVERAL_CHECKS.as_secs())).await.unwrap();
    assert_eq!(slept[0].text(0), "0");
    assert_eq!(stage.count_rows(&mut connection, SEVERAL_CHECKS).await.unwrap(), ROWS);

    stage.root.query(&format!("LOCK TABLES {}.t WRITE", stage.name)).await.unwrap();
    let count = format!("SELECT COUNT(*) FROM {}.t", stage.name);
    let unlock = async {
        sleep(SEVERAL_CHECKS).await;
        stage.root.query("UNLOCK TABLES").await.unwrap();
    };
    assert_eq!(tokio::join!(connection.query(&count), unlock).0.unwrap()[0].text(0), ROWS.to_string());
}

#[tokio::test]
async fn without_a_spare_connection_it_waits_twenty_times_as_long() {
    let stage = Stage::new("WITH MAX_USER_CONNECTIONS 1").await;
    let patience = PATIENCE / 5;
    let mut connection = Connection::open(&stage.address.clone().with_patience(patience)).await.unwrap();
    stage.proxy.silence();
    let start = Instant::now();
    assert_lost(connection.query("SELECT 1").await, "spare connection");
    assert!(start.elapsed() >= patience * 20);
}
