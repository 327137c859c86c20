//! Statements that no server would have run: `alter` refuses them, quickly and without a panic.

use std::sync::Arc;

use rowtide_ddl::{Server, Session, Statement, alter};
use rowtide_generator::{Flavor, RandomTable};
use rowtide_model::{Charset, Column, ColumnType, Table, TableName};

const SESSION: Session<'_> = Session {
    database: "d",
    charset: Charset::UTF8MB4,
    sql_mode: 1 << 21,
    server: Server { is_mariadb: true, version: (10, 11, 0), folds_names: false },
    explicit_defaults_for_timestamp: None,
};

fn table() -> Arc<Table> {
    let id = Column::new("id", ColumnType::Integer { bytes: 4, unsigned: false });
    Arc::new(Table::new(TableName::new("d", "t"), vec![id], Vec::new()))
}

#[test]
fn refuses_what_it_does_not_know() {
    for clause in
        ["ADD a INT SPARKLY", "ADD a UUID", "SPARKLE=1", "ADD KEY (id) CLUSTERING=1", "ADD SYSTEM VERSIONING", "DROP a"]
    {
        assert!(alter(format!("ALTER TABLE t {clause}").as_bytes(), &SESSION, &table()).is_err(), "{clause}");
    }
}

#[test]
fn refuses_endless_statements() {
    for (start, piece) in [
        ("ALTER TABLE t ADD a INT DEFAULT ", "("),
        ("ALTER TABLE t ADD ", "("),
        ("ALTER TABLE t ", "ADD a INT, "),
        ("ALTER TABLE t ", "ADD KEY (id), "),
        ("ALTER TABLE t ADD a ENUM(", "'a',"),
        ("ALTER TABLE t ADD a ", "/*!"),
        ("", "SET STATEMENT a=1 FOR "),
    ] {
        let sql = format!("{start}{}", piece.repeat(100_000));
        assert_ne!(Statement::parse(sql.as_bytes(), &SESSION), Statement::Harmless, "{piece}");
        assert!(alter(sql.as_bytes(), &SESSION, &table()).is_err(), "{piece}");
    }
}

#[test]
fn gives_a_whole_table_or_none_for_damaged_statements() {
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for seed in 0..20_000 {
        let mut random = RandomTable::new("t", seed, Flavor::Mariadb);
        random.create();
        let mut sql = random.alter().sql.into_bytes();
        let position = rng.usize(..sql.len());
        match rng.u8(..3) {
            0 => sql.truncate(position),
            1 => sql[position] = rng.u8(..),
            _ => sql.insert(position, rng.choice(*b"09.-e'`\\(),").unwrap()),
        }
        Statement::parse(&sql, &SESSION);
        if let Ok(change) = alter(&sql, &SESSION, &table()) {
            assert_eq!(change.sources().len(), change.after.columns.len());
            accepted += 1;
        }
    }
    assert!(accepted > 0);
}
