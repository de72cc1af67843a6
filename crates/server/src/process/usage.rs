//! What the process uses, and may use.

use std::cell::Cell;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use redkite_engine::Usage;
use rustix::param::{clock_ticks_per_second, page_size};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use super::allocator::{allocated_bytes, reclaimable_bytes};

/// Measures the process for `INFO`. What the system does not tell stays zero.
pub struct UsageProbe {
    page_counts: Figures,
    process: CpuMeter,
    thread: CpuMeter,
    system_memory: usize,
}

impl UsageProbe {
    /// Make it, and use it, on the thread that owns the engine.
    pub fn new() -> Self {
        #[cfg(target_os = "linux")]
        let system_memory = {
            let info = rustix::system::sysinfo();
            info.totalram as usize * info.mem_unit as usize
        };
        #[cfg(not(target_os = "linux"))]
        let system_memory = 0;
        Self {
            page_counts: Figures::open("/proc/self/statm"),
            process: CpuMeter::new(ClockId::ProcessCPUTime, "/proc/self/stat"),
            thread: CpuMeter::new(ClockId::ThreadCPUTime, "/proc/thread-self/stat"),
            system_memory,
        }
    }

    pub fn measure(&self) -> Usage {
        let mut usage = Usage::default();
        usage.allocated = allocated_bytes();
        usage.reclaimable = reclaimable_bytes();
        usage.resident = self.page_counts.get(1).unwrap_or(0) as usize * page_size();
        usage.system_memory = self.system_memory;
        (usage.user_cpu, usage.system_cpu) = self.process.read();
        (usage.main_user_cpu, usage.main_system_cpu) = self.thread.read();
        usage
    }
}

/// A line of numbers under `/proc`. It is kept open, so that it can be read when no file
/// descriptor is left.
struct Figures(Option<File>);

impl Figures {
    fn open(path: &str) -> Self {
        Self(File::open(path).ok())
    }

    /// Counts from 0, after the program's name in brackets if there is one.
    fn get(&self, index: usize) -> Option<u64> {
        let mut text = [0; 512];
        let len = self.0.as_ref()?.read_at(&mut text, 0).ok()?;
        let figures = text[..len].rsplit(|&byte| byte == b')').next()?;
        str::from_utf8(figures).ok()?.split_ascii_whitespace().nth(index)?.parse().ok()
    }
}

/// The clock gives the exact sum of user and system time, and `/proc` the latter in whole ticks.
struct CpuMeter {
    clock: ClockId,
    status: Figures,
    /// User time as last reported. A tick of system time must not make it fall.
    user: Cell<Duration>,
}

impl CpuMeter {
    const SYSTEM_TICKS: usize = 12;

    fn new(clock: ClockId, status: &str) -> Self {
        Self { clock, status: Figures::open(status), user: Cell::default() }
    }

    /// User and system time.
    fn read(&self) -> (Duration, Duration) {
        let ticks = self.status.get(Self::SYSTEM_TICKS).unwrap_or(0);
        let system = Duration::from_micros(ticks * 1_000_000 / clock_ticks_per_second());
        let total = Duration::try_from(clock_gettime(self.clock)).unwrap_or_default();
        self.user.set(self.user.get().max(total.saturating_sub(system)));
        (self.user.get(), system)
    }
}

/// Raises the limit on open files towards `wanted`, and returns the limit that now holds.
pub fn raise_open_file_limit(wanted: u64) -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, target) = (current.unwrap_or(u64::MAX), wanted.min(maximum.unwrap_or(u64::MAX)));
    let is_raised = current < target
        && setrlimit(Resource::Nofile, Rlimit { current: Some(target), maximum }).is_ok();
    if is_raised { target } else { current }
}
