//! When to use TLS, and its handshake.

mod failures;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::tcp::is_loopback;
use crate::verify::{Authorities, Verifier};
use crate::{Error, NamedFile, Unusable, pem};

/// rustls alone would read the socket 4 kB at a time.
const READ_BYTES: usize = 64 << 10;

/// An encrypted connection.
pub type TlsStream = tokio_rustls::client::TlsStream<BufReader<TcpStream>>;

/// How much is asked of a connection, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// No TLS.
    Disabled,
    /// TLS if the server refuses the login without it.
    Allowed,
    /// TLS if the server offers it.
    Preferred,
    /// TLS, with any certificate.
    Required,
    /// TLS, with a certificate from a known authority.
    VerifyCa,
    /// TLS, with a certificate for this host from a known authority.
    VerifyIdentity,
}

impl Mode {
    /// Reads MySQL's and libpq's names, in any case and with `-` or `_`.
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "disabled" | "disable" => Self::Disabled,
            "allow" => Self::Allowed,
            "preferred" | "prefer" => Self::Preferred,
            "required" | "require" => Self::Required,
            "verifyca" => Self::VerifyCa,
            "verifyidentity" | "verifyfull" => Self::VerifyIdentity,
            _ => return None,
        })
    }
}

/// What a kind of URL calls the settings, for messages.
#[derive(Debug)]
pub struct Words {
    /// The mode's parameter.
    pub mode: &'static str,
    /// The value for [`Mode::Disabled`].
    pub disabled: &'static str,
    /// The value for [`Mode::VerifyCa`].
    pub verify_ca: &'static str,
    /// The parameter for the authorities' file.
    pub ca: &'static str,
    /// The parameter for the client's certificate.
    pub certificate: &'static str,
    /// The parameter for its key.
    pub key: &'static str,
}

/// The TLS settings for one server.
pub struct Tls {
    words: &'static Words,
    host: String,
    mode: Mode,
    ca: Option<NamedFile>,
    identity: Option<(NamedFile, NamedFile)>,
    has_warned: AtomicBool,
}

impl Tls {
    /// Without a `mode`, a `ca` is verified, and TLS is preferred unless it would only slow loopback down. Without a
    /// `key`, it is in the file of the `certificate`.
    pub fn new(
        words: &'static Words,
        host: &str,
        mode: Option<Mode>,
        [ca, certificate, key]: [Option<NamedFile>; 3],
    ) -> Result<Self, Unusable> {
        let identity = match (certificate, key) {
            (None, Some(_)) => {
                return Err(Unusable::new(format!("it has {} alone", words.key), format!("add {}", words.certificate)));
            }
            (certificate, key) => certificate.map(|certificate| (certificate.clone(), key.unwrap_or(certificate))),
        };
        let mode = mode.unwrap_or(match ca {
            Some(_) => Mode::VerifyCa,
            None if is_loopback(host) && identity.is_none() => Mode::Allowed,
            None => Mode::Preferred,
        });
        // Anyone can get some certificate from a public authority.
        if mode == Mode::VerifyCa && ca.is_none() {
            let cause = format!("{}={} has no authority to verify with", words.mode, words.verify_ca);
            return Err(Unusable::new(cause, format!("add {}=FILE, with that of the server's certificate", words.ca)));
        }
        Ok(Self { words, host: host.into(), mode, ca, identity, has_warned: AtomicBool::new(false) })
    }

