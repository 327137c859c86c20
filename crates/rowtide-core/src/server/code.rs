//! MySQL's error numbers.

pub(crate) const WRONG_PASSWORD: u16 = 1045;
pub(crate) const HOST_NOT_ALLOWED: u16 = 1130;
pub(crate) const LOCK_WAIT_TIMEOUT: u16 = 1205;
pub(crate) const DEADLOCK: u16 = 1213;
pub(crate) const CANNOT_SEND_LOG: u16 = 1236;
pub(crate) const TLS_REQUIRED: u16 = 3159;

/// No access to a database, a table, a column or an operation.
pub(crate) const DENIED: &[u16] = &[1044, WRONG_PASSWORD, 1142, 1143, 1227];
/// No such database or table.
pub(crate) const MISSING: &[u16] = &[1049, 1146];
/// The server, or its transactions, are read-only.
pub(crate) const READ_ONLY: &[u16] = &[1290, 1792];
/// Too many for the server, or for the account (two kinds).
pub(crate) const TOO_MANY_CONNECTIONS: &[u16] = &[1040, 1203, 1226];
/// Too many connections, a shutdown, network errors, a deadlock, a killed query, a table that changed
/// under a view or a prepared statement, a connection that MariaDB killed, offline mode, a killed session and an idle one.
pub(crate) const TRANSIENT: &[u16] =
    &[1040, 1203, 1226, 1053, 1152, 1158, 1159, 1160, 1161, DEADLOCK, 1317, 1412, 1615, 1927, 3032, 3169, 4031];
