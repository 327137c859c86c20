//! Decides whether a server's certificate is good enough.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::certificate::{self, Algorithms, Fields};
use crate::{NamedFile, Unusable, pem};

/// Those whose word is taken.
#[derive(Debug)]
pub(crate) struct Authorities {
    roots: RootCertStore,
    /// The same, if they are from the user's file. The system's are held to the web's rules.
    own: Vec<CertificateDer<'static>>,
}

impl Authorities {
    pub(crate) fn in_file(file: &NamedFile) -> Result<Self, Unusable> {
        let (mut roots, own) = (RootCertStore::empty(), pem::certificates(file)?);
        own.iter().try_for_each(|certificate| roots.add(certificate.clone())).map_err(|_| pem::damaged(file))?;
        Ok(Self { roots, own })
    }

    pub(crate) fn of_the_system() -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Self { roots, own: Vec::new() }
    }

    fn check_chain(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: Algorithms,
    ) -> Result<(), Error> {
        match Fields::of(server) {
            Ok(fields) if self.own.iter().any(|own| own == server) => Ok(fields.check_dates(now)?),
            Ok(fields) if fields.is_version_1() => {
                let mut own = self.own.iter().flat_map(Fields::of).filter(|authority| !authority.limits_names());
                match own.any(|authority| fields.is_issued_by(&authority, algorithms)) {
                    true => Ok(fields.check_dates(now)?),
                    false => Err(CertificateError::UnknownIssuer.into()),
                }
            }
            _ => {
                let server = ParsedCertificate::try_from(server)?;
                verify_server_cert_signed_by_trust_anchor(&server, &self.roots, intermediates, now, algorithms)
            }
        }
    }

    fn check_name(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
    ) -> Result<(), Error> {
        // webpki holds only the alternative names against an authority's limits.
        let has_no_limits = |der| Fields::of(der).is_ok_and(|fields| !fields.limits_names());
        let fields = Fields::of(server).ok().filter(|_| !self.own.is_empty());
        match fields.as_ref().and_then(Fields::only_name) {
            Some(name) if self.own.iter().chain(intermediates).all(has_no_limits) => {
                let mismatch = || CertificateError::NotValidForNameContext {
                    expected: host.to_owned(),
                    presented: vec![name.into()],
                };
                if covers(name, host) { Ok(()) } else { Err(mismatch().into()) }
            }
            _ => verify_server_name(&ParsedCertificate::try_from(server)?, host),
        }
    }
}

/// A leading `*` stands for one label of a host's name.
fn covers(name: &str, host: &ServerName<'_>) -> bool {
    match (name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(host)) => {
            host.as_ref().split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => name.eq_ignore_ascii_case(&host.to_str()),
    }
}

/// In every mode, the server must prove that it has its certificate's key.
#[derive(Debug)]
pub(crate) struct Verifier {
    /// `None` takes any certificate.
    pub(crate) authorities: Option<Authorities>,
    pub(crate) checks_name: bool,
    pub(crate) algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(authorities) = &self.authorities {
            authorities.check_chain(server, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                authorities.check_name(server, intermediates, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = certificate::public_key(server)?;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|algorithm| certificate::has_signed(&key, *algorithm, message, signed.signature())) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &certificate::public_key(server)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_name_covers_its_host_or_one_label() {
        let covers = |name, host: &str| covers(name, &host.try_into().unwrap());
        assert!(covers("DB.example", "db.example") && covers("*.example", "db.example") && covers("::1", "::1"));
        assert!(!covers("*.example", "a.db.example") && !covers("*.example", "example"));
        assert!(!covers("db.example", "db.example.test") && !covers("*.0.0.1", "127.0.0.1") && !covers("*", "db"));
    }
}
