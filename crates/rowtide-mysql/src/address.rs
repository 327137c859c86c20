//! A server and an account, from a `mysql://` URL.

use std::fmt;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

/// Where to connect, and as whom. Neither `Display` nor `Debug` shows the password.
#[derive(Clone)]
pub struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) user: String,
    pub(crate) password: Vec<u8>,
    database: Option<String>,
}

/// Why a URL is no address. It quotes nothing from the URL, which may hold a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{0}; write it as mysql://USER:PASSWORD@HOST:PORT/DATABASE, with any of / ? # % in the password percent-encoded"
)]
pub struct AddressError(String);

impl Address {
    /// Reads `mysql://USER[:PASSWORD]@HOST[:PORT][/DATABASE]`.
    pub fn parse(url: &str) -> Result<Self, AddressError> {
        let refuse = |cause: &str| AddressError(format!("the source URL {cause}"));
        let url = Url::parse(url).map_err(|error| refuse(&format!("cannot be read ({error})")))?;
        if url.scheme() != "mysql" {
            return Err(refuse("does not start with mysql://"));
        }
        // A bare '/' or '#' in a password moves the rest of it out of the authority.
        if url.username().is_empty() || url.path().contains('@') || url.fragment().is_some() {
            return Err(refuse("names no user, or has a special character in its password"));
        }
        // Ignoring one such as ssl-mode=REQUIRED would send rows in the clear against the user's word.
        if url.query().is_some_and(|query| !query.is_empty()) {
            return Err(refuse("has parameters after a '?', and none is supported (nor is TLS)"));
        }
        let host = match url.host().ok_or_else(|| refuse("names no host"))? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let text = |encoded| percent_decode_str(encoded).decode_utf8_lossy().into_owned();
        Ok(Self {
            host,
            port: url.port().unwrap_or(3306),
            user: text(url.username()),
            password: percent_decode_str(url.password().unwrap_or_default()).collect(),
            database: Some(text(url.path().trim_matches('/'))).filter(|name| !name.is_empty()),
        })
    }

    /// The database that the URL names, if any. Connections do not select it.
    pub fn database(&self) -> Option<&str> {
        self.database.as_deref()
    }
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
        assert_eq!(address.password, b"p/@ss");
        assert_eq!(address.database(), Some("my shop"));
        assert_eq!(Address::parse("mysql://app@db/").unwrap().database(), None);
    }

    #[test]
    fn refuses_without_quoting_the_password() {
        for url in [
            "mysql://app:sesame/x@db/shop",
            "mysql://app:12/sesame@db/shop",
            "mysql://app:x@sesame/y@db/shop",
            "mysql://app:x@sesame#y@db/shop",
            "mysql://app:sesame@db/shop?ssl-mode=REQUIRED",
            "postgres://app:sesame@db/shop",
            "app:sesame@db",
        ] {
            let message = Address::parse(url).unwrap_err().to_string();
            assert!(message.contains("mysql://USER") && !message.contains("sesame"), "{url}: {message}");
        }
    }
}
