//! Keeps a second server off a SQLite store. The lock is not on the store itself, which an operator's commands must reach.

use std::{
    fs::{File, OpenOptions, TryLockError},
    io,
    path::{Path, PathBuf},
};

use super::files::{self, FileId};

/// The lock is a locked file beside the store, and on Linux a socket's name too, which nobody can delete.
pub(crate) struct SqliteLock {
    path: PathBuf,
    file: File,
    #[cfg(target_os = "linux")]
    _name: Option<linux::SocketName>,
}

impl SqliteLock {
    /// Returns `None` if another process has it.
    pub(crate) fn take(store: &Path) -> io::Result<Option<Self>> {
        let path = files::with_suffix(&files::resolve(store), "-lock");
        #[cfg(target_os = "linux")]
        let name = match linux::SocketName::bind(&path) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Ok(None),
            // A sandbox may forbid such sockets, and then the file has to do.
            outcome => outcome.ok(),
        };
        let Some(file) = lock_file(&path)? else { return Ok(None) };
        Ok(Some(Self {
            path,
            file,
            #[cfg(target_os = "linux")]
            _name: name,
        }))
    }

    /// Makes the file again if it has been deleted. Returns `false` if another process was quicker.
    pub(crate) fn renew(&mut self) -> io::Result<bool> {
        if FileId::at(&self.path)? == Some(FileId::of(&self.file.metadata()?)) {
            return Ok(true);
        }
        std::fs::create_dir_all(files::folder_of(&self.path))?;
        let Some(file) = lock_file(&self.path)? else { return Ok(false) };
        self.file = file;
        Ok(true)
    }
}

fn lock_file(path: &Path) -> io::Result<Option<File>> {
    let mut options = OpenOptions::new();
    // This is FILE_SHARE_READ and FILE_SHARE_WRITE. Without FILE_SHARE_DELETE, nobody can delete the file.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b11);
    let file = options.write(true).create(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        fs::File,
        io,
        os::{
            linux::net::SocketAddrExt,
            unix::net::{SocketAddr, UnixDatagram},
        },
        path::Path,
    };

    use sightgrid_support::platform::trusts_linux;
    use xxhash_rust::xxh3::xxh3_64;

    use super::{FileId, files};

    /// This is an abstract socket that is named after a file's folder and name.
    pub(crate) struct SocketName {
        _socket: UnixDatagram,
        /// While the folder is open, no other can get its inode.
        _folder: File,
    }

    impl SocketName {
        pub(crate) fn bind(path: &Path) -> io::Result<Self> {
            if !trusts_linux() {
                return Err(io::ErrorKind::Unsupported.into());
            }
            let folder = File::open(files::folder_of(path))?;
            let FileId { device, inode } = FileId::of(&folder.metadata()?);
            let file = xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes());
            let address = SocketAddr::from_abstract_name(format!("sightgrid-{device:x}-{inode:x}-{file:x}"))?;
            Ok(Self { _socket: UnixDatagram::bind_addr(&address)?, _folder: folder })
        }
    }
}
