//! TLS to the source.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use mysql::prelude::Queryable;
use rowtide_testbed::{Authority, Fate, Proxy, Release, Signal};
use tempfile::TempDir;

use super::{Outcome, Tap, cut_handshakes, has, has_own_certificates, refuse_handshakes, rowtide};
use crate::harness::Rig;

/// conda-forge's 5.7 is too old for rustls.
fn speaks_tls() -> bool {
    Release::under_test() != Release::Mysql57
}

/// A source with one table, behind a proxy.
struct Stage {
    rig: Rig,
    proxy: Proxy,
}

impl Stage {
    fn new(mut rig: Rig) -> Self {
        rig.source.fill("t", 3000);
        let (proxy, _) = Proxy::in_front_of(&rig.url).unwrap();
        Self { rig, proxy }
    }

    /// With a certificate for 127.0.0.1, and `ca.crt` in the folder.
    fn certified(authority: &Authority, folder: &TempDir) -> Self {
        let (ca, _) = authority.identity().save(folder.path(), "ca").unwrap();
        let (certificate, key) = authority.issue("db", &["127.0.0.1"]).unwrap().save(folder.path(), "db").unwrap();
        let options = [format!("--ssl-ca={ca}"), format!("--ssl-cert={certificate}"), format!("--ssl-key={key}")];
        Self::new(Rig::with_own_server(&options.each_ref().map(String::as_str)))
    }

    fn add_user(&mut self, name: &str, requirement: &str) {
        self.rig.source.run(&format!(
            "CREATE USER {name}@localhost IDENTIFIED BY 'sesame' {requirement}; GRANT ALL ON *.* TO {name}@localhost"
        ));
    }

    fn url(&self, account: &str, parameters: &str) -> String {
        format!("mysql://{account}@127.0.0.1:{}/{}?{parameters}", self.proxy.port(), self.rig.source.database)
    }

    fn run(&self, url: &str, environment: &[(&str, &str)]) -> Outcome {
        let patterns = ["run", "--source", url, "--tables", "t", "--sink", "stdout", "--once"];
        rowtide(self.rig.folder.path(), &patterns, environment)
    }

    fn as_root(&self, parameters: &str) -> Outcome {
        self.run(&self.url("root", parameters), &[])
    }
}

#[test]
fn each_mode_encrypts_and_verifies_as_it_says() {
    if !speaks_tls() {
        return;
    }
    let (authority, folder) = (Authority::new("ca").unwrap(), TempDir::new().unwrap());
    let mut stage = Stage::certified(&authority, &folder);
    let ca = format!("{}/ca.crt", folder.path().display());
    let (other, _) = Authority::new("other").unwrap().identity().save(folder.path(), "other").unwrap();
    let tap = Tap::on(&stage.proxy);
    for (parameters, is_plain) in [
        ("", true),
        ("ssl-mode=DISABLED", true),
        ("ssl-mode=PREFERRED", false),
        ("sslmode=required", false),
        (&format!("ssl-ca={ca}"), false),
        (&format!("sslMode=VERIFY_IDENTITY&ssl_ca={ca}"), false),
    ] {
        stage.as_root(parameters).works();
        assert_eq!(tap.saw("root"), is_plain, "{parameters}");
    }
    assert!(stage.as_root(&format!("ssl-mode=REQUIRED&ssl-ca={other}")).works().contains("is not verified"));
    let by_name = stage.url("root", "ssl-mode=VERIFY_IDENTITY");
    stage.run(&by_name, &[("SSL_CERT_FILE", &ca)]).works();
    stage.run(&by_name, &[]).fails_for_good(&["not signed by an authority in the system's store", "set ssl-ca"]);
    let misnamed = by_name.replace("127.0.0.1", "localhost");
    stage.run(&format!("{misnamed}&ssl-ca={ca}"), &[]).fails_for_good(&["is not for the host localhost", "VERIFY_CA"]);
    // The file takes the place of the system's store.
    let with_other = stage.url("root", &format!("ssl-ca={other}"));
    stage.run(&with_other, &[("SSL_CERT_FILE", &ca)]).fails_for_good(&["not signed by an authority in", &other]);
    stage.as_root("ssl-ca=missing.pem").fails_for_good(&["missing.pem (ssl-ca) cannot be read"]);
    assert!(!tap.saw("root"));

    // A copy, the log and a reconnect, with a row that spans many records.
    stage.rig.url = stage.url("root", &format!("ssl-mode=VERIFY_IDENTITY&ssl-ca={ca}"));
    let mut engine = stage.rig.start(&[]);
    stage.rig.wait_until_equal(&mut engine);
    stage.proxy.cut();
    stage.rig.source.run("UPDATE t SET v = REPEAT('é ', 20000) WHERE id < 20");
    stage.rig.wait_until_equal(&mut engine);
    engine.stop(Signal::Term);
    assert!(!tap.saw("root"));
}

