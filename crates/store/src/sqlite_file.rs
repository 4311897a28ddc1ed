//! A SQLite store's files: whether they belong together, and whether they are still where the next start will look.
//!
//! SQLite applies a write-ahead log to whatever file has the right name, which corrupts a backup that was copied there.
//! So a server keeps a stamp in the header's `application_id`, and changes it after each checkpoint. The new stamp names
//! the old one, and is the first thing in the log. If the file was stamped (3, 7), the log says (7, 2), and fits only a
//! file that says (_, 7), or (7, 2) once it has been checkpointed.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, config::DbConfig};

use super::{
    FileResult, StoreError,
    files::{self, FileId},
};

pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(3);

/// These are the endings of the write-ahead log and of its index.
pub(crate) const LOG_SUFFIXES: [&str; 2] = ["-wal", "-shm"];

/// In SQLite's header, the byte at this offset is 2 in a file that uses a write-ahead log.
const WRITE_VERSION_OFFSET: usize = 18;
const APPLICATION_ID_OFFSET: usize = 68;

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    previous: u16,
    current: u16,
}

impl Stamp {
    fn from_bits(bits: i32) -> Self {
        Self { previous: (bits >> 16) as u16, current: bits as u16 }
    }

    fn to_bits(self) -> i32 {
        i32::from(self.previous) << 16 | i32::from(self.current)
    }

    fn next(self) -> Self {
        Self { previous: self.current, current: self.current.wrapping_add(rand::random_range(1..=u16::MAX)) }
    }
}

/// This says how the file compares with its log.
enum Fit {
    /// The log has the stamp that follows the file's.
    Behind,
    /// Both have this stamp.
    Level(Stamp),
    Foreign,
}

pub(crate) struct SqliteFile {
    pub(crate) connection: Connection,
    /// Closing any descriptor of a file drops the process's POSIX locks on it, so this must outlive the connection.
    handle: File,
    path: PathBuf,
    /// These are the log and its index, once a server watches them.
    log_files: Vec<(PathBuf, Option<FileId>)>,
}

