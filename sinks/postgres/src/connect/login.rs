//! Logs in with TLS or without, as the address's mode and the server have it.

use std::io;

use rowtide_connect::{Mode, TlsStream, Unusable, connect_tcp};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::address::Address;
use super::tunnel;
use crate::error::{Error, Result};

/// Among others, pg_hba.conf has no line for a connection with this encryption.
const NOT_AUTHORIZED: &str = "28000";
const WRONG_PASSWORD: &str = "28P01";
const PROTOCOL_VIOLATION: &str = "08P01";
const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xD2, 0x16, 0x2F];

pub async fn log_in(address: &Address) -> Result<PgConnection> {
    let password = String::from_utf8(address.password.read()?)
        .map_err(|_| Error::fatal("the password is not UTF-8", "write it in that encoding"))?;
    let login = Login { address, options: address.options.clone().password(&password) };
    let outcome = match (&address.tcp_host, address.tls.mode()) {
        (None, _) | (_, Mode::Disabled) => login.plain().await,
        (Some(host), Mode::Allowed) => login.plain_first(host).await,
        (Some(host), _) => login.encrypted_first(host).await,
    };
    outcome.map_err(|error| match error.code() {
        WRONG_PASSWORD => error.with_fix(&format!("check the user and password in {}", address.password.place())),
        NOT_AUTHORIZED => {
            error.with_fix("check the user, sslmode, sslcert and sslkey against the server's pg_hba.conf")
        }
        _ => error,
    })
}

struct Login<'a> {
    address: &'a Address,
    options: PgConnectOptions,
}

impl Login<'_> {
    async fn plain(&self) -> Result<PgConnection> {
        self.options.connect().await.map_err(refusal_of)
    }

    async fn plain_first(&self, host: &str) -> Result<PgConnection> {
        match self.plain().await {
            Err(refusal) if refusal.code() == NOT_AUTHORIZED => match self.start_tls(host).await? {
                Some(stream) => self.through(stream).await,
                None => Err(refusal),
            },
            outcome => outcome,
        }
    }

    async fn encrypted_first(&self, host: &str) -> Result<PgConnection> {
        let Some(stream) = self.start_tls(host).await? else { return self.plain().await };
        match self.through(stream).await {
            Err(refusal) if refusal.code() == NOT_AUTHORIZED && self.address.tls.mode() == Mode::Preferred => {
                self.plain().await.map_err(|error| if error.code() == NOT_AUTHORIZED { refusal } else { error })
            }
            outcome => outcome,
        }
    }

    /// `None` if there is no TLS to be had, and the mode can do without.
    async fn start_tls(&self, host: &str) -> Result<Option<TlsStream>> {
        let tls = &self.address.tls;
        let client = tls.client()?;
        let ask = async {
            let mut socket = connect_tcp(host, self.options.get_port()).await?;
            socket.write_all(&TLS_REQUEST).await?;
            // One byte only, so that whatever follows it goes to the handshake.
            Ok((socket.read_u8().await?, socket))
        };
        match ask.await.map_err(broken)? {
            (b'S', socket) => match client.handshake(socket).await {
                Err(rowtide_connect::Error::Unusable(failure)) => Ok(tls.fall_back(failure).map(|()| None)?),
                stream => Ok(Some(stream?)),
            },
            (b'N', _) => Ok(tls.check_optional().map(|()| None)?),
            // Its text is left unread, since anyone on the way may have written it.
            (b'E', _) => Err(broken(io::Error::other("it cannot take a connection now"))),
            _ => Err(Error::fatal("what answers there is not a Postgres server", "check the URL's host and port")),
        }
    }

    async fn through(&self, stream: TlsStream) -> Result<PgConnection> {
        tunnel::connect(stream, self.options.clone()).await.map_err(|error| match error {
            sqlx::Error::Io(error) => self.address.tls.explain(error).into(),
            other => refusal_of(other),
        })
    }
}

fn refusal_of(error: sqlx::Error) -> Error {
    match &error {
        // sqlx quotes the character that it cannot prepare for SCRAM.
        sqlx::Error::Configuration(cause) if cause.to_string().contains("saslprep password") => Error::fatal(
            "the password has a character that SCRAM does not allow, such as an emoji or a control character",
            "give the user another with ALTER ROLE … PASSWORD",
        ),
        sqlx::Error::Protocol(cause) if cause.contains("authentication method") => Error::fatal(
            "the server asks for a kind of login that the sink lacks, such as GSSAPI",
            "allow this user scram-sha-256, md5 or cert in pg_hba.conf",
        ),
        // PgBouncer gives a wrong password the code of a broken connection.
        sqlx::Error::Database(cause)
            if cause.code().is_some_and(|code| code == PROTOCOL_VIOLATION)
                && cause.message().contains("authentication failed") =>
        {
            Error::fatal(cause.message(), "check the user and password")
        }
        _ => error.into(),
    }
}

fn broken(error: io::Error) -> Error {
    sqlx::Error::Io(error).into()
}

impl From<Unusable> for Error {
    fn from(error: Unusable) -> Self {
        Self::fatal(error.cause, error.fix)
    }
}

impl From<rowtide_connect::Error> for Error {
    fn from(error: rowtide_connect::Error) -> Self {
        match error {
            rowtide_connect::Error::Io(error) => broken(error),
            rowtide_connect::Error::Unusable(error) => error.into(),
        }
    }
}
