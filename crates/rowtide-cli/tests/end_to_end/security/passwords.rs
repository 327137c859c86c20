//! The ways to give a password, and the places where it must never be.

use std::fs;
use std::path::Path;

use postgres::{Client, NoTls};
use rowtide::PostgresSink;
use rowtide_testbed::{PostgresServer, Proxy, Release, Signal};

use super::{SECRET, has, has_own_certificates, rowtide};
use crate::harness::Rig;

const PASSWORD: &str = "sesame :/?#[]@&=+% é密";
const ENCODED: &str = "sesame%20%3A%2F%3F%23%5B%5D%40%26%3D+%25%20é%E5%AF%86";

/// Each file under `folder`, but for the one that is meant to have it, is free of the password.
fn assert_not_stored(folder: &Path) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => assert_not_stored(&path),
            false => assert!(path.ends_with("password") || !has(&fs::read(&path).unwrap(), SECRET), "{path:?}"),
        }
    }
}

#[test]
fn each_plugin_with_a_cold_cache_with_and_without_tls() {
    let release = Release::under_test();
    let mut rig = Rig::with_own_server(&["--loose-mysql-native-password=ON"]);
    rig.source.fill("t", 1);
    let plugins = match release {
        Release::MariaDb | Release::Mysql57 => &["mysql_native_password"][..],
        Release::Mysql96 => &["caching_sha2_password", "sha256_password"],
        _ => &["caching_sha2_password", "sha256_password", "mysql_native_password"],
    };
    let modes = if has_own_certificates() { &["DISABLED", "REQUIRED"][..] } else { &["DISABLED"] };
    for (number, (plugin, mode)) in plugins.iter().flat_map(|p| modes.iter().map(move |m| (p, m))).enumerate() {
        let how = if release == Release::MariaDb { String::new() } else { format!("WITH {plugin}") };
        let user = format!("u{number}@localhost");
        rig.source.run(&format!("CREATE USER {user} IDENTIFIED {how} BY '{PASSWORD}'; GRANT ALL ON *.* TO {user}"));
        let run = |password: &str| {
            let url = format!("{}?ssl-mode={mode}", rig.url.replace("root", &format!("u{number}:{password}")));
            let arguments = ["run", "--source", &url, "--tables", &rig.patterns, "--sink", "stdout", "--once"];
            rowtide(rig.folder.path(), &arguments, &[])
        };
        run(SECRET).fails_for_good(&["Access denied", "the password in the URL"]);
        run(ENCODED).works();
        run(ENCODED).works();
    }
}

#[test]
fn from_the_url_a_file_or_the_environment_and_never_in_a_log_or_the_state() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    let user = rig.source.database.clone();
    rig.source.run(&format!("CREATE USER {user} IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON *.* TO {user}"));
    let mut server = PostgresServer::start_with(&["--fsync=off"]).unwrap();
    let mut admin = Client::connect(&server.url(), NoTls).unwrap();
    admin.batch_execute(&format!("CREATE USER {user} SUPERUSER PASSWORD '{PASSWORD}'")).unwrap();
    server.stop(Signal::Interrupt).unwrap();
    fs::write(server.data_folder().join("pg_hba.conf"), "host all all 127.0.0.1/32 scram-sha-256\n").unwrap();
    server.start_again().unwrap();

    let folder = rig.folder.path();
    let run = |[for_mysql, for_postgres]: [(&str, &str); 2], environment: &[(&str, &str)]| {
        let source = rig.url.replace("root", &format!("{user}{}", for_mysql.0)) + for_mysql.1;
        let sink = server.url().replace("postgres@", &format!("{user}{}@", for_postgres.0)) + for_postgres.1;
        assert!(!format!("{:?}", PostgresSink::new(&sink)).contains(SECRET));
        let sinks = ["--sink", &sink, "--sink", "stdout", "--sink", "tantivy:index"];
        rowtide(
            folder,
            &[&["run", "--once", "--source", &source, "--tables", &rig.patterns][..], &sinks].concat(),
            environment,
        )
    };
    let password = format!(":{ENCODED}");
    let (in_url, in_file, nowhere) = ((&*password, ""), ("", "?password-file=password"), ("", ""));
    let wrong = [("MYSQL_PWD", SECRET), ("PGPASSWORD", SECRET)];
    fs::write(folder.join("password"), format!("\u{FEFF}{PASSWORD}\r\n")).unwrap();
    run([in_url; 2], &wrong).works();
    run([in_file; 2], &wrong).works();
    run([nowhere; 2], &[("MYSQL_PWD", PASSWORD), ("PGPASSWORD", PASSWORD)]).works();
    run([in_url, ("", &format!("?password={ENCODED}"))], &[]).works();

    run([nowhere, in_url], &wrong).fails_for_good(&["password in MYSQL_PWD"]);
    run([in_url, nowhere], &wrong).fails_for_good(&["password in PGPASSWORD"]);
    run([nowhere, in_url], &[]).fails_for_good(&["password-file or MYSQL_PWD"]);
    run([in_url, (":sesame😀", "")], &[]).fails_for_good(&["a character that SCRAM does not allow"]);
    for mistake in [("", "?password-file=sesame"), ("", "?pasword=sesame"), (":sesame", "?password-file=password")] {
        run([mistake, in_url], &[]).fails_for_good(&["password-file"]);
        run([in_url, mistake], &[]).fails_for_good(&["password-file"]);
    }
    assert_not_stored(folder);
}

#[test]
fn a_rotated_file_serves_the_next_connection() {
    let mut rig = Rig::new();
    rig.source.fill("t", 1);
    let (user, file) = (rig.source.database.clone(), rig.folder.path().join("password"));
    rig.source.run(&format!("CREATE USER {user} IDENTIFIED BY 'sesame1'; GRANT ALL ON *.* TO {user}"));
    fs::write(&file, "sesame1\n").unwrap();
    let (proxy, url) = Proxy::in_front_of(&rig.url.replace("root", &user)).unwrap();
    rig.url = format!("{url}?password-file={}", file.display());
    let mut engine = rig.start(&[]);
    rig.wait_until_equal(&mut engine);
    engine.wait_for_log("copied");
    rig.source.run(&format!("ALTER USER {user} IDENTIFIED BY 'sesame2'"));
    fs::write(&file, "sesame2\n").unwrap();
    proxy.cut();
    rig.source.run("UPDATE t SET v = 'after'");
    rig.wait_until_equal(&mut engine);
}

#[test]
fn a_misplaced_argument_is_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let url = "mysql://app:sesame@127.0.0.1:1/shop";
    let run = ["run", "--sink", "stdout", "--source"];
    for arguments in [
        [&run[..], &["mysql://app:open", "sesame", "now@127.0.0.1:1"]].concat(),
        [&run[..], &[url, "--password=sesame"]].concat(),
        [&run[..], &[url, "-psesame"]].concat(),
        [&run[..], &[url, "--tables", url]].concat(),
        [&run[..], &[url, "--state", url]].concat(),
        vec!["search", url, "word"],
        vec![url],
    ] {
        rowtide(folder.path(), &arguments, &[]).fails_for_good(&["--help"]);
    }
    rowtide(folder.path(), &["run", "--help"], &[("ROWTIDE_SOURCE", url)]).works();
}
