//! Writing a file so that readers see the old content or the new, and never a part.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

/// Why a file cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("the disk is full")]
    DiskFull,
    #[error("it is a directory")]
    Directory,
    #[error("its directory does not exist")]
    NoDirectory,
    #[error(transparent)]
    Other(io::Error),
}

impl From<io::Error> for WriteError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull => Self::DiskFull,
            io::ErrorKind::IsADirectory => Self::Directory,
            io::ErrorKind::NotFound => Self::NoDirectory,
            _ => Self::Other(error),
        }
    }
}

/// A path that has been found writable. Nothing on disk changes before [`Output::write`].
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    method: Method,
}

#[derive(Debug)]
enum Method {
    /// Write a file beside the path and rename it.
    Replace,
    /// A device, a pipe or an open descriptor, which a rename would destroy or miss.
    Append,
}

impl Output {
    /// Checks that `path` can be written. A symbolic link stays, and its target gets the content.
    pub fn prepare(path: &Path) -> Result<Self, WriteError> {
        let existing = match fs::metadata(path) {
            Ok(metadata) => Some(metadata.file_type()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(WriteError::Directory);
        }
        // Opening a pipe waits for its reader, and closing it again would end the reader's input.
        if existing.is_some_and(|kind| !kind.is_fifo()) {
            OpenOptions::new().append(true).open(path)?;
        }
        match link_target(path) {
            Some(target) if existing.is_none_or(|kind| kind.is_file()) => {
                temporary_beside(&target)?;
                Ok(Self { path: target, method: Method::Replace })
            }
            _ => Ok(Self { path: path.to_owned(), method: Method::Append }),
        }
    }

    /// Stores what `content` writes. On an error, a file that was there is as it was.
    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), WriteError> {
        let fill = |file: &File| {
            let mut buffered = BufWriter::new(file);
            content(&mut buffered)?;
            buffered.flush()
        };
        match self.method {
            Method::Append => fill(&OpenOptions::new().append(true).open(&self.path)?)?,
            Method::Replace => {
                let temporary = temporary_beside(&self.path)?;
                if let Ok(previous) = fs::metadata(&self.path) {
                    temporary.as_file().set_permissions(previous.permissions())?;
                }
                fill(temporary.as_file())?;
                temporary.as_file().sync_data()?;
                temporary.persist(&self.path).map_err(|failure| failure.error)?;
            }
        }
        Ok(())
    }
}

/// Where `path` leads, whether or not a file is there. `None` if it names an open descriptor, as `/dev/stdout` does.
fn link_target(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        let directory = directory_of(&path);
        if directory.canonicalize().is_ok_and(|real| real.starts_with("/proc")) {
            return None;
        }
        path = directory.join(target);
    }
    Some(path)
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    // Opening the file here gives it the usual permissions, and keeps the temporary name out of error messages.
    let create = |name: &Path| OpenOptions::new().write(true).create_new(true).open(name);
    tempfile::Builder::new().prefix(".fold-").make_in(directory_of(path), create)
}