    /// The mode that was given, or the default.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Reads the files as they are now.
    pub fn client(&self) -> Result<TlsClient<'_>, Unusable> {
        // Named here, so that it does not matter which one the program has installed.
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but it builds without cmake")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let authorities = match (&self.ca, self.mode >= Mode::VerifyCa) {
            (Some(file), true) => Some(Authorities::in_file(file)?),
            (None, true) => Some(Authorities::of_the_system()),
            (Some(_), false) => {
                let Words { mode, verify_ca, ca, .. } = self.words;
                self.warn_once(&format!("is not verified, since this {mode} ignores {ca}; use {mode}={verify_ca}"));
                None
            }
            (None, false) => None,
        };
        let (checks_name, algorithms) = (self.mode == Mode::VerifyIdentity, provider.signature_verification_algorithms);
        let config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .expect("ring has ciphers for TLS 1.2 and 1.3")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { authorities, checks_name, algorithms }));
        let config = match &self.identity {
            Some((certificate, key)) => {
                let identity = SingleCertAndKey::from(pem::identity(certificate, key, &provider)?);
                config.with_client_cert_resolver(Arc::new(identity))
            }
            None => config.with_no_client_auth(),
        };
        Ok(TlsClient { settings: self, connector: Arc::new(config).into() })
    }

    /// Fails unless the mode lets a connection go on when the server has no TLS.
    pub fn check_optional(&self) -> Result<(), Unusable> {
        let Words { mode, disabled, .. } = self.words;
        let fix = format!("give the server a certificate and turn TLS on, or do without it with {mode}={disabled}");
        if self.mode < Mode::Required { Ok(()) } else { Err(Unusable::new("the server does not offer TLS", fix)) }
    }

    /// Fails unless a connection without TLS may follow a handshake that ended in `failure`. That gives nothing away:
    /// whoever can spoil a handshake can also hide the server's offer.
    pub fn fall_back(&self, failure: Unusable) -> Result<(), Unusable> {
        if self.mode != Mode::Preferred || self.identity.is_some() {
            return Err(failure);
        }
        self.warn_once(&format!("is not encrypted, since {failure}"));
        Ok(())
    }

    fn warn_once(&self, what: &str) {
        if !self.has_warned.swap(true, Relaxed) {
            tracing::warn!("the connection to {} {what}", self.host);
        }
    }
}

/// [`Tls`] with its files read.
pub struct TlsClient<'a> {
    settings: &'a Tls,
    connector: TlsConnector,
}

impl TlsClient<'_> {
    /// Starts TLS on a socket from which nothing has been read ahead.
    pub async fn handshake(&self, socket: TcpStream) -> Result<TlsStream, Error> {
        let Tls { host, mode, .. } = self.settings;
        let name = match ServerName::try_from(host.clone()) {
            Ok(name) => name,
            Err(_) if *mode < Mode::VerifyIdentity => socket.peer_addr()?.ip().into(),
            Err(_) => {
                let cause = format!("no certificate can be for a host called {host}");
                return Err(Unusable::new(cause, "connect by a name that the server's certificate has").into());
            }
        };
        let stream = self.connector.connect(name, BufReader::with_capacity(READ_BYTES, socket)).await;
        stream.map_err(|error| self.settings.explain(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORDS: Words = Words { mode: "m", disabled: "d", verify_ca: "v", ca: "a", certificate: "c", key: "k" };

    #[test]
    fn by_default_only_loopback_goes_without_tls_and_a_ca_is_verified() {
        let file = || Some(NamedFile::new("f", "file"));
        let mode = |host, mode, files| Tls::new(&WORDS, host, mode, files).unwrap().mode();
        for host in ["localhost", "LocalHost", "127.0.0.1", "127.8.9.1", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(mode(host, None, [None, None, None]), Mode::Allowed, "{host}");
            assert_eq!(mode(host, Some(Mode::Preferred), [None, None, None]), Mode::Preferred);
            assert_eq!(mode(host, None, [None, file(), file()]), Mode::Preferred);
            assert_eq!(mode(host, None, [file(), None, None]), Mode::VerifyCa);
        }
        for host in ["db", "localhost.example", "127.0.0.1.example", "192.0.2.1", "2001:db8::1"] {
            assert_eq!(mode(host, None, [None, None, None]), Mode::Preferred, "{host}");
            assert_eq!(mode(host, None, [file(), None, None]), Mode::VerifyCa);
        }
    }
}
