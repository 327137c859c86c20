//! TLS to Postgres.

use std::fs;
use std::process::Stdio;

use postgres::{Client, NoTls};
use rowtide_testbed::{Authority, Identity, PostgresServer, Proxy, Signal};

use super::{Outcome, Tap, cut_handshakes, refuse_handshakes, rowtide};
use crate::harness::{Engine, Rig, eventually};

/// Each user's name says what it needs.
const RULES: &str = "
    host all postgres 127.0.0.1/32 trust
    hostssl all encrypted 127.0.0.1/32 scram-sha-256
    hostnossl all plain 127.0.0.1/32 trust
    hostssl all certified 127.0.0.1/32 cert\n";

/// A server with a certificate for 127.0.0.1 from `authority`, behind a proxy.
struct Stage {
    rig: Rig,
    authority: Authority,
    ca: String,
    proxy: Proxy,
    server: PostgresServer,
}

impl Stage {
    fn new() -> Self {
        let (mut rig, authority) = (Rig::new(), Authority::new("ca").unwrap());
        rig.source.fill("t", 3000);
        let mut server = PostgresServer::start_with(&["--fsync=off"]).unwrap();
        let users = "CREATE USER encrypted SUPERUSER PASSWORD 'sesame'; CREATE USER plain SUPERUSER; \
                     CREATE USER certified SUPERUSER";
        Client::connect(&server.url(), NoTls).unwrap().batch_execute(users).unwrap();
        server.stop(Signal::Interrupt).unwrap();
        let folder = server.data_folder();
        let (ca, _) = authority.identity().save(&folder, "ca").unwrap();
        authority.issue("pg", &["127.0.0.1"]).unwrap().save(&folder, "server").unwrap();
        fs::write(folder.join("postgresql.auto.conf"), "ssl = on\nssl_ca_file = 'ca.crt'\n").unwrap();
        fs::write(folder.join("pg_hba.conf"), RULES).unwrap();
        server.start_again().unwrap();
        Self { rig, authority, ca, proxy: Proxy::start(server.port()).unwrap(), server }
    }

    fn url(&self, account: &str, parameters: &str) -> String {
        format!("postgres://{account}@127.0.0.1:{}/postgres?{parameters}", self.proxy.port())
    }

    fn run(&self, parameters: &str, environment: &[(&str, &str)]) -> Outcome {
        run(&self.rig, &self.url("postgres", parameters), environment)
    }
}

fn run(rig: &Rig, url: &str, environment: &[(&str, &str)]) -> Outcome {
    let arguments = ["run", "--source", &rig.url, "--tables", &rig.patterns, "--sink", url, "--once"];
    rowtide(rig.folder.path(), &arguments, environment)
}

