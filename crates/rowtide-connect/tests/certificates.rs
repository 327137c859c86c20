//! Which certificates and files each mode takes, in handshakes with a server in this process.

use std::sync::Arc;

use rowtide_connect::{Error, Mode, NamedFile, Tls, Words, connect_tcp};
use rowtide_testbed::{Authority, Identity};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ServerConfig, SupportedProtocolVersion};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

const WORDS: Words =
    Words { mode: "mode", disabled: "off", verify_ca: "vca", ca: "ca", certificate: "cert", key: "key" };
const HOST: &str = "db.test";

#[allow(deprecated, reason = "it is the product's provider")]
fn ring() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn settings(mode: Mode, texts: [Option<&str>; 3]) -> (Tls, TempDir) {
    let folder = TempDir::new().unwrap();
    let files = [(WORDS.ca, texts[0]), (WORDS.certificate, texts[1]), (WORDS.key, texts[2])].map(|(name, text)| {
        std::fs::write(folder.path().join(name), text?).unwrap();
        Some(NamedFile::new(name, folder.path().join(name)))
    });
    (Tls::new(&WORDS, HOST, Some(mode), files).unwrap(), folder)
}

async fn handshake(tls: &Tls, server: &Identity, version: &'static SupportedProtocolVersion) -> Result<(), String> {
    let client = tls.client().map_err(|error| error.to_string())?;
    let config = ServerConfig::builder_with_provider(ring().into());
    let config = config.with_protocol_versions(&[version]).unwrap().with_no_client_auth();
    let key = PrivateKeyDer::from_pem_slice(server.key.as_bytes()).unwrap();
    let key = config.crypto_provider().key_provider.load_private_key(key).unwrap();
    let chain = vec![CertificateDer::from_pem_slice(server.certificate.as_bytes()).unwrap()];
    let config = config.with_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key))));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let socket = connect_tcp("127.0.0.1", listener.local_addr().unwrap().port()).await.unwrap();
    let accept = TlsAcceptor::from(Arc::new(config)).accept(listener.accept().await.unwrap().0);
    match tokio::join!(client.handshake(socket), accept).0 {
        Ok(_) => Ok(()),
        Err(Error::Unusable(error)) => Err(error.to_string()),
        Err(Error::Io(error)) => panic!("it would be tried again: {error}"),
    }
}

#[tokio::test]
async fn each_mode_checks_what_it_promises() {
    let (ours, namesake, lone) =
        (Authority::new("ca").unwrap(), Authority::new("ca").unwrap(), Authority::new(HOST).unwrap());
    let trusted = ours.identity().certificate + &lone.identity().certificate;
    let issue = |name, hosts: &[&str]| ours.issue(name, hosts).unwrap();
    let expired = || ours.issue_expired(HOST, &[HOST]).unwrap();
    let old = |identity| ours.as_version_1(identity).unwrap();
    let stolen = |identity| Identity { key: namesake.identity().key, ..identity };
    let (unsigned, misnamed) = ("is not signed by an authority in", "is not for the host db.test");
    // Each with the least mode that refuses it.
    let cases = [
        ("right", issue("x", &[HOST]), None),
        ("common name only", issue(HOST, &[]), None),
        ("version 1", old(issue(HOST, &[])), None),
        ("self-signed and trusted", lone.identity(), None),
        ("other host", issue(HOST, &["other.test"]), Some((Mode::VerifyIdentity, misnamed))),
        ("other common name", issue("other.test", &[]), Some((Mode::VerifyIdentity, misnamed))),
        ("version 1, other host", old(issue("other.test", &[])), Some((Mode::VerifyIdentity, misnamed))),
        ("expired", expired(), Some((Mode::VerifyCa, "has expired"))),
        ("version 1, expired", old(expired()), Some((Mode::VerifyCa, "has expired"))),
        ("other authority", namesake.issue(HOST, &[HOST]).unwrap(), Some((Mode::VerifyCa, unsigned))),
        ("version 1, forged", namesake.as_version_1(issue(HOST, &[])).unwrap(), Some((Mode::VerifyCa, unsigned))),
        ("self-signed", Authority::new(HOST).unwrap().identity(), Some((Mode::VerifyCa, unsigned))),
        ("without its key", stolen(issue(HOST, &[HOST])), Some((Mode::Required, "the server's certificate"))),
        (
            "version 1, without its key",
            stolen(old(issue(HOST, &[]))),
            Some((Mode::Required, "the server's certificate")),
        ),
    ];
    for mode in [Mode::Required, Mode::VerifyCa, Mode::VerifyIdentity] {
        let (tls, _folder) = settings(mode, [Some(&trusted), None, None]);
        for ((case, server, refusal), version) in cases.iter().flat_map(|case| [(case, &TLS12), (case, &TLS13)]) {
            match (handshake(&tls, server, version).await, refusal.filter(|(least, _)| mode >= *least)) {
                (Ok(()), None) => {}
                (Err(message), Some((_, cause))) if message.contains(cause) => {}
                (outcome, _) => panic!("{case}, {mode:?}, {version:?}: {outcome:?}"),
            }
        }
    }
}

