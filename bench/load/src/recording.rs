//! The zone's recording: how fast it grows, and how fast it replays.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

use crate::process;

/// Beside the configuration.
pub const FOLDER: &str = "recordings";

pub struct Recording(PathBuf);

impl Recording {
    /// The file is made off the tick, so it may come after the players.
    pub fn wait_for(files: &Path) -> Result<Self> {
        for _ in 0..100 {
            match fs::read_dir(files.join(FOLDER))?.next() {
                Some(file) => return Ok(Self(file?.path())),
                None => thread::sleep(Duration::from_millis(20)),
            }
        }
        bail!("the server has recorded nothing")
    }

    pub fn bytes(&self) -> Result<u64> {
        Ok(fs::metadata(&self.0)?.len())
    }

    /// Returns how many times faster than real time that was.
    pub fn replay(&self, program: &Path) -> Result<f64> {
        let start = Instant::now();
        let output = process::on_core_0(program).arg("replay").arg(&self.0).output()?;
        let (seconds, report) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stdout));
        ensure!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
        // One that stopped early replays too, but has cost less than it should.
        ensure!(report.contains("The recording is complete"), "{}", report.trim());
        let played = report.split_once(" s of play").and_then(|(before, _)| before.rsplit(' ').next());
        Ok(played.context("the replay did not say how long it played")?.parse::<f64>()? / seconds)
    }
}
