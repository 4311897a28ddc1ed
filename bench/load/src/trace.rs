//! Real players' motion, from a CSV file.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
    rc::Rc,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;

use crate::pb::Pose;

const HEADER: &str = "step,player,x,y,z,yaw,pitch";
/// A longer track is cut into pieces of a minute, so that a few recorded players can stand for many.
const PIECE_STEPS: usize = 600;

/// Each track has a pose for every tenth of a second, and two at least.
pub struct Trace {
    tracks: Vec<Rc<[Pose]>>,
}

impl Trace {
    /// A name that ends in `.gz` is a compressed file's.
    pub fn read(path: &Path) -> Result<Self> {
        let mut file: Box<dyn Read> = Box::new(File::open(path)?);
        if path.extension().is_some_and(|extension| extension == "gz") {
            file = Box::new(GzDecoder::new(file));
        }
        let mut lines = BufReader::new(file).lines();
        ensure!(lines.next().transpose()?.as_deref() == Some(HEADER), "the first line must be {HEADER}");
        let mut players: BTreeMap<i32, BTreeMap<i32, Pose>> = BTreeMap::new();
        for (line, number) in lines.zip(2..) {
            let (step, player, pose) = parse(&line?).with_context(|| format!("line {number}"))?;
            players.entry(player).or_default().insert(step, pose);
        }
        let mut tracks = Vec::new();
        for steps in players.into_values() {
            let poses: Vec<_> = steps.into_values().collect();
            let length = poses.len().min(PIECE_STEPS);
            if length >= 2 {
                tracks.extend(poses.chunks_exact(length).map(Rc::from));
            }
        }
        ensure!(!tracks.is_empty(), "no player has two steps");
        Ok(Self { tracks })
    }

    /// Players share the tracks if there are too few.
    pub fn track(&self, player: usize) -> Rc<[Pose]> {
        self.tracks[player % self.tracks.len()].clone()
    }

    /// No pose is farther than this many metres from the origin on the x or the z axis.
    pub fn reach(&self) -> u32 {
        let poses = self.tracks.iter().flat_map(|track| track.iter());
        poses.map(|pose| pose.x.unsigned_abs().max(pose.z.unsigned_abs())).max().unwrap_or(0) / 100 + 1
    }
}

fn parse(line: &str) -> Result<(i32, i32, Pose)> {
    let numbers: Vec<i32> = line.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let [step, player, x, y, z, yaw, pitch] = numbers[..] else { bail!("expected the columns {HEADER}") };
    let [yaw, pitch] = [yaw, pitch].map(|angle| angle.rem_euclid(1024).cast_unsigned());
    Ok((step, player, Pose { x, y, z, yaw, pitch, roll: 0 }))
}
