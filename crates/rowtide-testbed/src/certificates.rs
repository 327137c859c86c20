//! Throwaway certificates, made when a test runs.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SigningKey, date_time_ymd};
use x509_cert::Certificate;
use x509_cert::der::asn1::BitString;
use x509_cert::der::pem::LineEnding;
use x509_cert::der::{Any, Decode, DecodePem, Encode, EncodePem, Tagged};

/// A certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
pub struct Identity {
    /// The certificate.
    pub certificate: String,
    /// Its private key.
    pub key: String,
}

impl Authority {
    /// A new one, with `name` as its common name.
    pub fn new(name: &str) -> Result<Self> {
        let mut fields = fields(name, &[])?;
        fields.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(fields, KeyPair::generate()?)?))
    }

    /// Its own certificate and key. A server that uses them is self-signed, as by `openssl req -x509`.
    pub fn identity(&self) -> Identity {
        Identity { certificate: self.0.pem(), key: self.0.key().serialize_pem() }
    }

    /// A certificate with the common name `name`, and `hosts` as its alternative names.
    pub fn issue(&self, name: &str, hosts: &[&str]) -> Result<Identity> {
        self.sign(fields(name, hosts)?)
    }

    /// Like [`issue`](Self::issue), but long out of date.
    pub fn issue_expired(&self, name: &str, hosts: &[&str]) -> Result<Identity> {
        let mut fields = fields(name, hosts)?;
        fields.not_after = date_time_ymd(2001, 1, 1);
        self.sign(fields)
    }

    /// Signs `identity` again in version 1, with no extensions, as `openssl x509 -req` does before OpenSSL 3.2.
    pub fn as_version_1(&self, identity: Identity) -> Result<Identity> {
        let old = Certificate::from_pem(&identity.certificate)?;
        // The version and the extensions are the fields with a tag of their own.
        let mut body = Vec::<Any>::from_der(&old.tbs_certificate().to_der()?)?;
        body.retain(|field| !field.tag().is_context_specific());
        let signature = BitString::from_bytes(&self.0.key().sign(&body.to_der()?)?)?;
        let new =
            [Any::encode_from(&body)?, Any::encode_from(old.signature_algorithm())?, Any::encode_from(&signature)?];
        Ok(Identity { certificate: Certificate::from_der(&new.to_der()?)?.to_pem(LineEnding::LF)?, ..identity })
    }

    fn sign(&self, fields: CertificateParams) -> Result<Identity> {
        let key = KeyPair::generate()?;
        Ok(Identity { certificate: fields.signed_by(&key, &self.0)?.pem(), key: key.serialize_pem() })
    }
}

impl Identity {
    /// Writes `NAME.crt` and `NAME.key` for the owner of `folder` alone, as Postgres demands, and returns their paths.
    pub fn save(&self, folder: &Path, name: &str) -> Result<(String, String)> {
        let save = |extension, text| -> Result<String> {
            let path = folder.join(name).with_extension(extension);
            fs::write(&path, text)?;
            fs::set_permissions(&path, Permissions::from_mode(0o600))?;
            chown(&path, Some(folder.metadata()?.uid()), None)?;
            Ok(path.display().to_string())
        };
        Ok((save("crt", &self.certificate)?, save("key", &self.key)?))
    }
}

fn fields(name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut fields = CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    fields.distinguished_name.push(DnType::CommonName, name);
    Ok(fields)
}