impl SqliteFile {
    /// Makes the file if there is none.
    pub(crate) fn open(path: &Path) -> FileResult<Self> {
        let log = files::with_suffix(&files::resolve(path), "-wal");
        let has_log = fs::metadata(&log).is_ok_and(|log| log.len() > 0);
        let stale_log = || {
            StoreError(format!(
                "{} is the log of another file, which was deleted or copied over, and would corrupt this one. Use \
                `sightgrid restore`, or put that file back, or delete the log to use this one as it is",
                log.display()
            ))
        };
        if has_log && !path.exists() {
            return Err(stale_log().into());
        }
        // A backup may be read-only.
        let handle = files::open_private(path).or_else(|error| File::open(path).map_err(|_| error))?;
        let connection = Connection::open(path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let mut file = Self { connection, handle, path: std::path::absolute(path)?, log_files: Vec::new() };
        if has_log {
            file.set_checkpoint_on_close(false)?;
            if matches!(file.fit()?, Fit::Foreign) {
                return Err(stale_log().into());
            }
            file.set_checkpoint_on_close(true)?;
        }
        Ok(file)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// A server calls this once the file uses a log.
    pub(crate) fn begin_watching(&mut self) -> FileResult<()> {
        // After two stamps, the log fits no copy that was made before this start.
        for _ in 0..2 {
            self.checkpoint()?;
            self.keep_stamp()?;
        }
        for suffix in LOG_SUFFIXES {
            let path = files::with_suffix(&files::resolve(&self.path), suffix);
            self.log_files.push((path.clone(), FileId::at(&path)?));
        }
        Ok(())
    }

    /// Stamps the log if there has been a checkpoint. Returns `false` if the file has been overwritten.
    pub(crate) fn keep_stamp(&mut self) -> FileResult<bool> {
        match self.fit()? {
            Fit::Behind => {}
            Fit::Level(stamp) => {
                // SQLite does not sync a partial checkpoint, and the file must never be two stamps behind.
                self.handle.sync_data()?;
                self.connection.pragma_update(None, "application_id", stamp.next().to_bits())?;
            }
            Fit::Foreign => {
                self.set_checkpoint_on_close(false)?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns whether each file that the connection has open still has its name.
    pub(crate) fn is_in_place(&self) -> io::Result<bool> {
        for (path, id) in &self.log_files {
            if FileId::at(path)? != *id {
                return Ok(false);
            }
        }
        self.has_its_name()
    }

    /// Writes all that the connection sees to a new file.
    pub(crate) fn copy_to(&self, copy: &Path) -> FileResult<()> {
        fs::create_dir_all(files::folder_of(copy))?;
        let handle = files::open_private(copy)?;
        handle.set_len(0)?;
        self.connection.execute("VACUUM INTO CAST(?1 AS TEXT)", [copy.as_os_str().as_encoded_bytes()])?;
        Ok(handle.sync_all()?)
    }

    /// Gives a copy the store's name, and keeps any other file that has taken it. The connection stays on the old files.
    pub(crate) fn replace_with(&mut self, copy: &Path) -> FileResult<()> {
        // If the file was only moved, this leaves it whole without its log.
        self.checkpoint()?;
        self.set_checkpoint_on_close(false)?;
        let path = files::resolve(&self.path);
        if !self.has_its_name()? && fs::metadata(&path).is_ok_and(|other| other.len() > 0) {
            let kept = files::new_name_beside(&path, "replaced");
            fs::rename(&path, &kept)?;
            let log = files::with_suffix(&path, "-wal");
            if FileId::at(&log)?.is_some_and(|id| self.log_files.iter().all(|(_, own)| *own != Some(id))) {
                fs::rename(&log, files::with_suffix(&kept, "-wal"))?;
            }
            log::error!(
                "the file that took the store's place is now {}: stop the server to restore it",
                kept.display()
            );
        }
        for suffix in LOG_SUFFIXES {
            files::remove_if_present(&files::with_suffix(&path, suffix))?;
        }
        Ok(files::publish(copy, &path)?)
    }

    fn has_its_name(&self) -> io::Result<bool> {
        Ok(FileId::at(&self.path)? == Some(FileId::of(&self.handle.metadata()?)))
    }

    fn fit(&mut self) -> FileResult<Fit> {
        // SQLite would delete the log of an empty file, so it is not asked before this is known.
        if read_stamp(&self.handle)?.is_none() {
            return Ok(Fit::Foreign);
        }
        // No checkpoint can go past an open reader, so the two stamps are of one moment.
        let reader = self.connection.transaction()?;
        let logged = match reader.pragma_query_value(None, "application_id", |row| row.get(0)) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => return Ok(Fit::Foreign),
            bits => Stamp::from_bits(bits?),
        };
        Ok(match read_stamp(&self.handle)? {
            Some(stamp) if stamp == logged => Fit::Level(stamp),
            Some(stamp) if stamp.current == logged.previous => Fit::Behind,
            _ => Fit::Foreign,
        })
    }

    fn checkpoint(&self) -> rusqlite::Result<()> {
        self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")
    }

    /// When it is off, closing the connection neither applies the log nor deletes it.
    fn set_checkpoint_on_close(&self, is_on: bool) -> rusqlite::Result<()> {
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !is_on).map(drop)
    }
}

/// Returns `None` if the file is not one that uses a log.
fn read_stamp(mut file: &File) -> io::Result<Option<Stamp>> {
    let mut header = [0; APPLICATION_ID_OFFSET + 4];
    file.rewind()?;
    match file.read_exact(&mut header) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        outcome => outcome?,
    }
    if header[WRITE_VERSION_OFFSET] != 2 {
        return Ok(None);
    }
    Ok(header.last_chunk().map(|bytes| Stamp::from_bits(i32::from_be_bytes(*bytes))))
}