#[test]
fn each_mode_encrypts_and_verifies_as_in_libpq() {
    let mut stage = Stage::new();
    let (ca, home) = (stage.ca.clone(), stage.rig.folder.path().to_owned());
    let (other, _) = Authority::new("other").unwrap().identity().save(&home, "other").unwrap();
    let tap = Tap::on(&stage.proxy);
    for (parameters, environment, is_plain) in [
        ("", &[][..], true),
        ("sslmode=allow", &[], true),
        ("sslmode=disable", &[("PGSSLMODE", "require")], true),
        ("", &[("PGSSLMODE", "require")], false),
        ("sslmode=prefer", &[], false),
        ("sslmode=verify-full", &[("PGSSLROOTCERT", &*ca)], false),
        ("sslrootcert=system", &[("SSL_CERT_FILE", &ca)], false),
        (&format!("host=other.test&hostaddr=127.0.0.1&sslmode=verify-ca&sslrootcert={ca}"), &[], false),
    ] {
        stage.run(parameters, environment).works();
        assert_eq!(tap.saw("postgres"), is_plain, "{parameters} {environment:?}");
    }
    let unsigned = ["not signed by an authority in", "set sslrootcert"];
    for mode in ["", "sslmode=require", "sslmode=verify-ca", "sslmode=verify-full"] {
        // The file takes the place of the system's store.
        stage.run(&format!("{mode}&sslrootcert={other}"), &[("SSL_CERT_FILE", &ca)]).fails_for_good(&unsigned);
    }
    let misnamed = format!("host=other.test&hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={ca}");
    stage.run(&misnamed, &[]).fails_for_good(&["is not for the host other.test"]);
    stage.run("sslmode=verify-ca", &[]).fails_for_good(&["add sslrootcert"]);
    stage.run("sslmode=require&sslrootcert=system", &[]).fails_for_good(&["use sslmode=verify-full"]);
    stage.run("", &[("PGSSLMODE", "verify")]).fails_for_good(&["PGSSLMODE is unknown"]);
    stage.run("sslmode=require", &[("TMPDIR", "missing")]).fails_for_good(&["set TMPDIR"]);
    fs::create_dir(home.join(".postgresql")).unwrap();
    fs::copy(&other, home.join(".postgresql/root.crt")).unwrap();
    stage.run("sslmode=require", &[]).fails_for_good(&[".postgresql/root.crt"]);
    assert!(!tap.saw("postgres"));

    // The rows, through a reconnect.
    stage.rig.target.client = Client::connect(&stage.server.url(), NoTls).unwrap();
    let sink = stage.url("encrypted:sesame", &format!("sslmode=verify-full&sslrootcert={ca}"));
    let mut engine = Engine::start(&stage.rig.arguments(), &["--sink", &sink], Stdio::null());
    engine.wait_for_log("following");
    stage.proxy.cut();
    stage.rig.source.run("UPDATE t SET v = REPEAT('é ', 20000) WHERE id < 200");
    let tables = stage.rig.tables();
    eventually(|| {
        engine.assert_running();
        stage.rig.target.compare(&tables)
    });
    engine.stop(Signal::Term);
    assert!(!tap.saw("postgres"));
}

#[test]
fn a_server_that_demands_tls_or_a_certificate_or_neither() {
    let stage = Stage::new();
    let as_user = |account, parameters: &str| run(&stage.rig, &stage.url(account, parameters), &[]);
    let presenting = |identity: Identity| {
        let (certificate, key) = identity.save(stage.rig.folder.path(), "client").unwrap();
        as_user("certified", &format!("sslcert={certificate}&sslkey={key}"))
    };
    as_user("encrypted:sesame", "").works();
    as_user("encrypted:sesame2", "").fails_for_good(&["check the user and password"]);
    as_user("encrypted:sesame", "sslmode=disable").fails_for_good(&["no encryption", "sslmode"]);
    as_user("plain", "sslmode=prefer").works();
    as_user("plain", "sslmode=require").fails_for_good(&["pg_hba.conf"]);
    as_user("certified", "").fails_for_good(&["client certificate", "sslcert"]);
    let client = || stage.authority.issue("certified", &[]).unwrap();
    presenting(client()).works();
    presenting(stage.authority.as_version_1(client()).unwrap()).works();
    let stranger = Authority::new("other").unwrap().issue("certified", &[]).unwrap();
    presenting(stranger).fails_for_good(&["refused the client's certificate", "sslcert and sslkey"]);

    refuse_handshakes(&stage.proxy);
    stage.run("sslmode=require", &[]).fails_for_good(&["TLS 1.2", "sslmode=disable"]);
    assert!(stage.run("sslmode=prefer", &[]).works().contains("is not encrypted"));
    cut_handshakes(&stage.proxy);
    stage.run("sslmode=prefer", &[]).fails_for_now();
}

#[test]
fn only_prefer_goes_on_without_tls() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    let (proxy, url) = Proxy::in_front_of(&rig.target.url).unwrap();
    let tap = Tap::on(&proxy);
    for mode in ["require", "verify-full"] {
        run(&rig, &format!("{url}?sslmode={mode}"), &[]).fails_for_good(&["does not offer TLS", "sslmode=disable"]);
    }
    assert!(!tap.saw("postgres"));
    run(&rig, &format!("{url}?sslmode=prefer"), &[]).works();
}
