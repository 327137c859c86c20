//! A server and an account, from a `mysql://` URL.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rowtide_connect::{Mode, NamedFile, PASSWORD_FILE, Password, Tls, Unusable, Words, parameters};
use url::{Host, Url};

use crate::threads::Abandoned;

const PATIENCE: Duration = Duration::from_secs(30);
const FORM: &str = "write it as mysql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE&NAME=VALUE, with any of / ? # % \
                    in the password percent-encoded";
const WORDS: Words = Words {
    mode: "ssl-mode",
    disabled: "DISABLED",
    verify_ca: "VERIFY_CA",
    ca: "ssl-ca",
    certificate: "ssl-cert",
    key: "ssl-key",
};
const PARAMETERS: [&str; 5] = [WORDS.mode, WORDS.ca, WORDS.certificate, WORDS.key, PASSWORD_FILE];

/// Where to connect, how, and as whom. Neither `Display` nor `Debug` shows the password.
///
/// Its clones share what their connections have learnt of the server.
#[derive(Clone)]
pub struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) user: String,
    pub(crate) password: Password,
    database: Option<String>,
    pub(crate) tls: Arc<Tls>,
    /// Whether a login has worked only with TLS. To be refused each time would count towards locking the account.
    pub(crate) demands_tls: Arc<AtomicBool>,
    pub(crate) abandoned: Abandoned,
    pub(crate) patience: Duration,
}

