//! `cargo xtask compat`: checks that need a real Redis, real clients or an outside suite.

mod cases;
mod clients;
mod cluster;
mod documents;
mod jsonpath;
mod lua;
mod monitoring;
mod persistence;
mod preflight;
mod promises;
mod random;
mod replication;
mod tcl;
mod tools;
mod types;
mod upgrade;

use std::path::PathBuf;

use anyhow::{Result, bail};
use pico_args::Arguments;
use redkite_harness::{Peer, Profile, redkite_server};

pub use self::clients::lint as lint_clients;
pub use self::random::sample_sequences;

pub fn run(mut args: Arguments) -> Result<()> {
    let check = args.subcommand()?;
    let subject = Subject::choose(&mut args)?;
    match check.as_deref() {
        Some("cases") => cases::run(&subject, args),
        Some("clients") => clients::run(&subject, args),
        Some("cluster") => cluster::run(&subject, args),
        Some("frameworks") => clients::run_frameworks(&subject, args),
        Some("documents") => documents::run(&subject),
        Some("jsonpath") => jsonpath::run(&subject, args),
        Some("lua") => lua::run(&subject, args),
        Some("monitoring") => monitoring::run(&subject),
        Some("preflight") => preflight::run(&subject),
        Some("persistence") => persistence::run(&subject, args),
        Some("promises") => promises::run(&subject, args),
        Some("replication") => replication::run(&subject, args),
        Some("upgrade") => upgrade::run(&subject),
        Some("types") => types::run(&subject),
        Some("tools") => tools::run(&subject),
        None | Some("random") => random::run(&subject, args),
        Some("tcl") => tcl::run(&subject, args),
        Some(check) => bail!("there is no check `{check}`\n\n{}", crate::USAGE),
    }
}

/// The server under test: ours, or a peer to prove the check itself.
struct Subject {
    name: &'static str,
    program: PathBuf,
}

impl Subject {
    fn choose(args: &mut Arguments) -> Result<Self> {
        let profile = if args.contains("--release") { Profile::Release } else { Profile::Debug };
        let peer = |peer: Peer| Ok(Self { name: peer.name(), program: peer.server()? });
        match args.opt_value_from_str::<_, String>("--server")?.as_deref() {
            None | Some("redkite") => {
                Ok(Self { name: "redkite", program: redkite_server(profile)? })
            }
            Some("redis") => peer(Peer::Redis),
            Some("valkey") => peer(Peer::Valkey),
            Some(other) => bail!("--server takes redkite, redis or valkey, not `{other}`"),
        }
    }
}
