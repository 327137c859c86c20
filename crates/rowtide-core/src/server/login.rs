//! The cause and the fix of a login that failed.

use rowtide_mysql::Address;

use super::code;
use crate::Error;

pub(super) fn explain_login(address: &Address, error: rowtide_mysql::Error) -> Error {
    let cause = format!("MySQL at {address} refused the login: {error}");
    match (error.code(), error) {
        (_, rowtide_mysql::Error::Io(error)) => Error::Unreachable(format!("{address}: {error}")),
        (_, rowtide_mysql::Error::Unusable(error)) => {
            Error::setup(format!("cannot connect to MySQL at {address}: {}", error.cause), error.fix)
        }
        (Some(code::WRONG_PASSWORD), _) => Error::setup(cause, address.access_fix()),
        (Some(code::HOST_NOT_ALLOWED), _) => {
            Error::setup(cause, "run CREATE USER with a host that matches this machine")
        }
        (Some(code::TLS_REQUIRED), _) => {
            Error::setup(cause, "set ssl-mode in the source URL to REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
        }
        (Some(code), _) if code::TOO_MANY_CONNECTIONS.contains(&code) => {
            let fix = "allow 8 more with max_connections, or run ALTER USER … WITH MAX_USER_CONNECTIONS 8";
            Error::Source { code: Some(code), message: format!("{cause}; {fix}") }
        }
        (code, _) => Error::Source { code, message: cause },
    }
}
