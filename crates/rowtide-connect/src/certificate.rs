//! Reads the certificates that the web has retired and databases have not.
//!
//! The recipes in MySQL's and Postgres's manuals make certificates of version 1, with the host in the common name, or
//! that are their own authority. OpenSSL's clients take all three, and webpki none.

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::{ID_CE_NAME_CONSTRAINTS, ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Decode, Encode, EncodeValue, oid::ObjectIdentifier};
use x509_cert::{Certificate, Version};

pub(crate) type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

pub(crate) fn public_key(der: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
    match ParsedCertificate::try_from(der) {
        Ok(parsed) => Ok(parsed.subject_public_key_info()),
        Err(_) => Fields::of(der)?.public_key(),
    }
}

pub(crate) fn has_signed(
    key: &SubjectPublicKeyInfoDer<'_>,
    algorithm: &dyn SignatureVerificationAlgorithm,
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(key).is_ok_and(|key| key.verify_signature(algorithm, message, signature).is_ok())
}

pub(crate) struct Fields(Certificate);

impl Fields {
    pub(crate) fn of(der: &CertificateDer<'_>) -> Result<Self, CertificateError> {
        Certificate::from_der(der).map(Self).map_err(|_| CertificateError::BadEncoding)
    }

    pub(crate) fn is_version_1(&self) -> bool {
        self.0.tbs_certificate().version() == Version::V1 && self.0.tbs_certificate().extensions().is_none()
    }

    pub(crate) fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = self.0.tbs_certificate().validity();
        match now.as_secs() {
            now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
            now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_issued_by(&self, authority: &Self, algorithms: Algorithms) -> bool {
        let (body, mut named) = (self.0.tbs_certificate(), Vec::new());
        let (Ok(key), Ok(message), Some(signature), Ok(())) = (
            authority.public_key(),
            body.to_der(),
            self.0.signature().as_bytes(),
            body.signature().encode_value(&mut named),
        ) else {
            return false;
        };
        let mut candidates = algorithms.iter().filter(|algorithm| *algorithm.signature_alg_id() == *named);
        body.issuer() == authority.0.tbs_certificate().subject()
            && candidates.any(|algorithm| has_signed(&key, *algorithm, &message, signature))
    }

    /// Whether it is an authority for some names only.
    pub(crate) fn limits_names(&self) -> bool {
        self.has_extension(ID_CE_NAME_CONSTRAINTS)
    }

    /// The common name, which counts only where there are no alternative ones.
    pub(crate) fn only_name(&self) -> Option<&str> {
        let mut attributes = self.0.tbs_certificate().subject().iter();
        let name = attributes.find(|attribute| attribute.oid == COMMON_NAME)?;
        str::from_utf8(name.value.value()).ok().filter(|_| !self.has_extension(ID_CE_SUBJECT_ALT_NAME))
    }

    fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
        let key = self.0.tbs_certificate().subject_public_key_info().to_der();
        key.map(Into::into).map_err(|_| CertificateError::BadEncoding)
    }

    fn has_extension(&self, id: ObjectIdentifier) -> bool {
        self.0.tbs_certificate().extensions().into_iter().flatten().any(|extension| extension.extn_id == id)
    }
}
