//! Either end of a pair restarts, and no full sync follows.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use redkite_harness::Server;

use super::{compare, start};
use crate::compat::persistence::data::{self, Features};

const SNAPSHOTS: [&str; 2] = ["--save", "3600 1"];
const LOG: [&str; 2] = ["--appendonly", "yes"];

/// The peers resume only from a snapshot, so theirs is the same in both rounds.
pub fn run(primary: &Path, replica: &Path, ours: &Path) -> Result<()> {
    for our_files in [SNAPSHOTS, LOG] {
        let files = |program| if program == ours { our_files } else { SNAPSHOTS };
        let mut primary = start(primary, &files(primary))?;
        data::fill(&mut primary.connect()?, Features::Common)?;
        let link = ["--replicaof", "127.0.0.1", &primary.port().to_string()];
        let mut replica = start(replica, &[&files(replica)[..], &link].concat())?;
        compare(&primary, &replica)?;
        // The stream has then selected a database other than the first, and does not say so again.
        let mut writer = primary.connect()?;
        writer.ok(["SELECT", "5"])?;
        writer.ok(["INCR", "before"])?;
        compare(&primary, &replica)?;

        replica.terminate()?;
        writer.ok(["INCR", "missed"])?;
        replica.restart()?;
        expect_resumed(&primary, &replica, "1").context("the replica's restart")?;
        if replica.program() == ours && our_files == LOG {
            replica.kill()?;
            writer.ok(["INCR", "missed"])?;
            replica.restart()?;
            expect_resumed(&primary, &replica, "1").context("the replica's crash")?;
        }

        primary.terminate()?;
        primary.restart()?;
        primary.connect()?.ok(["INCR", "after"])?;
        expect_resumed(&primary, &replica, "0").context("the primary's restart")?;
    }
    Ok(())
}

fn expect_resumed(primary: &Server, replica: &Server, full_syncs: &str) -> Result<()> {
    compare(primary, replica)?;
    let is_resumed = primary.connect()?.info("sync_full")? == full_syncs;
    ensure!(is_resumed, "it took a full sync:\n{}\n\n{}", primary.log_tail(), replica.log_tail());
    Ok(())
}
