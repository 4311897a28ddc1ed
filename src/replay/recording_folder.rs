//! A folder of recordings, kept within its bytes by deleting the oldest that has ended. Those of panics go last.

use std::{
    collections::{HashMap, VecDeque},
    fs::{self, OpenOptions},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

const EXTENSION: &str = "sgrec";
const PANIC_EXTENSION: &str = "panic.sgrec";

/// This is added to each file's size, so that the number of small ones is bounded too.
const BLOCK_BYTES: u64 = 4096;

pub(super) struct RecordingFolders {
    all: Vec<RecordingFolder>,
    /// Two spellings of one folder share an entry.
    by_folder: HashMap<PathBuf, usize>,
}

impl RecordingFolders {
    pub(super) fn open<'a>(folders: impl IntoIterator<Item = &'a Path>, max_bytes: u64) -> io::Result<Self> {
        let (mut all, mut by_folder, mut by_real_path) = (Vec::new(), HashMap::new(), HashMap::new());
        for folder in folders {
            let explain = |error: io::Error| {
                let problem = format!("the `record` folder {} cannot be used: {error}", folder.display());
                io::Error::new(error.kind(), problem)
            };
            let real_path = fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(explain)?;
            let position = *by_real_path.entry(real_path).or_insert(all.len());
            if position == all.len() {
                all.push(RecordingFolder::open(folder, max_bytes).map_err(explain)?);
            }
            by_folder.insert(folder.to_owned(), position);
        }
        Ok(Self { all, by_folder })
    }

    pub(super) fn of(&mut self, file: &Path) -> &mut RecordingFolder {
        &mut self.all[self.by_folder[file.parent().expect("a recording is in a folder")]]
    }
}

pub(super) struct RecordingFolder {
    max_bytes: u64,
    bytes: u64,
    /// Each file comes with its size.
    running: HashMap<PathBuf, u64>,
    /// The oldest come first, here and in `panicked`.
    ended: VecDeque<(PathBuf, u64)>,
    panicked: VecDeque<(PathBuf, u64)>,
}

impl RecordingFolder {
    /// A recording's name says what and when, and its random end keeps two apart.
    pub(super) fn new_path(folder: &Path, zone: &str) -> PathBuf {
        let plain = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
        let mut zone: String = zone.chars().map(plain).collect();
        zone.truncate(zone.floor_char_boundary(128));
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        folder.join(format!("{zone}-{time}-{:06x}.{EXTENSION}", rand::random::<u32>() >> 8))
    }

    fn open(folder: &Path, max_bytes: u64) -> io::Result<Self> {
        let trial = folder.join(format!(".trial-{:x}", rand::random::<u64>()));
        fs::write(&trial, "").and_then(|()| fs::remove_file(&trial))?;
        let mut found = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, about) = (entry.path(), entry.metadata()?);
            if about.is_file() && path.extension().is_some_and(|extension| extension == EXTENSION) {
                found.push((about.modified()?, path, about.len() + BLOCK_BYTES));
            }
        }
        found.sort();
        let bytes = found.iter().map(|(.., bytes)| bytes).sum();
        let found = found.into_iter().map(|(_, path, bytes)| (path, bytes));
        let (panicked, ended) = found.partition(|(path, _)| path.to_string_lossy().ends_with(PANIC_EXTENSION));
        Ok(Self { max_bytes, bytes, running: HashMap::new(), ended, panicked })
    }

    /// The file is opened each time, because there may be more rooms than descriptors.
    pub(super) fn append(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let is_new = !self.running.contains_key(path);
        let more = bytes.len() as u64 + if is_new { BLOCK_BYTES } else { 0 };
        while self.bytes + more > self.max_bytes {
            let full = || io::Error::other("those still being written fill the folder's `recording_mib`");
            let (oldest, size) = self.ended.pop_front().or_else(|| self.panicked.pop_front()).ok_or_else(full)?;
            log::info!("deleting {oldest:?}, to keep its folder within `recording_mib`");
            match fs::remove_file(&oldest) {
                Err(error) if error.kind() != ErrorKind::NotFound => log::warn!("cannot delete {oldest:?}: {error}"),
                _ => self.bytes -= size,
            }
        }
        let mut options = OpenOptions::new();
        options.append(true).create_new(is_new);
        // A recording holds players' chat.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
        let mut file = options.open(path)?;
        *self.running.entry(path.into()).or_default() += more;
        self.bytes += more;
        file.write_all(bytes)
    }

    pub(super) fn finish(&mut self, path: &Path, ends_in_panic: bool) {
        let Some((path, bytes)) = self.running.remove_entry(path) else { return };
        let marked = path.with_extension(PANIC_EXTENSION);
        if ends_in_panic && fs::rename(&path, &marked).is_ok() {
            log::error!("the panic is recorded in {marked:?}");
            self.panicked.push_back((marked, bytes));
        } else {
            self.ended.push_back((path, bytes));
        }
    }
}
