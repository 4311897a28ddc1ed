use std::{fs::File, io::Read, path::Path};

use super::{Replay, ReplayError};
use crate::{Config, Server};

impl Replay {
    /// Makes the zone as it was before its first tick, from the recorded settings and the rules that `server` knows.
    pub fn open(server: &Server, file: impl AsRef<Path>) -> Result<Self, ReplayError> {
        Self::read(server, File::open(file)?)
    }

    /// From where `file` stands.
    pub(crate) fn read(server: &Server, file: impl Read + Send + 'static) -> Result<Self, ReplayError> {
        Self::begin(file, |text| {
            let Some(config) = Config::from_recipe(text)? else { return Ok(None) };
            Ok(Some(server.settings(&config)?.zones.swap_remove(0)))
        })
    }
}
