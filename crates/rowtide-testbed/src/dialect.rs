//! SQL and options that tests need, in the words of the server under test.

use crate::Release;

/// Options that turn GTIDs on. MariaDB always has them.
pub const GTIDS_ON: &[&str] = &["--loose-gtid-mode=ON", "--loose-enforce-gtid-consistency=ON"];

/// A derived table `s` whose column `n` has the numbers from `first` to `last`. MySQL 5.7 has no WITH RECURSIVE.
pub fn numbers(first: usize, last: usize) -> String {
    let digit = (1..10).fold("SELECT 0 d".to_owned(), |union, digit| format!("{union} UNION ALL SELECT {digit}"));
    let places = 0..=last.max(1).ilog10();
    let sum: Vec<_> = places.clone().map(|place| format!("{} * p{place}.d", 10_usize.pow(place))).collect();
    let digits: Vec<_> = places.map(|place| format!("({digit}) p{place}")).collect();
    format!("(SELECT {} n FROM {} HAVING n BETWEEN {first} AND {last}) s", sum.join(" + "), digits.join(", "))
}

/// The statement that shows the end of the log.
pub fn show_log_status() -> &'static str {
    if has_new_words() { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" }
}

/// The statement that deletes the log.
pub fn reset_log() -> &'static str {
    if has_new_words() { "RESET BINARY LOGS AND GTIDS" } else { "RESET MASTER" }
}

/// A statement or option about replication that is written with "source" and "replica", in the server's words.
pub fn replication(text: &str) -> String {
    const OLD_WORDS: [(&str, &str); 5] = [
        ("REPLICATION SOURCE", "MASTER"),
        ("SOURCE", "MASTER"),
        ("REPLICA", "SLAVE"),
        ("source", "master"),
        ("replica", "slave"),
    ];
    match Release::under_test() {
        Release::Mysql57 | Release::MariaDb => {
            OLD_WORDS.iter().fold(text.into(), |text, (new, old)| text.replace(new, old))
        }
        _ => text.into(),
    }
}

fn has_new_words() -> bool {
    matches!(Release::under_test(), Release::Mysql84 | Release::Mysql96)
}
