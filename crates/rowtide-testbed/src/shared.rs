//! The servers that all tests of one `cargo xtask test` share.

/// The environment variable that holds the shared MySQL server's URL.
pub const SHARED_MYSQL_VARIABLE: &str = "ROWTIDE_TEST_MYSQL";

/// The environment variable that holds the shared Postgres server's URL.
pub const SHARED_POSTGRES_VARIABLE: &str = "ROWTIDE_TEST_POSTGRES";

/// The shared MySQL server, as `mysql://root@127.0.0.1:PORT`.
///
/// # Panics
///
/// If there is none: a test without its server fails, and is never skipped.
#[track_caller]
pub fn shared_mysql_url() -> String {
    url_in(SHARED_MYSQL_VARIABLE)
}

/// The shared Postgres server, as `postgres://postgres@127.0.0.1:PORT/postgres`.
///
/// # Panics
///
/// If there is none: a test without its server fails, and is never skipped.
#[track_caller]
pub fn shared_postgres_url() -> String {
    url_in(SHARED_POSTGRES_VARIABLE)
}

#[track_caller]
fn url_in(variable: &str) -> String {
    let Ok(url) = std::env::var(variable) else {
        panic!("this test needs a server and {variable} is not set: run cargo xtask test");
    };
    url
}
