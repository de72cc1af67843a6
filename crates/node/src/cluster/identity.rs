//! The file that keeps a node's id across restarts: one line, `ID myself`. The `nodes.conf` of a
//! Redis node has such a line too, so that node's id carries over.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_cluster::{NodeId, SLOTS};

use crate::{NodeError, text_file};

pub(super) struct Identity {
    id: NodeId,
    path: PathBuf,
    is_part_of_redis_cluster: bool,
    _lock: File,
}

impl Identity {
    pub fn open(path: PathBuf) -> Result<Self, NodeError> {
        let opened = lock(&path).and_then(|file| {
            let text = io::read_to_string(&file)?;
            let found = if text.trim().is_empty() { create(&path)? } else { (parse(&text)?, file) };
            Ok((found, is_part_of_redis_cluster(&text)))
        });
        let ((id, lock), is_part) = opened.map_err(|error| failure(&path, &error))?;
        Ok(Self { id, path, is_part_of_redis_cluster: is_part, _lock: lock })
    }

    /// A node of a Redis Cluster that claimed every slot would take in the other nodes' keys.
    pub fn check_can_own_every_slot(&self) -> Result<(), NodeError> {
        if !self.is_part_of_redis_cluster {
            return Ok(());
        }
        let reason = "this is one node of a Redis Cluster, which Redkite cannot join. To move the \
                      cluster, start Redis here again and run `redkite-server move-cluster`. To \
                      serve every slot from this node alone, delete the file";
        Err(failure(&self.path, &io::Error::other(reason)))
    }

    pub fn id(&self) -> NodeId {
        self.id
    }

    pub fn replace(&mut self) -> Result<(), NodeError> {
        (self.id, self._lock) = create(&self.path).map_err(|error| failure(&self.path, &error))?;
        Ok(())
    }
}

fn failure(path: &Path, error: &io::Error) -> NodeError {
    NodeError::Cluster(format!("{}: {error}", path.display()))
}

fn lock(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    match redkite_persistence::fs::Disk::try_lock(&file, path)? {
        true => Ok(file),
        false => Err(io::Error::other(
            "another node is using this file; give each its own dir or cluster-config-file",
        )),
    }
}

fn create(path: &Path) -> io::Result<(NodeId, File)> {
    let id = NodeId::from_bytes(SmallRng::from_os_rng().random());
    text_file::replace(path, format!("{id} myself\n").as_bytes())?;
    Ok((id, lock(path)?))
}

fn parse(text: &str) -> io::Result<NodeId> {
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    let line = lines.find(|line| line.contains("myself"));
    let id = line.and_then(|line| line.split_whitespace().next());
    id.ok_or_else(|| io::Error::other("no line says myself"))?.parse().map_err(io::Error::other)
}

/// Whether the file is Redis's, and names another node or only some of the slots.
fn is_part_of_redis_cluster(text: &str) -> bool {
    let all = format!("0-{}", SLOTS - 1);
    let mut lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    lines.any(|fields| match &fields[..] {
        [_id, _address, flags, _, _, _, _, _, slots @ ..] => {
            !flags.contains("myself") || !(slots.is_empty() || *slots == [&all])
        }
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_found_however_the_file_was_saved() {
        let (id, other) = ("ab".repeat(20), "cd".repeat(20));
        for text in [
            format!("{id} myself\n"),
            format!("\u{feff}\r\n{}\tmyself\r\n", id.to_uppercase()),
            format!("{other} :1@2 master - 0 0 0 connected\n{id} :0@0 myself,master - 0 0 0\n"),
        ] {
            assert_eq!(parse(&text).unwrap().to_string(), id);
        }
        assert!(parse("ab myself").is_err() && parse(&id).is_err());
    }
}
