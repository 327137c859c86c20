//! Changes of type and defaults that nobody has sorted beforehand, outside strict mode, where the server changes
//! values without failing. Whatever is accepted must be right.

use rowtide_generator::{seed, statement_count};

use crate::oracle::Oracle;

/// Types that may turn into each other, and values at their limits.
const FAMILIES: &[(&str, &str)] = &[
    (
        "TINYINT; BOOL; TINYINT(1) UNSIGNED; SMALLINT(3) ZEROFILL; INT; INT UNSIGNED; BIGINT; BIGINT UNSIGNED; YEAR; BIT; \
         BIT(9); BIT(64); DECIMAL; DECIMAL(5,2); DECIMAL(9,2) UNSIGNED; DECIMAL(30,2); DEC(4,4); FLOAT; FLOAT(7,2); \
         DOUBLE; DOUBLE(8,2); DOUBLE UNSIGNED",
        "0; -0.0; 1; TRUE; -1; '7'; ' 7'; 007; 1.5; .25; 0.1; '1.10'; 1.005; 1e2; 69; 2024; 0x41; b'101'; ''; NULL; \
         16777217; 99999999999999999999; -99999999999999999999",
    ),
    (
        "CHAR(4); CHAR(9) CHARSET latin1; NCHAR(9); VARCHAR(4); NVARCHAR(9); VARCHAR(9) ASCII; VARCHAR(300) BINARY; \
         VARCHAR(255) CHARSET latin1; VARCHAR(20000); TINYTEXT; TINYTEXT CHARSET latin1; TINYTEXT CHARSET utf8; TEXT(70); \
         TEXT CHARSET sjis; LONG; VARCHAR(9) CHARSET utf16; CHAR(9) CHARSET swe7; VARCHAR(9) CHARSET binary; BINARY(4); \
         BINARY(9); VARBINARY(4); VARBINARY(300); TINYBLOB; BLOB(300); JSON",
        "''; 'a  '; 'abcd     '; 'é€'; '🌊'; N'é'; _latin1'é'; 'a\\0\\%\\\\'; '{~@}'; 007; -0; 1.50; x'6100'; 0xF; \
         'a' 'b'; ('x'); ('é'); ('it''s'); ('{}'); (1); NULL; REPEAT('€', 400)",
    ),
    (
        "ENUM('a','b'); ENUM('a ','b','c'); ENUM('b','a'); ENUM('a','b','A'); ENUM('a','b','') CHARSET latin1; \
         ENUM('a','b','é') CHARSET ascii; ENUM('a','b','c') CHARSET utf16; ENUM('2','1'); ENUM('2','1','0'); \
         ENUM('a','b','c\\\\''\"'); SET('a','b'); SET('a','b','c'); SET('b','a'); SET('2','1'); SET('2','1','3')",
        "'a'; 'A'; 'b '; 'b,a'; 'a,a'; ''; 1; 2; '1'; '2'; 'none'; NULL",
    ),
    (
        "DATE; DATETIME; DATETIME(3); DATETIME(6); TIMESTAMP; TIMESTAMP(3); TIME; TIME(2); TIME(6)",
        "0; '0000-00-00'; '0000-00-00 00:00:00'; '2031-02-03'; '2031-00-03'; '2031-02-03 04:05:06.789'; '31-2-3'; \
         20310203; '-01:02:03.45'; '838:59:59'; '12:30'; '00:00:00'; NOW(); NULL",
    ),
];

#[test]
fn accepts_no_wrong_type_or_default() {
    let (mut oracle, mut rng, mut accepted) = (Oracle::new(), fastrand::Rng::with_seed(seed()), 0);
    oracle.run("SET sql_mode = '', time_zone = '+05:30'");
    for _ in 0..statement_count(100) / 4 {
        let (types, values) = rng.choice(FAMILIES).unwrap();
        let mut pick = |choices: &'static str| rng.choice(choices.split("; ").collect::<Vec<_>>()).unwrap();
        oracle.run("DROP TABLE IF EXISTS t");
        if oracle.try_run(&format!("CREATE TABLE t (id INT, v {} NULL) CHARSET utf8mb4", pick(types))).is_err() {
            continue;
        }
        for value in values.split("; ") {
            // Even outside strict mode some values are errors.
            _ = oracle.try_run(&format!("INSERT INTO t VALUES (1, {value})"));
        }
        for clause in [
            format!("MODIFY v {}", pick(types)),
            format!("ADD a {} DEFAULT {}", pick(types), pick(values)),
            format!("ADD b {} NOT NULL", pick(types)),
            format!("CONVERT TO CHARACTER SET {}", pick("utf8mb4; utf8mb4 COLLATE utf8mb4_bin; latin1")),
        ] {
            let algorithm = pick("DEFAULT; COPY");
            accepted += u32::from(matches!(
                oracle.alter(&format!("ALTER TABLE t {clause}, ALGORITHM={algorithm}")),
                Ok(Ok(()))
            ));
        }
    }
    oracle.finish();
    assert!(accepted > 0);
}