#[test]
fn a_server_or_account_that_demands_tls_or_a_certificate() {
    if !speaks_tls() {
        return;
    }
    let (authority, folder) = (Authority::new("ca").unwrap(), TempDir::new().unwrap());
    let mut stage = Stage::certified(&authority, &folder);
    stage.add_user("encrypted", "REQUIRE SSL");
    stage.add_user("certified", "REQUIRE X509");
    let run = |account, parameters: &str| stage.run(&stage.url(account, parameters), &[]);
    let presenting = |identity: rowtide_testbed::Identity| {
        let (certificate, key) = identity.save(folder.path(), "client").unwrap();
        run("certified:sesame", &format!("ssl-cert={certificate}&ssl-key={key}"))
    };
    run("encrypted:sesame", "").works();
    run("encrypted:sesame2", "").fails_for_good(&["Access denied", "check the user and the password"]);
    run("encrypted:sesame", "ssl-mode=DISABLED").fails_for_good(&["REQUIRE SSL needs another ssl-mode"]);
    run("certified:sesame", "").fails_for_good(&["REQUIRE X509 also needs ssl-cert and ssl-key"]);
    let client = || authority.issue("app", &[]).unwrap();
    presenting(client()).works();
    presenting(authority.as_version_1(client()).unwrap()).works();
    presenting(Authority::new("other").unwrap().issue("app", &[]).unwrap()).fails_for_good(&["ssl-cert and ssl-key"]);

    stage.rig.source.run("SET GLOBAL require_secure_transport = ON");
    stage.as_root("").works();
    stage.as_root("ssl-mode=DISABLED").fails_for_good(&["ssl-mode"]);
}

#[test]
fn the_certificates_that_mysql_makes_for_itself() {
    if !has_own_certificates() {
        return;
    }
    let mut stage = Stage::new(Rig::new());
    let folder: String = stage.rig.source.connection.query_first("SELECT @@datadir").unwrap().unwrap();
    let tap = Tap::on(&stage.proxy);
    stage.as_root("ssl-mode=PREFERRED").works();
    stage.as_root("ssl-mode=REQUIRED").works();
    let client = format!("ssl-cert={folder}client-cert.pem&ssl-key={folder}client-key.pem");
    stage.as_root(&format!("ssl-mode=VERIFY_CA&ssl-ca={folder}ca.pem&{client}")).works();
    stage
        .as_root(&format!("ssl-mode=VERIFY_IDENTITY&ssl-ca={folder}ca.pem"))
        .fails_for_good(&["Auto_Generated", "VERIFY_CA"]);
    assert!(!tap.saw("root"));
}

#[test]
fn only_preferred_goes_on_without_tls() {
    let stage = Stage::new(Rig::new());
    let named_the_user = Arc::new(AtomicBool::new(false));
    let seen = named_the_user.clone();
    stage.proxy.filter(move |traffic| {
        seen.fetch_or(has(&traffic.bytes, "root"), SeqCst);
        if let Some(flags) = tls_flags(&mut traffic.bytes).filter(|_| traffic.from_server) {
            *flags &= !OFFERS_TLS;
        }
        Fate::Pass
    });
    for mode in ["REQUIRED", "VERIFY_IDENTITY"] {
        stage.as_root(&format!("ssl-mode={mode}")).fails_for_good(&["does not offer TLS", "ssl-mode=DISABLED"]);
    }
    assert!(!named_the_user.load(SeqCst));
    stage.as_root("ssl-mode=PREFERRED").works();
    assert!(named_the_user.load(SeqCst));

    stage.proxy.filter(|traffic| {
        if let Some(flags) = tls_flags(&mut traffic.bytes).filter(|_| traffic.from_server) {
            *flags |= OFFERS_TLS;
            const OK_PACKET: [u8; 11] = [7, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0];
            traffic.bytes.extend(OK_PACKET);
        }
        Fate::Pass
    });
    stage.as_root("ssl-mode=REQUIRED").fails_for_good(&["bytes came between the greeting and the TLS handshake"]);

    if has_own_certificates() {
        refuse_handshakes(&stage.proxy);
        stage.as_root("ssl-mode=REQUIRED").fails_for_good(&["TLS 1.2", "ssl-mode=DISABLED"]);
        assert_eq!(stage.as_root("ssl-mode=PREFERRED").works().matches("is not encrypted").count(), 1);
        cut_handshakes(&stage.proxy);
        stage.as_root("ssl-mode=PREFERRED").fails_for_now();
    }
}

const OFFERS_TLS: u8 = 0x08;

/// The byte with that flag, if `bytes` are a greeting.
fn tls_flags(bytes: &mut [u8]) -> Option<&mut u8> {
    let [_, 0, 0, 0, 10, rest @ ..] = bytes else { return None };
    let version = rest.iter().position(|byte| *byte == 0)?;
    rest.get_mut(version + 15)
}
