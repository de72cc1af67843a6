//! What a host tells the engine of the process.

use std::time::Duration;

type Relocate = fn(&mut dyn FnMut());

/// What INFO says about the process, which only the program can know.
#[non_exhaustive]
pub struct Process {
    /// The program's path.
    pub executable: String,
    /// Forty hex digits that differ between runs. The engine makes them from its seed.
    pub run_id: String,
    /// How the program waits on sockets, such as `epoll`.
    pub multiplexer: &'static str,
    /// The threads that serve clients, counting the engine's own.
    pub io_threads: usize,
    /// The allocator's name.
    pub allocator: &'static str,
    /// The memory in use before any data or client, which counts toward `maxmemory`.
    pub startup_bytes: usize,
    /// The memory of the host's replication backlog, which counts too.
    pub host_bytes: usize,
    /// Measures the process, for INFO.
    pub probe: Option<Box<dyn Fn() -> Usage + Send>>,
    /// Gives the allocator's free memory back to the system, for MEMORY PURGE.
    pub purge: Option<Box<dyn Fn() + Send>>,
    /// Whether the allocation at an address lies in a slab so empty that it is worth moving.
    pub is_sparse: Option<fn(*const u8) -> bool>,
    /// Runs a slice of such moves, for an allocator that would otherwise refill the places they free.
    pub relocate: Option<Relocate>,
}

impl Process {
    pub(crate) fn new(run_id: String) -> Self {
        Self {
            executable: String::new(),
            run_id,
            multiplexer: "none",
            io_threads: 1,
            allocator: "unknown",
            startup_bytes: 0,
            host_bytes: 0,
            probe: None,
            purge: None,
            is_sparse: None,
            relocate: None,
        }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.probe.as_ref().map(|probe| probe()).unwrap_or_default()
    }
}

/// What the process has used. Zero stands for unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The bytes that the allocator has handed out.
    pub allocated: usize,
    /// The bytes that the allocator could give back, were its sparse slabs emptied.
    pub reclaimable: usize,
    /// The resident set, in bytes.
    pub resident: usize,
    /// The machine's memory, in bytes.
    pub system_memory: usize,
    /// User time of all threads.
    pub user_cpu: Duration,
    /// System time of all threads.
    pub system_cpu: Duration,
    /// User time of the thread that owns the engine.
    pub main_user_cpu: Duration,
    /// System time of the thread that owns the engine.
    pub main_system_cpu: Duration,
}
