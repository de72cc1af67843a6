//! The server's life: starting, the loop, and stopping.

use std::ffi::c_int;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, mem, thread};

use anyhow::{Context, Result, ensure};
use redkite_bitops::Kernels;
use redkite_engine::Core;
use redkite_engine::config::{Config, SetError, Setting};
use redkite_net::{Hub, Listeners, Waker};
use redkite_node::{Node, Options};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use tracing::{info, warn};

use crate::command_line::{Sources, VERSION};
use crate::metrics::Metrics;
use crate::network::{Network, dial};
use crate::process::service::{self, Supervisor, TransientFile};
use crate::process::{self, GapRelease, HugePages, UsageProbe, log};

/// The file descriptors kept for the log, snapshots and listeners.
const RESERVED_DESCRIPTORS: u64 = 32;
/// And those of each I/O thread.
const THREAD_DESCRIPTORS: u64 = 3;

/// Serves until told to stop.
pub fn serve(sources: &Sources) -> Result<()> {
    let mut config = sources.load()?;
    if service::should_daemonize(&config) {
        return service::daemonize(&sources.piped);
    }
    let executable = env::current_exe().unwrap_or_default().display().to_string();
    enter_dir(&config)?;
    config.dir = env::current_dir()?;
    log::start(&config)?;
    info!("Redkite {VERSION} is starting, as process {}", std::process::id());
    info!("Data lives in {}", config.dir.display());
    info!("Bitmaps use the {} kernels", Kernels::best().name());
    config.notices().for_each(|notice| info!("{notice}"));

    let possible = possible_clients(&config);
    ensure!(possible > 0, "the limit on open files (ulimit -n) leaves no room for clients");
    if possible < config.maxclients {
        warn!("Lowering maxclients to {possible}, to fit the limit on open files (ulimit -n)");
        config.maxclients = possible;
    }
    Server::start(config, executable)?.run()
}

struct Server {
    network: Network,
    node: Node,
    signals: Receiver<c_int>,
    metrics: Option<Metrics>,
    supervisor: Supervisor,
}

impl Server {
    fn start(config: Config, executable: String) -> Result<Self> {
        // Handling the last two is what keeps them from ending the process.
        let signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
        let mut network = Network::new(Hub::open(&config)?);
        let signals = relay(signals, network.hub.waker())?;
        let metrics = Metrics::start(&config, network.hub.waker())?;
        let (supervisor, pid_path) = (Supervisor::new(&config), config.pidfile.clone());

        let (waker, listeners) = (network.hub.waker(), network.hub.listeners().clone());
        let options = Options::default().waker(move || waker.wake()).on_config(move |old, new| {
            reconfigure(&listeners, old, new).map_err(|error| refusal(old, new, &error))
        });
        // Measured now, because loading starts with the node.
        let startup_bytes = process::allocated_bytes();
        let mut node = Node::start(config, options.dialer(dial))?;
        node.engine.core.process.startup_bytes = startup_bytes;
        describe_process(&mut node.engine.core, &network.hub, executable);
        process::start_releasing_memory()?;

        let (pid_file, listener) = (TransientFile::for_pid(&pid_path), supervisor.clone());
        network.farewell = Box::new(move || {
            listener.notify("STOPPING=1");
            info!("Redkite has stopped");
            drop(pid_file);
        });
        service::detach()?;
        Ok(Self { network, node, signals, metrics, supervisor })
    }

