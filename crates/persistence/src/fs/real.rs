//! The operating system's files.

use std::any::Any;
use std::fs::{self, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::{Arc, Once};

use rustix::io::Errno;

use super::{File, FileSystem, Mapping, Stat, mapped};

/// The real file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl FileSystem for Disk {
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(fs::File::create(path)?))
    }

    fn append(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(OpenOptions::new().append(true).open(path)?))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(fs::File::open(path)?))
    }

    fn map(&self, path: &Path) -> io::Result<Option<Box<dyn Mapping>>> {
        mapped::map(&fs::File::open(path)?)
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        match fs::metadata(path) {
            Ok(file) => Ok(Some(Stat { len: file.len(), modified: file.modified()? })),
            // A dangling link is data that cannot be read, not the absence of data.
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(folder)?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        match fs::hard_link(from, to) {
            // Some volumes have no hard links.
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                let copied = fs::copy(from, to).and_then(|_| fs::File::open(to)?.sync_data());
                copied.inspect_err(|_| drop(fs::remove_file(to)))
            }
            linked => linked,
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        static WARNING: Once = Once::new();
        let synced = fs::File::open(folder)?.sync_all();
        excuse(synced, &[Errno::INVAL, Errno::BADF], &WARNING, || {
            format!("{} cannot be synced, so a power cut may undo a save", folder.display())
        })
    }

    fn lock(&self, path: &Path) -> io::Result<Option<Box<dyn Any + Send>>> {
        let file = OpenOptions::new().create(true).append(true).open(path)?;
        Ok(Self::try_lock(&file, path)?.then(|| Box::new(file) as _))
    }
}

impl Disk {
    /// Locks `file`, which is at `path`, until it is closed. Returns false if someone else holds
    /// it. On a volume that has no locks, it warns and returns true.
    pub fn try_lock(file: &fs::File, path: &Path) -> io::Result<bool> {
        static WARNING: Once = Once::new();
        let locked = match file.try_lock() {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => return Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        };
        let risk = || format!("{} cannot be locked, so keep other servers away", path.display());
        excuse(locked, &[Errno::NOLCK], &WARNING, risk).map(|()| true)
    }
}

/// Goes on without an operation that the volume lacks, as SMB and NFS may, and says so once.
fn excuse(
    outcome: io::Result<()>,
    lacking: &[Errno],
    warning: &Once,
    risk: impl FnOnce() -> String,
) -> io::Result<()> {
    let Err(error) = outcome else { return Ok(()) };
    let is_lacking = Errno::from_io_error(&error).is_some_and(|errno| {
        lacking.contains(&errno) || [Errno::NOTSUP, Errno::NOSYS].contains(&errno)
    });
    if !is_lacking {
        return Err(error);
    }
    warning.call_once(|| tracing::warn!("On this volume {}: {error}", risk()));
    Ok(())
}

impl File for fs::File {
    fn append(&self, bytes: &[u8]) -> io::Result<usize> {
        Write::write(&mut &*self, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    #[cfg(target_os = "linux")]
    fn write_back(&self, range: std::ops::Range<u64>) {
        // On dirty pages this advice starts the write without waiting for it.
        let len = std::num::NonZero::new(range.end - range.start);
        let _ = rustix::fs::fadvise(self, range.start, len, rustix::fs::Advice::DontNeed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_volume_lacks_is_excused() {
        let outcome =
            |errno: Errno| excuse(Err(errno.into()), &[Errno::NOLCK], &Once::new(), String::new);
        assert!(outcome(Errno::NOLCK).is_ok() && outcome(Errno::NOTSUP).is_ok());
        assert!(outcome(Errno::IO).is_err());
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_folder_that_answers_einval_counts_as_synced() {
        let refusal = fs::File::open("/proc").unwrap().sync_all().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
        Disk.sync_folder(Path::new("/proc")).unwrap();
    }
}
