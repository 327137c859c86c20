//! Statements as people and their tools write them.
//!
//! A script has one statement on each line. One after `+` is replayable, one after `!` is not, and any other only
//! prepares. Before that, `[8 maria]` limits a line to those of `5.7`, `8` (and later) and `maria`.

use rowtide_generator::Flavor;

use crate::oracle::Oracle;

fn play(script: &str) {
    let mut oracle = Oracle::new();
    let flavor = match oracle.flavor {
        Flavor::Mysql57 => "5.7",
        Flavor::Mysql => "8",
        Flavor::Mariadb => "maria",
    };
    for line in script.lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
        let (flavors, line) = line.strip_prefix('[').and_then(|line| line.split_once("] ")).unwrap_or((flavor, line));
        match line.split_once(' ') {
            _ if !flavors.contains(flavor) => {}
            Some((mark @ ("+" | "!"), sql)) => oracle.expect(sql, mark == "+"),
            _ => oracle.run(line),
        }
    }
    oracle.finish();
}

#[test]
fn tools() {
    play(include_str!("scripts/tools.txt"));
}

#[test]
fn columns() {
    play(include_str!("scripts/columns.txt"));
}

#[test]
fn indexes() {
    play(include_str!("scripts/indexes.txt"));
}

#[test]
fn tables() {
    play(include_str!("scripts/tables.txt"));
}
