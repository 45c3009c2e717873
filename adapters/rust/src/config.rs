//! The host's config, as far as a client needs it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use crate::{Coordinator, Error, Result};

const USUAL_PATH: &str = "~/.config/roger-wilco/host.json";

/// Where this host's daemon and coordinator are. It has no `Debug`, since it holds a secret.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub coordinator_url: Option<String>,
    pub host_id: Option<String>,
    pub credential: Option<String>,
    pub state_dir: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
}

impl Config {
    /// The file at `ROGER_WILCO_CONFIG` or the usual one, with the `ROGER_WILCO_*` variables over it.
    pub fn find() -> Result<Self> {
        let text = |name| env::var(format!("ROGER_WILCO_{name}")).ok().filter(|value| !value.is_empty());
        let place = |name| text(name).map(|value| resolve(value.as_ref(), "".as_ref()));
        let path = place("CONFIG").unwrap_or_else(|| resolve(USUAL_PATH.as_ref(), "".as_ref()));
        let (state_dir, coordinator_url) = (place("STATE_DIR"), text("COORDINATOR_URL"));
        let needs_file = state_dir.is_none() && coordinator_url.is_none();
        let file = if needs_file || path.exists() { Self::read(path)? } else { Self::default() };
        Ok(Self {
            coordinator_url: coordinator_url.or(file.coordinator_url),
            host_id: text("HOST_ID").or(file.host_id),
            credential: text("CREDENTIAL").or(file.credential),
            state_dir: state_dir.or(file.state_dir),
            ca_file: place("CA_FILE").or(file.ca_file),
        })
    }

    /// This file, and nothing from the environment but the home folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().to_owned());
        let bytes = read_file(&path)?;
        let config: Self = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
            .map_err(|cause| Error::Config(format!("{} is no host's config: {cause}", path.display())))?;
        let beside = |named: PathBuf| resolve(&named, path.parent().unwrap_or(&path));
        Ok(Self { state_dir: config.state_dir.map(beside), ca_file: config.ca_file.map(beside), ..config })
    }

    /// Where the daemon listens.
    pub fn socket(&self) -> Result<PathBuf> {
        Ok(required(&self.state_dir, "stateDir")?.join("hostd.sock"))
    }

    /// A client that acts as this host.
    pub fn coordinator(&self) -> Result<Coordinator> {
        let authority = self.ca_file.as_deref().map(read_file).transpose()?;
        let (url, credential) = (&self.coordinator_url, &self.credential);
        Coordinator::new(required(url, "coordinatorUrl")?, required(credential, "credential")?, authority.as_deref())
    }
}

fn required<'a, T>(value: &'a Option<T>, key: &str) -> Result<&'a T> {
    value.as_ref().ok_or_else(|| Error::Config(format!("The host's config has no {key}.")))
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::Config(format!("Cannot read {}: {cause}", path.display())))
}

fn resolve(path: &Path, folder: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::var_os("HOME")) {
        (Ok(rest), Some(home)) => Path::new(&home).join(rest),
        _ => folder.join(path),
    }
}
