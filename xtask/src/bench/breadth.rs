//! Workloads that are unlike the bulk one, each in one way.
//!
//! Every table has the row's number `n` and a counter `v`. Values are expressions of `n`.

use std::time::Duration;

use super::workload::{Job, Step, Workload};

const DATABASE: &str = "breadth";
const KEY: &str = "PRIMARY KEY (n)";
const PAD: (&str, &str) = ("pad VARCHAR(120)", "CONCAT('note ', SHA2(n, 256), ' ', n % 1000)");

pub fn all(scale: f64) -> Vec<Workload> {
    let size = |full: u64| ((full as f64 * scale) as u64).max(10);
    let plain = |name| churned(name, &format!("{}, {KEY}", PAD.0), PAD.1, size(400_000), 1000);
    let text = |name, charset: &str, piece: &str| {
        let values = format!("CONCAT(n, REPEAT(CONCAT({piece}, n % 997), 12))");
        churned(name, &format!("body TEXT CHARSET {charset}, {KEY}"), &values, size(200_000), 1000)
    };
    let keyed = |name, columns: &str, values: &str| {
        churned(name, &format!("{}, {columns}, KEY (n)", PAD.0), &format!("{}, {values}", PAD.1), size(300_000), 1000)
    };
    let megabyte = "REPEAT(CONCAT(LEFT(SHA2(n, 256), 9), ' '), 100000)";
    let nested =
        (0..45).fold("n".to_owned(), |inner, level| format!("JSON_OBJECT('k{level}', JSON_ARRAY({inner}, 'x'))"));
    let mut compressed = Workload { jobs: &[Job::Log], ..plain("compressed") };
    compressed.load.insert(0, Step::Sql("SET binlog_transaction_compression = ON".into()));
    let rewrite = format!(
        "SET @n = FLOOR(RAND() * {}); UPDATE {DATABASE}.t SET pad = SHA2(pad, 256) WHERE n BETWEEN @n AND @n + 99",
        size(400_000)
    );
    vec![
        wide(size(40_000)),
        churned("large-rows", &format!("body LONGTEXT, {KEY}"), megabyte, size(200), 2),
        churned("deep-json", &format!("body JSON, {KEY}"), &nested, size(60_000), 1000),
        text("latin1", "latin1", "' Grüße aus Zürich, à bientôt '"),
        text("gbk", "gbk", "'上海浦东新区的仓库已经发货，请注意查收'"),
        text("escapes", "utf8mb4", r#"' "C:\\\\new\\\\dir"\t<a href="x">\r\n', CHAR(1 USING utf8mb4)"#),
        keyed("uuid-key", "id CHAR(36) PRIMARY KEY", "BIN_TO_UUID(UNHEX(LEFT(SHA2(n, 256), 32)))"),
        keyed(
            "composite-key",
            "a INT, b DATE, c INT, PRIMARY KEY (a, b, c)",
            "n % 50, '2024-01-01' + INTERVAL n % 365 DAY, n",
        ),
        keyed(
            "text-key",
            "id VARCHAR(80) PRIMARY KEY",
            "CONCAT(ELT(1 + n % 3, 'Émile', 'zoë', 'ADA'), CRC32(n), '-', n)",
        ),
        keyed("sparse-key", "id BIGINT PRIMARY KEY", "IF(n % 10, n, n * 9999999967)"),
        Workload { is_by_key: false, ..keyed("no-key", "id INT", "n % 100") },
        hot_row(size(150_000)),
        many_tables(size(5000)),
        uncaptured(size(10_000)),
        compressed,
        cascades(size(30_000)),
        Workload { jobs: &[Job::Copy], meanwhile: Some(rewrite), ..plain("busy") },
        Workload { feeds_all_sinks: true, ..plain("three-sinks") },
        Workload { round_trip: Duration::from_millis(5), ..plain("distant") },
    ]
}

/// One table `t`, and nothing in it.
fn table(name: &'static str, columns: &str) -> Workload {
    let create = format!("CREATE DATABASE {DATABASE}; USE {DATABASE}; CREATE TABLE t (n BIGINT, v INT, {columns})");
    Workload {
        name,
        is_breadth: true,
        jobs: &[Job::Log, Job::Copy],
        database: DATABASE,
        tables: vec!["t".into()],
        summed: "v",
        setup: vec![Step::Sql(create)],
        load: vec![Step::Sql(format!("USE {DATABASE}"))],
        is_by_key: true,
        ..Workload::default()
    }
}

fn padded(name: &'static str) -> Workload {
    table(name, &format!("{}, {KEY}", PAD.0))
}

/// The numbers from 1 to `last` in ranges of `length`, each as its first and last.
fn ranges(last: u64, length: u64) -> impl Iterator<Item = (u64, u64)> + Clone {
    (1..=last).step_by(length as usize).map(move |first| (first, last.min(first + length - 1)))
}

fn insert(table: &str, values: &str, (first, last): (u64, u64)) -> Step {
    let numbers = format!("WITH RECURSIVE s(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM s WHERE n < {last})");
    Step::Sql(format!("INSERT INTO {table} {numbers} SELECT n, n % 7, {values} FROM s"))
}

/// As in bulk, the rows are inserted, four tenths are updated, and one tenth is deleted.
fn churned(name: &'static str, columns: &str, values: &str, rows: u64, in_transaction: u64) -> Workload {
    let (mut workload, ranges) = (Workload { changes: rows, ..table(name, columns) }, ranges(rows, in_transaction));
    workload.postgres_alone = Some(include_str!("../../sql/breadth-postgres.sql"));
    workload.load.extend(ranges.clone().map(|range| insert("t", values, range)));
    for (verb, tenths) in [("UPDATE t SET v = v + 1", 0..4), ("DELETE FROM t", 5..6)] {
        for (_, (first, last)) in ranges.clone().enumerate().filter(|(number, _)| tenths.contains(&(number % 10))) {
            workload.load.push(Step::Sql(format!("{verb} WHERE n BETWEEN {first} AND {last}")));
            workload.changes += last - first + 1;
        }
    }
    workload
}

fn wide(rows: u64) -> Workload {
    let pairs = || 1..100;
    let columns: String = pairs().map(|at| format!("i{at} INT, s{at} VARCHAR(12), ")).collect();
    let values: Vec<_> = pairs().map(|at| format!("n * {at} % 100003, CONCAT('w', (n + {at}) % 9973)")).collect();
    churned("wide", &(columns + KEY), &values.join(", "), rows, 1000)
}

fn hot_row(updates: u64) -> Workload {
    let mut workload = Workload { jobs: &[Job::Log], changes: updates, ..padded("hot-row") };
    let procedure = format!(
        "CREATE PROCEDURE heat() BEGIN DECLARE done INT DEFAULT 0;
         WHILE done < {updates} DO UPDATE t SET v = v + 1; SET done = done + 1; END WHILE; END"
    );
    workload.setup.extend([insert("t", PAD.1, (1, 1)), Step::Sql(procedure)]);
    workload.load.push(Step::Sql("CALL heat()".into()));
    workload
}

/// Each table gets a transaction of five rows in turn, four times over.
fn many_tables(count: u64) -> Workload {
    let mut workload = Workload { changes: 20 * count, ..padded("many-tables") };
    workload.tables.extend((1..count).map(|number| format!("t{number}")));
    workload.setup.extend(workload.tables[1..].iter().map(|name| Step::Sql(format!("CREATE TABLE {name} LIKE t"))));
    for range in ranges(20, 5) {
        workload.load.extend(workload.tables.iter().map(|name| insert(name, PAD.1, range)));
    }
    workload
}

fn uncaptured(rows: u64) -> Workload {
    let mut workload = Workload { jobs: &[Job::Log], changes: rows, ..padded("uncaptured") };
    workload.setup.push(Step::Sql("CREATE DATABASE other; CREATE TABLE other.t LIKE t".into()));
    for (captured, others) in ranges(rows, 10).zip(ranges(99 * rows, 990)) {
        workload.load.extend([insert("other.t", PAD.1, others), insert("t", PAD.1, captured)]);
    }
    workload
}

/// Each row of `t` has ten children. Half of `t` is deleted, in transactions of 50 rows.
fn cascades(parents: u64) -> Workload {
    let mut workload = Workload { jobs: &[Job::Log], changes: 11 * parents, is_by_key: false, ..padded("cascades") };
    workload.tables.push("child".into());
    let refers = "FOREIGN KEY (parent) REFERENCES t (n) ON DELETE CASCADE";
    workload.setup.push(Step::Sql(format!("CREATE TABLE child (n BIGINT, v INT, parent BIGINT, {KEY}, {refers})")));
    workload.load.extend(ranges(parents, 1000).map(|range| insert("t", PAD.1, range)));
    workload.load.extend(ranges(10 * parents, 1000).map(|range| insert("child", &format!("1 + n % {parents}"), range)));
    for (first, last) in ranges(parents, 50).step_by(2) {
        workload.load.push(Step::Sql(format!("DELETE FROM t WHERE n BETWEEN {first} AND {last}")));
        workload.changes += last - first + 1;
    }
    workload
}
