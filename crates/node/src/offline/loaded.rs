//! An engine that has loaded some files, and has no way to them.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use redkite_engine::{Engine, Peer, Role};
use redkite_persistence::fs::SimulatedDisk;
use redkite_persistence::log::{Replay, Transaction};
use redkite_persistence::{FileError, Loader, StreamPlace};

use super::Offline;
use crate::host::loading;
use crate::storage::freeze;
use crate::{NodeError, NodeHost, Options};

pub(super) struct Loaded {
    pub engine: Engine<NodeHost>,
    /// Where in a replication stream the data stands.
    pub place: Option<StreamPlace>,
}

impl Loaded {
    pub fn from_snapshot(offline: &Offline<'_>, path: &Path) -> Result<Self, NodeError> {
        Self::from_base(offline, path, |loader| {
            redkite_persistence::read_file(&*offline.fs, path, loader, offline.progress)
        })
    }

    /// Loads the base and at most `transactions` more, and shows each of those to `visit`.
    pub fn from_log(
        offline: &Offline<'_>,
        replay: &mut Replay,
        transactions: u64,
        mut visit: impl FnMut(Transaction<'_>),
    ) -> Result<Self, NodeError> {
        let path = replay.path().to_owned();
        let Self { mut engine, place } =
            Self::from_base(offline, &path, |loader| replay.read_base(loader, offline.progress))?;
        let client = engine.core.connect(Peer::new(Role::Log));
        for _ in 0..transactions {
            if !loading::replay_next(&mut engine, replay, client, &mut visit)? {
                loading::check_tail(&offline.config, replay)?;
                break;
            }
            replay.report_to(offline.progress)?;
            drop(engine.core.store.keyspace.take_garbage());
        }
        let place = replay.place(place).and_then(|(place, is_exact)| is_exact.then_some(place));
        Ok(Self { engine, place })
    }

    fn from_base(
        offline: &Offline<'_>,
        path: &Path,
        read: impl FnOnce(&mut Loader) -> Result<(), FileError>,
    ) -> Result<Self, NodeError> {
        let mut config = offline.config.clone();
        if std::mem::take(&mut config.cluster_enabled) {
            config.databases = 1;
        }
        (config.replicaof, config.aclfile, config.users) = Default::default();
        let options = Options::default().file_system(SimulatedDisk::new(0)).without_threads();
        let host = NodeHost::new(&config, options)?;
        let mut engine = Engine::new(config, host, RandomState::new().hash_one(()))?;

        let store = &mut engine.core.store;
        let mut loader =
            Loader::new(store.keyspace.empty_like(), store.limits, 0).keeping_expired();
        read(&mut loader)?;
        let place = loader.place();
        loading::install(&mut engine, loader, path)?;
        Ok(Self { engine, place })
    }

    /// Returns the number of keys.
    pub fn write(
        &self,
        offline: &Offline<'_>,
        path: &Path,
        place: Option<StreamPlace>,
    ) -> Result<u64, NodeError> {
        let snapshot = freeze(&self.engine.core).place(place);
        let keys = snapshot.keys();
        snapshot.write_file(&*offline.fs, path, offline.progress)?;
        Ok(keys)
    }
}
