//! What the engine asks of the program around it, and what that program tells the engine.

use std::io;
use std::path::Path;
use std::time::Duration;

use redkite_commands::{Args, CommandError, Family, Outcome, Spec};
use redkite_protocol::{Reply, Request};

use crate::config::Config;
use crate::{ClientId, Core, Info};

/// The handler of a command that a host adds. [`Core::caller`] is the client that sent it.
pub type HostRun<H> = fn(&mut H, &mut Core, Args<'_>, &mut Reply) -> Outcome;

/// Everything outside the engine: the clock, files and peers. Only the clock is required.
#[expect(unused_variables, reason = "the names document the methods that do nothing by default")]
pub trait Host: 'static {
    /// Unix time in microseconds.
    fn now_micros(&self) -> i64;

    /// Monotonic nanoseconds. It is read once for each command, so it should be cheap.
    fn nanos(&self) -> u64 {
        self.now_micros() as u64 * 1000
    }

    /// Stops the thread, for DEBUG SLEEP.
    fn sleep(&mut self, duration: Duration) {
        std::thread::sleep(duration);
    }

    /// The commands that this host adds.
    fn commands() -> &'static [Family<HostRun<Self>>]
    where
        Self: Sized,
    {
        &[]
    }

    /// Adds fields to the INFO section of that lower-case name. `persistence` and `replication`
    /// are wholly the host's.
    fn info(&self, core: &Core, section: &str, info: &mut Info) {
        match section {
            "persistence" => info.field("loading", u8::from(core.status().loading)),
            "replication" => {
                info.field("role", "master");
                info.field("connected_slaves", 0);
            }
            _ => {}
        }
    }

    /// Acts on CONFIG SET, after [`Core::config`] has changed. An error is the client's reply,
    /// and brings `old` back.
    fn apply_config(&mut self, core: &mut Core, old: &Config) -> Result<(), String> {
        Ok(())
    }

    /// Acts on CONFIG REWRITE. An error is the client's reply.
    fn rewrite_config(&mut self, core: &Core) -> Result<(), String> {
        Err("ERR The server is running without a config file".into())
    }

    /// Reads `aclfile`.
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Replaces `aclfile`, whole or not at all.
    fn write_file(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Packs the sources of function libraries for FUNCTION DUMP, if this host can.
    fn encode_functions(&self, sources: &[&[u8]]) -> Option<Vec<u8>> {
        None
    }

    /// Unpacks the payload of FUNCTION RESTORE.
    fn decode_functions(&self, payload: &[u8]) -> Result<Vec<Vec<u8>>, CommandError> {
        Err(CommandError::new("ERR this server cannot read dumped functions"))
    }

    /// Acts on CONFIG RESETSTAT.
    fn reset_stats(&mut self) {}

    /// Redirects or refuses a request, or all those of a transaction, while
    /// [`Status::routed`](crate::Status::routed).
    fn route(&mut self, core: &mut Core, requests: &[(&Spec, Request<'_>)]) -> Outcome {
        Ok(())
    }

    /// Where the stream of effects ends now. See [`Client::last_write`](crate::Client::last_write).
    fn write_position(&self, core: &Core) -> u64 {
        0
    }

    /// Answers a client whose [`Core::park`] ran out of time, or met CLIENT UNBLOCK.
    fn wait_ended(&mut self, core: &mut Core, client: ClientId, out: &mut Reply) {
        out.null_array();
    }

    /// A client is about to be forgotten.
    fn client_closed(&mut self, core: &mut Core, client: ClientId) {}

    /// PUBLISH or SPUBLISH has reached this server's subscribers. A host with replicas passes the
    /// request to [`Core::propagate`]; one in a cluster tells the other nodes.
    fn published(&mut self, core: &mut Core, request: Request<'_>) {}

    /// FLUSHALL has run.
    fn flushed_all(&mut self, core: &mut Core) {}

    /// A script has overrun, and other clients are about to be answered.
    fn busy_tick(&mut self, core: &mut Core) {}
}

/// A [`Host`] of any type, so that the engine's code is compiled once.
pub(crate) trait AnyHost: Host {
    fn run(
        &mut self,
        position: (u32, u32),
        core: &mut Core,
        args: Args<'_>,
        out: &mut Reply,
    ) -> Outcome;
}

impl<H: Host> AnyHost for H {
    fn run(
        &mut self,
        (family, member): (u32, u32),
        core: &mut Core,
        args: Args<'_>,
        out: &mut Reply,
    ) -> Outcome {
        (H::commands()[family as usize].commands[member as usize].run)(self, core, args, out)
    }
}
