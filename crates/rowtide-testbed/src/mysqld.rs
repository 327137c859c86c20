//! Finds the source server's program, and installs it if need be.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};

use crate::program::inspect;
use crate::{RELEASE_VARIABLE, Release, conda, mariadb};

const PATH_VARIABLE: &str = "ROWTIDE_MYSQLD";

/// A MySQL or MariaDB server program that runs.
#[derive(Clone, Debug)]
pub(crate) struct Mysqld {
    pub path: PathBuf,
    pub release: Release,
}

impl Mysqld {
    /// The server that the environment chooses.
    pub fn under_test() -> Result<Self> {
        static FOUND: OnceLock<Result<Mysqld>> = OnceLock::new();
        let found = FOUND.get_or_init(|| match env::var(RELEASE_VARIABLE) {
            Ok(name) => Self::of(name.parse().with_context(|| format!("correct {RELEASE_VARIABLE}"))?),
            Err(_) => Self::best(),
        });
        found.as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn of(release: Release) -> Result<Self> {
        Self::find(release)?.with_context(|| {
            format!(
                "no MySQL {release} found: set {PATH_VARIABLE} to the path of its mysqld, or let micromamba, mamba, \
                 conda or pixi install it from conda-forge"
            )
        })
    }

    /// The folder under which its programs, plugins and messages lie.
    pub fn base_folder(&self) -> &Path {
        self.path.ancestors().nth(2).unwrap_or(&self.path)
    }

    /// The program that the user named, or else MySQL 8.4, any server that the system has, or its MariaDB package.
    fn best() -> Result<Self> {
        if let Some(named) = Self::named()? {
            return Ok(named);
        }
        let found = Self::find(Release::Mysql84)?.or_else(|| Self::on_the_system().next());
        found.map_or_else(|| Self::of(Release::MariaDb), Ok)
    }

    /// `None` if it takes conda, and there is none.
    fn find(release: Release) -> Result<Option<Self>> {
        if let Some(found) = Self::named()?.into_iter().chain(Self::on_the_system()).find(|it| it.release == release) {
            return Ok(Some(found));
        }
        let path = match release.conda_package() {
            Some(package) => conda::bin_folder(package)?.map(|folder| folder.join("mysqld")),
            None => Some(mariadb::unpack().with_context(|| format!("set {PATH_VARIABLE} to the path of mariadbd"))?),
        };
        path.as_deref().map(Self::at).transpose()
    }

    fn named() -> Result<Option<Self>> {
        let named = env::var_os(PATH_VARIABLE).map(|path| Self::at(path.as_ref()));
        named.transpose().with_context(|| format!("set {PATH_VARIABLE} to the path of mysqld or mariadbd"))
    }

    fn on_the_system() -> impl Iterator<Item = Self> {
        let paths = |name| which::which_all(name).into_iter().flatten().chain([Path::new("/usr/sbin").join(name)]);
        ["mysqld", "mariadbd"].into_iter().flat_map(paths).filter_map(|path| Self::at(&path).ok())
    }

    fn at(path: &Path) -> Result<Self> {
        let (path, version) = inspect(path, None)?;
        let release = Release::of_version(&version);
        Ok(Self {
            release: release.with_context(|| format!("{} is no MySQL server: {version}", path.display()))?,
            path,
        })
    }
}
