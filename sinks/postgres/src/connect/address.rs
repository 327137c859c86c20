//! A server and an account, from a `postgres://` URL and libpq's variables.
//!
//! No message repeats any part of the URL: in a malformed one, any part may be the password.

use std::collections::HashMap;
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use rowtide_connect::{Mode, NamedFile, PASSWORD_FILE, Password, Tls, Unusable, Words, parameters};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::error::{Error, Result};

const WORDS: Words = Words {
    mode: "sslmode",
    disabled: "disable",
    verify_ca: "verify-ca",
    ca: "sslrootcert",
    certificate: "sslcert",
    key: "sslkey",
};

/// sqlx logs a parameter that it does not know with its value, which may be a misspelt password.
const FOR_SQLX: [&str; 8] =
    ["host", "hostaddr", "port", "dbname", "user", "application_name", "options", "statement-cache-capacity"];
const OUR_OWN: [&str; 6] = ["password", PASSWORD_FILE, WORDS.mode, WORDS.ca, WORDS.certificate, WORDS.key];

pub struct Address {
    /// They have neither the password nor TLS.
    pub options: PgConnectOptions,
    pub password: Password,
    pub tls: Tls,
    /// The host to connect to, or `None` for a Unix socket.
    pub tcp_host: Option<String>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let invalid = |error: Unusable| Error::from(error).context("the Postgres URL is invalid");
        Self::read(url).map_err(invalid)
    }

    fn read(url: &str) -> std::result::Result<Self, Unusable> {
        let mut url = Url::parse(url).map_err(|error| malformed(&error.to_string()))?;
        if !matches!(url.scheme(), "postgres" | "postgresql") {
            return Err(malformed("it does not start with postgres://"));
        }
        if url.fragment().is_some() || url.path().contains('@') {
            return Err(malformed("it has a # or @ out of place"));
        }
        let known = [&FOR_SQLX[..], &OUR_OWN].concat();
        let given: Vec<_> = parameters(&url).collect();
        if given.iter().any(|(name, _)| !known.contains(&name.as_str())) {
            return Err(malformed(&format!("it has a parameter other than {}", known.join(", "))));
        }
        // An unset shell variable must not turn a check off.
        let is_empty = |word: &&str| given.iter().any(|(name, value)| name == word && value.is_empty());
        if let Some(word) = OUR_OWN.into_iter().filter(|&word| word != "password").find(is_empty) {
            return Err(malformed(&format!("its {word} has no value")));
        }
        // Without a password sqlx would read .pgpass, and log each line of it that is malformed.
        let for_sqlx = given.iter().filter(|(name, _)| FOR_SQLX.contains(&&**name));
        url.query_pairs_mut().clear().extend_pairs(for_sqlx).append_pair("password", "");
        let options =
            PgConnectOptions::from_url(&url).map_err(|_| malformed("a part of it has a value that is not allowed"))?;
        let application = options.get_application_name().unwrap_or("rowtide").to_owned();
        let mut options =
            options.application_name(&application).ssl_mode(PgSslMode::Disable).disable_statement_logging();

        let settings = Settings(given.into_iter().filter(|(_, value)| !value.is_empty()).collect());
        let password = settings.0.get("password").map(|password| password.clone().into_bytes());
        let password = password.or(url.password().map(|password| percent_decode_str(password).collect()));
        let hostaddr = settings.get("hostaddr", "PGHOSTADDR").map(|(_, address)| address);
        if let Some(address) = &hostaddr {
            if options.get_socket().is_some() {
                return Err(Unusable::new(
                    "it has a Unix socket beside hostaddr or PGHOSTADDR",
                    "leave one of them out",
                ));
            }
            // With no host, sqlx takes a local socket if it finds one.
            if options.get_host().starts_with('/') {
                options = options.host(address);
            }
        }
        let host = options.get_host().trim_matches(['[', ']']);
        let is_socket = options.get_socket().is_some() || host.starts_with('/');
        let tcp_host = hostaddr.unwrap_or_else(|| host.into());
        Ok(Self {
            password: Password::new(password, settings.0.get(PASSWORD_FILE).cloned(), "PGPASSWORD")?,
            tls: settings.tls(host, &tcp_host)?,
            tcp_host: (!is_socket).then_some(tcp_host),
            options,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.options.get_socket().map_or(self.options.get_host().into(), |folder| folder.to_string_lossy());
        write!(f, "{host}:{}", self.options.get_port())
    }
}

fn malformed(cause: &str) -> Unusable {
    Unusable::new(
        cause,
        "write it as postgres://user:password@host:port/database, with special characters percent-encoded",
    )
}

/// The last value of each parameter.
struct Settings(HashMap<String, String>);

impl Settings {
    /// The value of the parameter or else of the variable, after the name of the one that gave it.
    fn get(&self, parameter: &'static str, variable: &'static str) -> Option<(&'static str, String)> {
        let inherited = || env::var(variable).ok().filter(|value| !value.is_empty()).map(|value| (variable, value));
        self.0.get(parameter).map(|value| (parameter, value.clone())).or_else(inherited)
    }

    fn tls(&self, host: &str, tcp_host: &str) -> std::result::Result<Tls, Unusable> {
        let modes = "use disable, allow, prefer, require, verify-ca or verify-full";
        let parse =
            |(name, mode): (_, String)| Mode::parse(&mode).ok_or(Unusable::new(format!("{name} is unknown"), modes));
        let file = |(name, path)| NamedFile::new(name, path);
        let mode = self.get(WORDS.mode, "PGSSLMODE").map(parse).transpose()?;
        let (mode, ca) = match self.get(WORDS.ca, "PGSSLROOTCERT") {
            Some((name, ca)) if ca == "system" => match mode {
                None | Some(Mode::VerifyIdentity) => (Some(Mode::VerifyIdentity), None),
                _ => {
                    let cause = format!("{name}=system proves nothing unless the host's name is checked");
                    return Err(Unusable::new(cause, "use sslmode=verify-full"));
                }
            },
            None if mode >= Some(Mode::Required) => (mode, default_ca()),
            ca => (mode, ca.map(file)),
        };
        let mode = if mode == Some(Mode::Required) && ca.is_some() { Some(Mode::VerifyCa) } else { mode };
        let (certificate, key) = (self.get(WORDS.certificate, "PGSSLCERT"), self.get(WORDS.key, "PGSSLKEY"));
        // The certificate is for `host`, but the default depends on where the bytes go.
        let host = if mode.is_none() { tcp_host } else { host };
        Tls::new(&WORDS, host, mode, [ca, certificate.map(file), key.map(file)])
    }
}

fn default_ca() -> Option<NamedFile> {
    let path = env::home_dir()?.join(".postgresql/root.crt");
    path.exists().then(|| NamedFile::new("the default sslrootcert", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plus_stands_for_itself() {
        let options = Address::read("postgres://localhost?user=svc+etl&dbname=a+b%20c").unwrap().options;
        assert_eq!((options.get_username(), options.get_database()), ("svc+etl", Some("a+b c")));
    }

    #[test]
    fn hostaddr_never_leads_to_a_socket() {
        assert_eq!(Address::read("postgres:///db?hostaddr=127.0.0.2").unwrap().tcp_host.unwrap(), "127.0.0.2");
        let both = Address::read("postgres:///db?host=/run&hostaddr=127.0.0.2");
        assert!(both.is_err_and(|error| error.cause.contains("beside hostaddr")));
    }

    #[test]
    fn a_setting_of_tls_needs_a_value() {
        for word in ["sslmode", "sslrootcert", "sslcert", "sslkey", PASSWORD_FILE] {
            let read = Address::read(&format!("postgres://localhost/db?{word}="));
            assert!(read.is_err_and(|error| error.cause == format!("its {word} has no value")));
        }
    }
}
