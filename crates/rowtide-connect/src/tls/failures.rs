//! The cause and the fix of each way in which TLS fails.

use std::io;

use rustls::{AlertDescription as Alert, CertificateError as Flaw};

use super::{Mode, Tls, Words};
use crate::{Error, NamedFile, Unusable};

impl Tls {
    /// Tells a refusal from a broken connection. In TLS 1.3, that of the client's certificate comes with the first
    /// read after the handshake.
    pub fn explain(&self, error: io::Error) -> Error {
        use rustls::Error::{AlertReceived, DecryptError, InvalidCertificate};
        let Words { mode, disabled, certificate, key, .. } = self.words;
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            None | Some(DecryptError) => error.into(),
            Some(AlertReceived(Alert::BadRecordMac | Alert::CloseNotify | Alert::InternalError)) => error.into(),
            Some(InvalidCertificate(flaw)) => self.explain_flaw(flaw).into(),
            Some(AlertReceived(
                alert @ (Alert::BadCertificate
                | Alert::CertificateExpired
                | Alert::CertificateRequired
                | Alert::CertificateRevoked
                | Alert::CertificateUnknown
                | Alert::DecryptError
                | Alert::UnknownCA
                | Alert::UnsupportedCertificate),
            )) => Unusable::new(
                format!("the server refused the client's certificate ({alert:?})"),
                format!("give {certificate} and {key} one that is in date, from an authority that the server trusts"),
            )
            .into(),
            Some(cause) => Unusable::new(
                format!("the TLS handshake failed ({cause})"),
                format!(
                    "the server needs TLS 1.2 or 1.3 with ECDHE and AES-GCM or ChaCha20, so upgrade it, or do without \
                     TLS with {mode}={disabled}"
                ),
            )
            .into(),
        }
    }

    fn explain_flaw(&self, flaw: &Flaw) -> Unusable {
        let Words { mode, verify_ca, ca, .. } = self.words;
        let trusted = self.ca.as_ref().map_or("the system's store".into(), NamedFile::name);
        let renew = "renew it, or correct this machine's clock".to_owned();
        let is_own_authority =
            |other: &rustls::OtherError| other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity);
        let unknown = (
            format!("is not signed by an authority in {trusted}"),
            format!("set {ca} to the PEM file of the authority that signed it"),
        );
        let (what, fix) = match flaw {
            Flaw::UnknownIssuer => unknown,
            Flaw::Other(other) if is_own_authority(other) => unknown,
            // Every MySQL server of one version gives its authority the same name.
            Flaw::BadSignature if self.mode >= Mode::VerifyCa => {
                (format!("{}, or has an RSA key of under 2048 bits", unknown.0), unknown.1)
            }
            Flaw::Expired | Flaw::ExpiredContext { .. } => ("has expired".into(), renew),
            Flaw::NotValidYet | Flaw::NotValidYetContext { .. } => ("is not valid yet".into(), renew),
            Flaw::NotValidForNameContext { presented, .. } => (
                format!("is not for the host {}, but for [{}]", self.host, presented.join(", ")),
                format!("connect by a name that it has, or check only its authority with {mode}={verify_ca}"),
            ),
            other => (
                format!("cannot be used ({other})"),
                "give the server one that is signed with SHA-256 or better, for a key of RSA 2048 or more, P-256, \
                 P-384 or Ed25519"
                    .into(),
            ),
        };
        Unusable::new(format!("the server's certificate {what}"), fix)
    }
}