#[tokio::test]
async fn the_provider_that_a_program_has_installed_does_not_matter() {
    let signature_verification_algorithms = WebPkiSupportedAlgorithms { all: &[], mapping: &[] };
    CryptoProvider { cipher_suites: Vec::new(), signature_verification_algorithms, ..ring() }
        .install_default()
        .unwrap();
    let authority = Authority::new("ca").unwrap();
    let (tls, _folder) = settings(Mode::VerifyCa, [Some(&authority.identity().certificate), None, None]);
    assert_eq!(handshake(&tls, &authority.issue("x", &[]).unwrap(), &TLS13).await, Ok(()));
}

#[tokio::test]
async fn files_as_people_save_them_work_alike() {
    let authority = Authority::new("ca").unwrap();
    let (server, client) = (authority.issue("x", &[HOST]).unwrap(), authority.issue("app", &[]).unwrap());
    let ways: [fn(&str) -> String; 7] = [
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| format!("\u{FEFF}{text}"),
        |text| format!("\n{text}\0"),
        |text| text.trim_end().into(),
        |text| text.replace('\n', " \n    "),
        |text| format!("Bag Attributes\n    name: é\n\n{text}\n\n"),
    ];
    for save in ways {
        let bundle = save(&Authority::new("other").unwrap().identity().certificate) + "\n";
        let ca = bundle + &save(&authority.identity().certificate);
        let (certificate, key) = (save(&client.certificate), save(&client.key));
        let both = format!("{key}\n{certificate}");
        for files in [[Some(&*ca), Some(&certificate), Some(&key)], [Some(&ca), Some(&both), None]] {
            let (tls, _folder) = settings(Mode::VerifyIdentity, files);
            assert_eq!(handshake(&tls, &server, &TLS13).await, Ok(()));
        }
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let authority = Authority::new("ca").unwrap();
    let Identity { certificate, key } = authority.issue("app", &[]).unwrap();
    let old_encryption =
        key.replacen("KEY-----\n", "KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1);
    let secret = key.lines().nth(1).unwrap();
    for (files, cause) in [
        (["", &certificate, &key], "(ca) holds no certificate"),
        ([&certificate[..200], &certificate, &key], "(ca) is damaged"),
        ([&certificate.replacen("MII", "AAA", 1), &certificate, &key], "(ca) is damaged"),
        ([&certificate, &key, &key], "(cert) holds no certificate"),
        ([&certificate, &certificate, &certificate], "(key) holds no private key"),
        ([&certificate, &certificate, &key.replace('\n', " ")], "(key) is damaged"),
        ([&certificate, &certificate, &key.replace("PRIVATE", "ENCRYPTED PRIVATE")], "(key) holds an encrypted key"),
        ([&certificate, &certificate, &old_encryption], "(key) holds an encrypted key"),
        ([&certificate, &certificate, &authority.identity().key], "(key) is not the key of the first certificate"),
    ] {
        let (tls, _folder) = settings(Mode::VerifyCa, files.map(Some));
        let message = tls.client().err().expect(cause).to_string();
        assert!(message.contains(cause) && !message.contains(secret), "{cause}: {message}");
    }
    let pasted = Tls::new(&WORDS, HOST, None, [None, Some(NamedFile::new("cert", &key)), None]).unwrap();
    let message = pasted.client().err().unwrap().to_string();
    assert!(message.starts_with("the file that cert names cannot be read"), "{message}");
}
