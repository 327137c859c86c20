//! What can go wrong on a connection.

use std::io;

use rowtide_connect::Unusable;

/// A failed exchange with the server.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The connection could not be made, or broke.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The server refused.
    #[error("{} (MySQL error {code})", message.replace(char::is_control, " "))]
    Server {
        /// MySQL's error number.
        code: u16,
        /// Its text.
        message: String,
    },
    /// The server said something that this client does not speak.
    #[error("{0}")]
    Protocol(String),
    /// A file, a certificate or the server's TLS is not as the address needs it.
    #[error(transparent)]
    Unusable(#[from] Unusable),
}

impl From<rowtide_connect::Error> for Error {
    fn from(error: rowtide_connect::Error) -> Self {
        match error {
            rowtide_connect::Error::Io(error) => error.into(),
            rowtide_connect::Error::Unusable(error) => error.into(),
        }
    }
}

impl Error {
    /// MySQL's error number, if the server refused.
    pub fn code(&self) -> Option<u16> {
        if let Self::Server { code, .. } = self { Some(*code) } else { None }
    }

    pub(crate) fn from_packet(packet: &[u8]) -> Self {
        match packet {
            // Before the handshake there is no '#' and SQLSTATE.
            [0xFF, low, high, b'#', _, _, _, _, _, message @ ..] | [0xFF, low, high, message @ ..] => Self::Server {
                code: u16::from_le_bytes([*low, *high]),
                message: String::from_utf8_lossy(message).into(),
            },
            _ => Self::Protocol("the server sent a packet that MySQL's protocol does not allow here".into()),
        }
    }
}
