//! Replacing a file that an operator owns: the configuration, or the ACL file.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path};

use redkite_persistence::fs::{Disk, FileSystem};

/// A crash leaves the old contents or the new. The permissions stay, and so does a symbolic link.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Disk.sync_folder(folder)
}