    fn run(mut self) -> Result<()> {
        let (mut is_ready, mut gaps) = (false, GapRelease::default());
        let (mut idle, mut huge_pages) = (Duration::ZERO, HugePages::default());
        let mut awaited_data = true;
        // A cluster node takes up its lease here, before the first request.
        self.node.tick()?;
        while !self.node.is_shut_down() {
            self.network.wait(&mut self.node.engine.core, idle)?;
            self.network.receive(&mut self.node.engine);
            idle = self.node.tick()?;
            if self.network.hub.take_wakeup() {
                self.answer_wakers();
            }
            idle = idle.min(self.node.release_replies());
            self.network.send(&mut self.node.engine.core);

            let core = &self.node.engine.core;
            let awaits_data = core.status().loading || core.status().link_down;
            huge_pages.set_disabled(core.config().disable_thp && !awaits_data);
            // The loaders' buffers would otherwise stay resident.
            if mem::replace(&mut awaited_data, awaits_data) && !awaits_data {
                process::release_free_memory(true);
            }
            if !is_ready && !core.status().loading {
                is_ready = true;
                self.supervisor.ready(core.config());
            }
            idle = idle.min(gaps.tick(core.now(), self.node.is_freeing()));
        }
        self.network.finish();
        // The system takes the data's memory back at once; freeing it page by page takes seconds.
        mem::forget(self.node);
        Ok(())
    }

    fn answer_wakers(&mut self) {
        if let Some(metrics) = &self.metrics {
            metrics.answer(&mut self.node.engine);
        }
        for signal in self.signals.try_iter() {
            let config = self.node.engine.core.config();
            let (name, flags) = match signal {
                SIGTERM => ("SIGTERM", config.shutdown_on_sigterm),
                SIGINT => ("SIGINT", config.shutdown_on_sigint),
                _ => continue,
            };
            info!("Shutting down on {name}");
            if self.node.shutdown(flags).is_err() {
                warn!("Still serving; SHUTDOWN NOSAVE FORCE stops the server regardless");
            }
        }
    }
}

/// Brings signals to the owner, wherever that sleeps.
fn relay(mut signals: Signals, waker: Waker) -> Result<Receiver<c_int>> {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::Builder::new().name("signals".into()).spawn(move || {
        signals.forever().try_for_each(|signal| sender.send(signal).map(|()| waker.wake()))
    })?;
    Ok(receiver)
}

fn describe_process(core: &mut Core, hub: &Hub, executable: String) {
    let probe = UsageProbe::new();
    core.process.executable = executable;
    (core.process.multiplexer, core.process.io_threads) = (hub.backend(), hub.threads());
    core.process.allocator = "slabs+mimalloc";
    core.process.probe = Some(Box::new(move || probe.measure()));
    core.process.is_sparse = Some(process::is_sparse);
    core.process.relocate = Some(process::relocate);
    core.process.purge = Some(Box::new(|| process::release_free_memory(true)));
}

/// Puts the server's own share of a `CONFIG SET` into effect, or none of it.
fn reconfigure(listeners: &Listeners, old: &Config, new: &Config) -> Result<()> {
    let possible = possible_clients(new);
    ensure!(
        possible == new.maxclients,
        "The operating system is not able to handle the specified number of clients, \
         try with {possible}"
    );
    let has_moved = old.dir != new.dir;
    if has_moved {
        enter_dir(new)?;
    }
    let outcome = listeners.reconfigure(old, new);
    match outcome {
        Ok(()) => log::apply(new),
        Err(_) if has_moved => enter_dir(old)?,
        Err(_) => {}
    }
    outcome
}

/// The reply to a `CONFIG SET` that could not be put into effect.
fn refusal(old: &Config, new: &Config, error: &anyhow::Error) -> String {
    let changed = Setting::all().map(Setting::name).find(|name| old.get(name) != new.get(name));
    format!("ERR {}", SetError::refused(changed.unwrap_or_default(), format!("{error:#}")))
}

fn enter_dir(config: &Config) -> Result<()> {
    env::set_current_dir(&config.dir)
        .with_context(|| format!("cannot use the folder {}", config.dir.display()))
}

/// How many of `maxclients` there are file descriptors for.
fn possible_clients(config: &Config) -> usize {
    let io_threads = redkite_net::thread_count(config) as u64 - 1;
    let reserved = RESERVED_DESCRIPTORS + THREAD_DESCRIPTORS * io_threads;
    let limit = process::raise_open_file_limit(config.maxclients as u64 + reserved);
    (limit.saturating_sub(reserved) as usize).min(config.maxclients)
}
