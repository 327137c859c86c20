//! Where a password comes from.

use std::env;

use crate::{NamedFile, Unusable};

/// The URL parameter that names a file with the password.
pub const PASSWORD_FILE: &str = "password-file";
const LIMIT_KIB: u64 = 16;

/// A password, or the way to one. It has no `Debug`, so that no type that holds it can derive one.
#[derive(Clone)]
pub struct Password(Source);

#[derive(Clone)]
enum Source {
    Url(Vec<u8>),
    File(NamedFile),
    Variable(&'static str),
}

impl Password {
    /// The password in the URL, or that in the `file` which it names, or else that in the environment's `variable`.
    pub fn new(in_url: Option<Vec<u8>>, file: Option<String>, variable: &'static str) -> Result<Self, Unusable> {
        Ok(Self(match (in_url, file) {
            (Some(_), Some(_)) => {
                return Err(Unusable::new(format!("it has both a password and {PASSWORD_FILE}"), "keep one"));
            }
            (Some(password), None) => Source::Url(password),
            (None, Some(path)) => Source::File(NamedFile::of_secret(PASSWORD_FILE, path)),
            (None, None) => Source::Variable(variable),
        }))
    }

    /// The password as it is now, which is empty if there is none.
    pub fn read(&self) -> Result<Vec<u8>, Unusable> {
        match &self.0 {
            Source::Url(password) => Ok(password.clone()),
            Source::Variable(name) => Ok(env::var_os(name).unwrap_or_default().into_encoded_bytes()),
            Source::File(file) => {
                let text = file.read(LIMIT_KIB)?;
                let mut lines = text.split(|byte| b"\r\n".contains(byte));
                let first = lines.next().unwrap_or_default();
                if lines.any(|line| !line.trim_ascii().is_empty()) {
                    Err(file.fault("has more than one line", "leave only the password in it"))
                } else if first.is_empty() {
                    Err(file.fault("is empty", &format!("write the password in it, or leave {PASSWORD_FILE} out")))
                } else {
                    Ok(first.to_vec())
                }
            }
        }
    }

    /// Where to correct it when the server refuses it.
    pub fn place(&self) -> String {
        match &self.0 {
            Source::Url(_) => "the URL".into(),
            Source::File(file) => format!("{}, where spaces and quotes count too", file.name()),
            Source::Variable(name) if env::var_os(name).is_some() => (*name).into(),
            Source::Variable(name) => format!("the URL, which has none; or give it by {PASSWORD_FILE} or {name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(path: &str) -> Result<Vec<u8>, String> {
        Password::new(None, Some(path.into()), "UNSET").unwrap().read().map_err(|error| error.to_string())
    }

    fn read_file(text: &[u8]) -> Result<Vec<u8>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read(file.path().to_str().unwrap())
    }

    #[test]
    fn a_file_loses_only_its_bom_its_line_end_and_blank_lines() {
        for text in
            [" sé same ", " sé same \n", " sé same \r\n", " sé same \r", " sé same \n\n \n", "\u{FEFF} sé same \r\n"]
        {
            assert_eq!(read_file(text.as_bytes()).unwrap(), " sé same ".as_bytes(), "{text:?}");
        }
    }

    #[test]
    fn a_bad_file_is_refused_with_its_cause_and_without_its_text() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().to_str().unwrap();
        for (outcome, cause) in [
            (read_file(b"app\nsesame\n"), "more than one line"),
            (read_file(b"\n"), "is empty"),
            (read_file(b"\xFF\xFEs\0e\0"), "UTF-16"),
            (read_file(&b"sesame".repeat(3000)), "larger than 16 KiB"),
            (read(folder), "not a regular file"),
            (read(&format!("{folder}/missing")), "/missing (password-file) cannot be read"),
            (read("sesame"), "the file that password-file names cannot be read"),
            (read("/sesame"), "the file that password-file names cannot be read"),
        ] {
            let message = outcome.unwrap_err();
            assert!(message.contains(cause) && !message.contains("sesame"), "{message}");
        }
    }
}
