//! The deepest and widest that a server allows, by the copy and by the log.

use rowtide_testbed::left_out_without;

use crate::harness::{Way, run_script};

#[test]
fn json_of_a_hundred_levels() {
    if left_out_without("binary-json") {
        return;
    }
    let document = format!("{}1{}", "[".repeat(99), "]".repeat(99));
    run_script(
        &format!(
            "CREATE TABLE t (id INT PRIMARY KEY, j JSON); INSERT INTO t VALUES (1, '{document}');\n\
             -- @sync\n\
             -- @no-recopy\n\
             INSERT INTO t SELECT 2, j FROM t"
        ),
        Way::StoppedBetween,
    );
}

#[test]
fn a_table_of_as_many_columns_as_innodb_allows() {
    let columns: Vec<_> = (2..1017).map(|number| format!("c{number} TINYINT DEFAULT {}", number % 100)).collect();
    run_script(
        &format!(
            "CREATE TABLE t (id INT PRIMARY KEY, {}); INSERT INTO t (id) VALUES (1);\n\
             -- @sync\n\
             -- @no-recopy\n\
             ALTER TABLE t ADD c1017 TINYINT; INSERT INTO t (id) VALUES (2); UPDATE t SET c1017 = id",
            columns.join(", ")
        ),
        Way::StoppedBetween,
    );
}
