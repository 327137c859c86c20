//! Lends our own TLS connection to sqlx, through a private Unix socket.
//!
//! sqlx takes neither a socket nor a TLS configuration, and its own TLS is not libpq's. It trusts the public authorities
//! besides those of `sslrootcert`, so that any web site's certificate passes `verify-ca`. That mode also panics in a
//! program that links a second crypto provider, and no mode takes a certificate of version 1.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::pin::pin;

use rowtide_connect::TlsStream;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, PgConnection};
use tempfile::TempDir;
use tokio::io::{BufReader, copy_buf, split};
use tokio::net::{UnixListener, UnixStream};

const BUFFER: usize = 64 << 10;

/// Logs in over `server`. A task carries the bytes until either side closes.
pub async fn connect(server: TlsStream, options: PgConnectOptions) -> sqlx::Result<PgConnection> {
    let (folder, listener) = listen(options.get_port()).map_err(|error| {
        let fix = "set TMPDIR to a writable folder with a short path";
        sqlx::Error::Tls(format!("no socket can be made in the folder for temporary files ({error}); {fix}").into())
    })?;
    let options = options.socket(folder.path());
    let mut login = pin!(options.connect());
    let client = tokio::select! {
        accepted = listener.accept() => accepted?.0,
        failed = &mut login => return failed,
    };
    drop((listener, folder));
    let carrier = tokio::spawn(carry(client, server));
    match login.await {
        // sqlx sees only that its socket has closed.
        Err(sqlx::Error::Io(closed)) => Err(carrier.await.ok().and_then(Result::err).unwrap_or(closed).into()),
        outcome => outcome,
    }
}

/// Only this user may connect, since whoever does speaks with the client's certificate.
fn listen(port: u16) -> io::Result<(TempDir, UnixListener)> {
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
    let listener = UnixListener::bind(folder.path().join(format!(".s.PGSQL.{port}")))?;
    Ok((folder, listener))
}

async fn carry(mut client: UnixStream, server: TlsStream) -> io::Result<()> {
    let ((from_client, mut to_client), (from_server, mut to_server)) = (client.split(), split(server));
    let mut from_client = BufReader::with_capacity(BUFFER, from_client);
    let mut from_server = BufReader::with_capacity(BUFFER, from_server);
    let mut answers = pin!(copy_buf(&mut from_server, &mut to_client));
    tokio::select! {
        answered = &mut answers => answered.map(drop),
        sent = copy_buf(&mut from_client, &mut to_server) => match sent {
            Ok(_) => Ok(()),
            // A server that has hung up may have said why.
            Err(_) => answers.await.map(drop),
        },
    }
}
