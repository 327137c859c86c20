//! The largest and deepest statements, and those past the limits.

use std::sync::Arc;

use rowtide_model::Table;

/// The table `t (id)` after these clauses, on MySQL in strict mode.
fn altered(statements: &[&str]) -> Option<Arc<Table>> {
    let lines: Vec<_> = statements.iter().map(|clauses| format!("ALTER TABLE t {clauses}")).collect();
    rowtide_fuzz::ddl::last_table(format!("\x40\0\x01{}", lines.join("\n")).as_bytes())
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

#[test]
fn follows_the_most_columns_indexes_and_labels() {
    let columns = list(1016, |number| format!("ADD {number:c>64} INT"));
    let indexes = list(64, |number| format!("ADD KEY ({})", list(16, |part| format!("{:c>64}", number + part))));
    let table = altered(&[&columns, &indexes]).unwrap();
    assert_eq!((table.columns.len(), table.indexes.len()), (1017, 64));
    assert!(altered(&[&format!("ADD e ENUM({})", list(65_535, |number| format!("'{number}'")))]).is_some());
}

#[test]
fn has_no_limit_of_nesting() {
    assert!(altered(&[&format!("ADD CHECK {}1{}", "(".repeat(100_000), ")".repeat(100_000))]).is_some());
}

#[test]
fn refuses_a_table_of_no_columns_or_too_many() {
    assert!(altered(&["DROP id"]).is_none());
    let columns = list(2047, |number| format!("ADD c{number} INT"));
    assert_eq!(altered(&[&columns]).unwrap().columns.len(), 2048);
    assert!(altered(&[&columns, "ADD one_more INT"]).is_none());
}

#[test]
fn names_match_in_any_case_after_a_shared_start() {
    assert_eq!(altered(&["ADD `aéÉz` INT", "DROP `AéÉZ`"]).unwrap().columns.len(), 1);
    assert_eq!(altered(&["ADD `aéÉz` INT", "DROP `AééZ`"]).unwrap().columns.len(), 1);
    assert!(altered(&["ADD `aéÉz` INT", "DROP `aéÈz`"]).is_none());
}
