//! Certificates and keys, from PEM files.

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::{NamedFile, Unusable, certificate};

const LIMIT_KIB: u64 = 4096;
const COPY_AGAIN: &str = "copy it again, whole and unchanged";

/// At least one certificate.
pub(crate) fn certificates(file: &NamedFile) -> Result<Vec<CertificateDer<'static>>, Unusable> {
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&text(file)?).collect();
    match certificates.map_err(|_| damaged(file))? {
        none if none.is_empty() => {
            Err(file.fault("holds no certificate", "give a PEM file, with a line -----BEGIN CERTIFICATE-----"))
        }
        certificates => Ok(certificates),
    }
}

/// The client's certificates, with the key of the first.
pub(crate) fn identity(
    certificate_file: &NamedFile,
    key_file: &NamedFile,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, Unusable> {
    let chain = certificates(certificate_file)?;
    let key = provider.key_provider.load_private_key(private_key(key_file)?).map_err(|_| {
        key_file.fault("holds a key that cannot be used", "use RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519")
    })?;
    // rustls's own comparison refuses a certificate of version 1.
    let certified = certificate::public_key(&chain[0]).map_err(|_| damaged(certificate_file))?;
    if key.public_key().is_some_and(|public| public != certified) {
        let what = format!("is not the key of the first certificate in {}", certificate_file.name());
        return Err(key_file.fault(&what, "give a certificate and a key that were made together"));
    }
    Ok(CertifiedKey::new(chain, key))
}

/// The parser's own errors are left out, since they quote the file.
pub(crate) fn damaged(file: &NamedFile) -> Unusable {
    file.fault("is damaged", COPY_AGAIN)
}

fn private_key(file: &NamedFile) -> Result<PrivateKeyDer<'static>, Unusable> {
    let text = text(file)?;
    let marks_encryption = |line: &str| line.contains("BEGIN ENCRYPTED") || line.starts_with("Proc-Type:");
    if String::from_utf8_lossy(&text).lines().any(marks_encryption) {
        return Err(file.fault("holds an encrypted key", "decrypt it with openssl pkey -in FILE -out NEW_FILE"));
    }
    PrivateKeyDer::from_pem_slice(&text).map_err(|error| match error {
        pem::Error::NoItemsFound => {
            file.fault("holds no private key", "give the key's PEM file, with a line -----BEGIN PRIVATE KEY-----")
        }
        _ => damaged(file),
    })
}

/// The parser passes over a section that is indented, or that follows a BOM or a NUL where two files were joined.
/// MySQL ends its own with a NUL.
fn text(file: &NamedFile) -> Result<Vec<u8>, Unusable> {
    let text = file.read(LIMIT_KIB)?;
    let text = String::from_utf8_lossy(&text);
    let lines = text.split(['\r', '\n', '\0', '\u{FEFF}']).flat_map(|line| [line.trim(), "\n"]);
    Ok(lines.collect::<String>().into_bytes())
}
