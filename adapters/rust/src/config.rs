//! The host's config, as far as a client needs it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use crate::{Coordinator, Error, Result};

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
    /// The file at `ROGER_WILCO_CONFIG` or the usual one, with `ROGER_WILCO_STATE_DIR` over it.
    pub fn find() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let path = variable("ROGER_WILCO_CONFIG").unwrap_or_else(|| "~/.config/roger-wilco/host.json".into());
        let path = resolve(&path, Path::new(""));
        let state_dir = variable("ROGER_WILCO_STATE_DIR").map(|folder| resolve(&folder, Path::new("")));
        let config = if state_dir.is_some() && !path.exists() { Self::default() } else { Self::read(path)? };
        Ok(Self { state_dir: state_dir.or(config.state_dir), ..config })
    }

    /// This file, and nothing from the environment but the home folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let config: Self = serde_json::from_slice(&read_file(path)?)
            .map_err(|cause| Error::Config(format!("{} is no host's config: {cause}", path.display())))?;
        let beside = |named: PathBuf| resolve(&named, path.parent().unwrap_or(path));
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
