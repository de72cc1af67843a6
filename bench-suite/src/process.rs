//! What Linux can tell about a process, and which cores it runs on.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub const MIB: f64 = 1024.0 * 1024.0;

#[derive(Clone, Copy)]
pub enum Cores {
    /// The first core that this program may use.
    Server,
    /// The last one.
    Client,
    All,
}

/// Runs `work` on `cores`. A thread or process that it starts stays there.
pub fn on_cores<T>(cores: Cores, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let allowed = sched_getaffinity(None)?;
    let mut usable = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let core = match cores {
        Cores::Server => usable.next(),
        Cores::Client => usable.next_back(),
        Cores::All => return work(),
    };
    let mut pinned = CpuSet::new();
    pinned.set(core.context("no core is allowed")?);
    sched_setaffinity(None, &pinned)?;
    let outcome = work();
    sched_setaffinity(None, &allowed)?;
    outcome
}

/// How many cores this program may use.
pub fn cores() -> Result<usize> {
    Ok(std::thread::available_parallelism()?.get())
}

/// Lets this process and its children open thousands of connections.
pub fn raise_file_limit() -> Result<()> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    Ok(setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?)
}

/// The CPU time of all the live threads of a process, in user space and in the kernel.
pub fn cpu_time(pid: u32) -> Result<Duration> {
    let threads = numbered_entries(&format!("/proc/{pid}/task"))?;
    Ok(threads.filter_map(|thread| thread_cpu_time(pid, thread).ok()).sum())
}

/// The CPU time of one thread. The main thread's id is the process's.
pub fn thread_cpu_time(pid: u32, thread: u32) -> Result<Duration> {
    let stats = fs::read_to_string(format!("/proc/{pid}/task/{thread}/schedstat"))?;
    Ok(Duration::from_nanos(stats.split(' ').next().unwrap_or_default().parse()?))
}

/// Resident bytes.
pub fn resident(pid: u32) -> Result<f64> {
    bytes_in(pid, "status", "VmRSS:")
}

/// The most resident bytes so far.
pub fn peak_resident(pid: u32) -> Result<f64> {
    bytes_in(pid, "status", "VmHWM:")
}

/// The bytes that the forked children of a process no longer share with it.
pub fn held_by_children(pid: u32) -> Result<f64> {
    let is_child =
        |other: &u32| field(*other, "status", "PPid:").is_ok_and(|parent| parent == u64::from(pid));
    let children = numbered_entries("/proc")?.filter(|&other| other != pid).filter(is_child);
    Ok(children.filter_map(|child| bytes_in(child, "smaps_rollup", "Private_Dirty:").ok()).sum())
}

/// The processor's name and the number of cores in use.
pub fn describe_machine() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    Ok(format!("{model}, {} cores", sched_getaffinity(None)?.count()))
}

fn bytes_in(pid: u32, file: &str, label: &str) -> Result<f64> {
    Ok(field(pid, file, label)? as f64 * 1024.0)
}

fn field(pid: u32, file: &str, label: &str) -> Result<u64> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}"))?;
    let value = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
    Ok(value.with_context(|| format!("/proc/{pid}/{file} has no {label}"))?.parse()?)
}

fn numbered_entries(folder: &str) -> Result<impl Iterator<Item = u32> + use<>> {
    Ok(fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()))
}