/// Why a URL is no address. It quotes nothing from the URL, which may hold a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the source URL is invalid: {0}")]
pub struct AddressError(#[from] Unusable);

impl Address {
    /// Reads `mysql://USER[:PASSWORD]@HOST[:PORT][/DATABASE][?PARAMETERS]`.
    pub fn parse(url: &str) -> Result<Self, AddressError> {
        let url = Url::parse(url).map_err(|error| malformed(&format!("cannot be read ({error})")))?;
        if url.scheme() != "mysql" {
            return Err(malformed("does not start with mysql://"));
        }
        // A bare '/' or '#' in a password moves the rest of it out of the authority.
        if url.username().is_empty() || url.path().contains('@') || url.fragment().is_some() {
            return Err(malformed("names no user, or has a special character in its password"));
        }
        let host = match url.host().ok_or_else(|| malformed("names no host"))? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let [mode, ca, certificate, key, password_file] = known_parameters(&url)?;
        let modes = "use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY";
        let mode = mode.map(|mode| Mode::parse(&mode).ok_or_else(|| Unusable::new("its ssl-mode is unknown", modes)));
        let files = [(WORDS.ca, ca), (WORDS.certificate, certificate), (WORDS.key, key)];
        let files = files.map(|(name, path)| path.map(|path| NamedFile::new(name, path)));
        let password = url.password().map(|password| percent_decode_str(password).collect());
        let text = |encoded| percent_decode_str(encoded).decode_utf8_lossy().into_owned();
        Ok(Self {
            tls: Arc::new(Tls::new(&WORDS, &host, mode.transpose()?, files)?),
            host,
            port: url.port().unwrap_or(3306),
            user: text(url.username()),
            password: Password::new(password, password_file, "MYSQL_PWD")?,
            database: Some(text(url.path().trim_matches('/'))).filter(|name| !name.is_empty()),
            demands_tls: Arc::default(),
            abandoned: Abandoned::default(),
            patience: PATIENCE,
        })
    }

    /// Sets how long a statement may be silent before the server is asked about it. The default is 30 s.
    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// What to do when the server denies access, which it also does for want of TLS or of a client's certificate.
    pub fn access_fix(&self) -> String {
        let needs = match self.tls.mode() {
            Mode::Disabled => "REQUIRE SSL needs another ssl-mode",
            _ => "REQUIRE X509 also needs ssl-cert and ssl-key",
        };
        format!("check the user and the password in {}; an account with {needs}", self.password.place())
    }

    /// The database that the URL names, if any. Connections do not select it.
    pub fn database(&self) -> Option<&str> {
        self.database.as_deref()
    }
}

fn malformed(cause: &str) -> AddressError {
    Unusable::new(format!("it {cause}"), FORM).into()
}

/// The values of [`PARAMETERS`], whose names drivers write in any case, and with `-`, `_` or neither.
fn known_parameters(url: &Url) -> Result<[Option<String>; PARAMETERS.len()], AddressError> {
    let bare = |name: &str| name.to_ascii_lowercase().replace(['-', '_'], "");
    let mut values = PARAMETERS.map(|_| None);
    for (name, value) in parameters(url) {
        // Ignoring one such as tls=true would send rows in the clear against the user's word.
        let Some(index) = PARAMETERS.iter().position(|known| bare(known) == bare(&name)) else {
            return Err(malformed(&format!("has a parameter other than {}", PARAMETERS.join(", "))));
        };
        if value.is_empty() || values[index].replace(value).is_some() {
            return Err(malformed(&format!("has {} twice, or without a value", PARAMETERS[index])));
        }
    }
    Ok(values)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}@{self}", self.user)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_every_part() {
        let address = Address::parse("MySQL://a%40b:p%2F@ss@[::1]:3307/my%20shop").unwrap();
        assert_eq!(format!("{address:?}"), r#""a@b"@[::1]:3307"#);
        assert_eq!(address.password.read().unwrap(), b"p/@ss");
        assert_eq!(address.database(), Some("my shop"));
        assert_eq!(Address::parse("mysql://app@db/").unwrap().database(), None);
    }

    #[test]
    fn takes_the_spellings_of_other_drivers() {
        for (parameters, mode) in [
            ("", Mode::Preferred),
            ("ssl-mode=DISABLED", Mode::Disabled),
            ("ssl_mode=required&", Mode::Required),
            ("sslmode=require", Mode::Required),
            ("sslMode=VERIFY_IDENTITY", Mode::VerifyIdentity),
            ("SSL-MODE=verify-full", Mode::VerifyIdentity),
            ("sslmode=verify-ca&ssl_ca=ca.pem", Mode::VerifyCa),
            ("sslCa=ca.pem", Mode::VerifyCa),
        ] {
            assert_eq!(
                Address::parse(&format!("mysql://app@db?{parameters}")).unwrap().tls.mode(),
                mode,
                "{parameters}"
            );
        }
    }

    #[test]
    fn refuses_settings_that_cannot_work() {
        for (parameters, fix) in [
            ("ssl-mode=sesame", "use DISABLED, PREFERRED"),
            ("ssl-mode=VERIFY_CA", "add ssl-ca"),
            ("ssl-key=sesame", "add ssl-cert"),
            ("password-file=sesame", "keep one"),
        ] {
            let error = Address::parse(&format!("mysql://app:sesame@db?{parameters}")).unwrap_err();
            assert!(error.to_string().contains(fix) && !format!("{error:?}").contains("sesame"), "{error}");
        }
    }

    #[test]
    fn refuses_without_quoting_the_password() {
        for url in [
            "mysql://app:sesame/x@db/shop",
            "mysql://app:12/sesame@db/shop",
            "mysql://app:x@sesame/y@db/shop",
            "mysql://app:x@sesame#y@db/shop",
            "mysql://app:x@y?sesame@db/shop",
            "mysql://app@db/shop?password=sesame",
            "mysql://app:sesame@db/shop?tls=true",
            "mysql://app:sesame@db/shop?ssl-ca=",
            "mysql://app:sesame@db/shop?ssl-mode=REQUIRED&sslmode=DISABLED",
            "postgres://app:sesame@db/shop",
            "app:sesame@db",
        ] {
            let message = Address::parse(url).unwrap_err().to_string();
            assert!(message.contains("mysql://USER") && !message.contains("sesame"), "{url}: {message}");
        }
    }
}
