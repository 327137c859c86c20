//! What connections to MySQL and to Postgres share: TCP, TLS through rustls, and passwords.

mod certificate;
mod error;
mod file;
mod parameters;
mod password;
mod pem;
mod tcp;
mod tls;
mod verify;

pub use error::{Error, Unusable};
pub use file::NamedFile;
pub use parameters::parameters;
pub use password::{PASSWORD_FILE, Password};
pub use tcp::connect_tcp;
pub use tls::{Mode, Tls, TlsClient, TlsStream, Words};
