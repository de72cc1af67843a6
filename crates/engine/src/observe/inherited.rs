//! The fields of INFO that monitoring agents have long read by name, although they were made for
//! Redis's build, forks and allocator. Each has the value that is true here.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::info::ratio;
use crate::{Core, Info};

/// How many keys of each database are looked at for `expired_stale_perc`.
const STALE_SAMPLE: usize = 500;

pub(super) fn add(core: &Core, section: &str, info: &mut Info) {
    match section {
        "server" => server(core, info),
        // There is no cluster bus.
        "clients" => info.field("cluster_connections", 0),
        "memory" => memory(core, info),
        "persistence" => {
            info.field("module_fork_in_progress", 0);
            info.field("module_fork_last_cow_size", 0);
        }
        "stats" => stats(core, info),
        _ => {}
    }
}

fn server(core: &Core, info: &mut Info) {
    let build = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, cfg!(debug_assertions));
    let build_id = BuildHasherDefault::<DefaultHasher>::default().hash_one(build);
    // As Redis has them when it is built outside its repository, and not by GCC.
    info.field("redis_git_sha1", "00000000");
    info.field("redis_git_dirty", 0);
    info.field("gcc_version", "0.0.0");
    info.field("redis_build_id", format_args!("{build_id:016x}"));
    info.field("atomicvar_api", "rust-core");
    info.field("lru_clock", core.time.seconds() & 0xff_ffff);
}

/// The allocator holds all of the resident set that is not code or stacks, so the two count as one.
fn memory(core: &Core, info: &mut Info) {
    let usage = core.process.usage();
    let (allocated, resident) = (usage.allocated, usage.resident);
    info.field("allocator_active", resident);
    info.field("allocator_resident", resident);
    for (name, part, whole) in [
        ("allocator_frag", resident, allocated),
        ("allocator_rss", resident, resident),
        ("rss_overhead", resident, resident),
    ] {
        info.field(format_args!("{name}_ratio"), format_args!("{:.2}", ratio(part, whole)));
        info.field(format_args!("{name}_bytes"), part as i64 - whole as i64);
    }
    info.field("mem_cluster_links", 0);
    info.field("active_defrag_running", u8::from(core.compaction.is_running()));
}

fn stats(core: &Core, info: &mut Info) {
    let stats = &core.stats;
    info.field("expired_stale_perc", format_args!("{:.2}", 100.0 * stale_share(core)));
    info.field("total_eviction_exceeded_time", stats.over_limit.total_ms);
    info.field("current_eviction_exceeded_time", stats.over_limit.current_ms);
    info.field("latest_fork_usec", 0);
    info.field("total_forks", 0);
    info.field("active_defrag_hits", core.compaction.total.moved);
    info.field("active_defrag_misses", core.compaction.total.left);
    // Compaction works on pages and blocks, and never by key.
    info.field("active_defrag_key_hits", 0);
    info.field("active_defrag_key_misses", 0);
    info.field("total_active_defrag_time", stats.compacting.total_ms);
    info.field("current_active_defrag_time", stats.compacting.current_ms);
}

/// An estimate of the share of the keys with a deadline that are past it and not yet removed.
fn stale_share(core: &Core) -> f64 {
    let (keyspace, now) = (&core.store.keyspace, core.time.millis);
    if keyspace.next_expiry().is_none_or(|next| next > now) {
        return 0.0;
    }
    let sample = keyspace.databases().iter().flat_map(|it| it.iter().take(STALE_SAMPLE));
    let timed = sample.filter(|item| item.deadline().is_some());
    let (stale, all) = timed
        .fold((0, 0), |(stale, all), item| (stale + usize::from(item.is_expired(now)), all + 1));
    ratio(stale, all)
}
