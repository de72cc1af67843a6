//! INFO: its sections, and the fields that measure Redkite itself.

use std::time::Duration;

use redkite_commands::{Acl, Args, Flag, Outcome, Spec};
use redkite_protocol::Reply;

use super::inherited;
use crate::client::Modes;
use crate::client::subscriptions::Scope;
use crate::context::{Command, Context};
use crate::info::ratio;
use crate::state::stats::CommandStats;
use crate::{Client, Core, Info, REDIS_VERSION, Role};

enum Shown {
    ByDefault,
    InAll,
    ByName,
}

struct Section {
    title: &'static str,
    shown: Shown,
    write: fn(&Core, &mut Info),
}

const SECTIONS: &[Section] = &[
    Section { title: "Server", shown: Shown::ByDefault, write: server },
    Section { title: "Clients", shown: Shown::ByDefault, write: clients },
    Section { title: "Memory", shown: Shown::ByDefault, write: memory },
    Section { title: "Persistence", shown: Shown::ByDefault, write: |_, _| {} },
    Section { title: "Stats", shown: Shown::ByDefault, write: stats },
    Section { title: "Replication", shown: Shown::ByDefault, write: |_, _| {} },
    Section { title: "CPU", shown: Shown::ByDefault, write: cpu },
    Section {
        title: "Modules",
        shown: Shown::ByDefault,
        write: |core, info| crate::modules::describe(&core.table, info),
    },
    Section { title: "Commandstats", shown: Shown::InAll, write: command_stats },
    Section { title: "Errorstats", shown: Shown::ByDefault, write: error_stats },
    Section { title: "Latencystats", shown: Shown::InAll, write: latency_stats },
    Section { title: "Cluster", shown: Shown::ByDefault, write: cluster },
    Section { title: "Search", shown: Shown::ByDefault, write: crate::search::info },
    Section { title: "Keyspace", shown: Shown::ByDefault, write: keyspace },
    Section { title: "Debug", shown: Shown::ByName, write: debug },
];

pub(crate) const INFO: Command = Command {
    spec: Spec::new("info", -1, "[section [section ...]]", "Reports on the server.")
        .flags(&[Flag::Loading, Flag::Stale])
        .acl(&[Acl::Dangerous])
        .tips(&["nondeterministic_output", "request_policy:all_shards", "response_policy:special"]),
    run: info,
};

fn info(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    out.verbatim(cx.info(args.rest()));
    Ok(())
}

impl Context<'_> {
    pub(crate) fn info<'a>(&mut self, asked: impl Iterator<Item = &'a [u8]> + Clone) -> String {
        let is_asked =
            |name: &str| asked.clone().any(|it| it.eq_ignore_ascii_case(name.as_bytes()));
        let wants_all = is_asked("all") || is_asked("everything");
        let wants_default = is_asked("default") || asked.clone().next().is_none();
        self.core.memory.note_peak(self.core.used_memory(), self.core.time.millis);
        let mut info = Info::default();
        for Section { title, shown, write } in SECTIONS {
            let is_implied = match shown {
                Shown::ByDefault => wants_all || wants_default,
                Shown::InAll => wants_all,
                Shown::ByName => false,
            };
            if is_implied || is_asked(title) {
                let separator = if info.0.is_empty() { "" } else { "\r\n" };
                info.0 += &format!("{separator}# {title}\r\n");
                let name = title.to_lowercase();
                write(self.core, &mut info);
                inherited::add(self.core, &name, &mut info);
                self.core.scripting.info(&name, &mut info);
                self.host.info(self.core, &name, &mut info);
            }
        }
        info.0
    }
}

fn server(core: &Core, info: &mut Info) {
    let (config, process) = (&core.config, &core.process);
    let uptime = (core.time.millis - core.upkeep.started).max(0) / 1000;
    info.field("redis_version", REDIS_VERSION);
    info.field("redkite_version", env!("CARGO_PKG_VERSION"));
    info.field("redis_mode", core.mode());
    info.field("os", format_args!("{} {}", std::env::consts::OS, std::env::consts::ARCH));
    info.field("arch_bits", usize::BITS);
    info.field("multiplexing_api", process.multiplexer);
    info.field("process_id", std::process::id());
    info.field("process_supervised", config.supervised.name());
    info.field("run_id", &process.run_id);
    info.field("tcp_port", if config.port == 0 { config.tls_port } else { config.port });
    info.field("server_time_usec", core.time.micros);
    info.field("uptime_in_seconds", uptime);
    info.field("uptime_in_days", uptime / 86_400);
    info.field("hz", config.hz);
    info.field("configured_hz", config.hz);
    info.field("executable", &process.executable);
    info.field("config_file", config.file.clone().unwrap_or_default().display());
    info.field("io_threads", process.io_threads);
    info.field("io_threads_active", u8::from(process.io_threads > 1));
}

fn clients(core: &Core, info: &mut Info) {
    let count = |test: fn(&Client) -> bool| core.clients.iter().filter(|it| test(it)).count();
    let most = |size: fn(&Client) -> usize| core.clients.iter().map(size).max().unwrap_or(0);
    info.field("connected_clients", count(|it| it.peer.role != Role::Replica));
    info.field("maxclients", core.config.maxclients);
    info.field("client_recent_max_input_buffer", most(|it| it.traffic.buffer_capacity));
    info.field("client_recent_max_output_buffer", most(|it| it.out.heap_bytes()));
    info.field("blocked_clients", core.blocked.count);
    info.field("tracking_clients", core.tracking.clients);
    info.field("pubsub_clients", count(|it| it.modes.contains(Modes::SUBSCRIBED)));
    info.field("watching_clients", count(|it| it.watched.len() > 0));
    info.field("clients_in_timeout_table", core.blocked.alarms.len());
    info.field("leased_keys", core.leases.len());
    info.field("total_watched_keys", core.watchers.len());
    info.field("total_blocking_keys", core.blocked.by_key.len());
    info.field("total_blocking_keys_on_nokey", core.blocked.on_delete.len());
}

fn memory(core: &Core, info: &mut Info) {
    let (used, usage, peak) = (core.used_memory(), core.process.usage(), core.memory.peak);
    let (data, startup) = (core.store.keyspace.heap_bytes(), core.process.startup_bytes);
    let percent = |part, whole| format!("{:.2}%", 100.0 * ratio(part, whole));
    info.bytes("used_memory", used);
    info.bytes("used_memory_rss", usage.resident);
    info.bytes("used_memory_peak", peak);
    info.field("used_memory_peak_time", core.memory.peak_time / 1000);
    info.field("used_memory_peak_perc", percent(used, peak));
    info.field("used_memory_overhead", core.overhead());
    info.field("used_memory_startup", startup);
    info.field("used_memory_dataset", data);
    info.field("used_memory_dataset_perc", percent(data, used - startup));
    info.field("allocator_allocated", usage.allocated);
    info.bytes("total_system_memory", usage.system_memory);
    info.bytes("maxmemory", core.config.maxmemory);
    info.field("maxmemory_policy", core.config.maxmemory_policy.name());
    info.field("mem_fragmentation_ratio", format_args!("{:.2}", ratio(usage.resident, used)));
    info.field("mem_fragmentation_bytes", usage.resident as i64 - used as i64);
    info.field("mem_not_counted_for_evict", core.clients.replica_bytes);
    info.field("mem_clients_slaves", core.clients.replica_bytes);
    info.field("mem_clients_normal", core.clients.bytes - core.clients.replica_bytes);
    info.field("mem_leases", core.leases.bytes());
    info.field("mem_allocator", core.process.allocator);
    core.compression_info(info);
}

fn stats(core: &Core, info: &mut Info) {
    let (stats, data) = (&core.stats, &core.store.stats);
    let [commands, bytes_in, bytes_out, cycles, cycle_nanos] = stats.rates();
    let channels = |scope| core.pubsub.subscribers(scope).len();
    info.field("total_connections_received", stats.connections);
    info.field("total_commands_processed", stats.calls());
    info.field("instantaneous_ops_per_sec", commands as u64);
    info.field("total_net_input_bytes", stats.bytes_in);
    info.field("total_net_output_bytes", stats.bytes_out);
    info.field("instantaneous_input_kbps", format_args!("{:.2}", bytes_in / 1024.0));
    info.field("instantaneous_output_kbps", format_args!("{:.2}", bytes_out / 1024.0));
    info.field("rejected_connections", stats.rejected_connections);
    info.field("expired_subkeys", data.expired_fields);
    info.field("expired_keys", data.expired_keys);
    info.field("expired_time_cap_reached_count", stats.expiry_slices_cut);
    info.field("expire_cycle_cpu_milliseconds", stats.expiry_nanos / 1_000_000);
    info.field("evicted_keys", data.evicted_keys);
    info.field("evicted_clients", stats.evicted_clients);
    info.field("keyspace_hits", data.hits.get());
    info.field("keyspace_misses", data.misses.get());
    info.field("pubsub_channels", channels(Scope::Channel));
    info.field("pubsub_patterns", channels(Scope::Pattern));
    info.field("pubsubshard_channels", channels(Scope::Shard));
    info.field("tracking_total_keys", core.tracking.readers.len());
    info.field("tracking_total_items", core.tracking.readers.memberships());
    info.field("tracking_total_prefixes", core.tracking.prefixes.len());
    info.field("total_error_replies", stats.errors);
    info.field("total_reads_processed", stats.reads);
    info.field("total_writes_processed", stats.writes);
    info.field("client_query_buffer_limit_disconnections", stats.query_buffer_disconnections);
    info.field(
        "client_output_buffer_limit_disconnections",
        core.clients.output_limit_disconnections,
    );
    info.field("eventloop_cycles", stats.cycles.count);
    info.field("eventloop_duration_sum", stats.cycles.nanos / 1000);
    info.field(
        "eventloop_duration_cmd_sum",
        stats.commands.iter().map(|it| it.nanos / 1000).sum::<u64>(),
    );
    info.field("instantaneous_eventloop_cycles_per_sec", cycles as u64);
    info.field(
        "instantaneous_eventloop_duration_usec",
        (cycle_nanos / cycles.max(1.0) / 1000.0).ceil(),
    );
    info.field("eventloop_duration_recent_max", stats.cycles.most_recent_nanos() / 1000);
    core.users.info(info);
}

fn debug(core: &Core, info: &mut Info) {
    let cycles = &core.stats.cycles;
    info.field("eventloop_duration_aof_sum", cycles.log_nanos / 1000);
    info.field("eventloop_duration_cron_sum", cycles.tick_nanos / 1000);
    info.field("eventloop_duration_max", cycles.most_nanos / 1000);
    info.field("eventloop_cmd_per_cycle_max", cycles.most_requests);
}

fn cpu(core: &Core, info: &mut Info) {
    let usage = core.process.usage();
    let seconds = |time: Duration| format!("{:.6}", time.as_secs_f64());
    info.field("used_cpu_sys", seconds(usage.system_cpu));
    info.field("used_cpu_user", seconds(usage.user_cpu));
    // The process never forks.
    info.field("used_cpu_sys_children", seconds(Duration::ZERO));
    info.field("used_cpu_user_children", seconds(Duration::ZERO));
    info.field("used_cpu_sys_main_thread", seconds(usage.main_system_cpu));
    info.field("used_cpu_user_main_thread", seconds(usage.main_user_cpu));
}

fn command_stats(core: &Core, info: &mut Info) {
    for (entry, stats) in core.table.entries().zip(&core.stats.commands) {
        let CommandStats { calls, nanos, rejected, failed, .. } = *stats;
        if calls + rejected + failed > 0 {
            let (usec, mean) = (nanos.div_ceil(1000), nanos as f64 / 1000.0 / calls.max(1) as f64);
            info.field(
                format_args!("cmdstat_{}", entry.spec.name),
                format_args!(
                    "calls={calls},usec={usec},usec_per_call={mean:.2},\
                     rejected_calls={rejected},failed_calls={failed}"
                ),
            );
        }
    }
}

fn error_stats(core: &Core, info: &mut Info) {
    for (code, count) in &core.stats.errors_by_code {
        info.field(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

fn latency_stats(core: &Core, info: &mut Info) {
    let percentiles = &core.config.latency_tracking_info_percentiles;
    for (entry, stats) in core.table.entries().zip(&core.stats.commands) {
        if let Some(histogram) = stats.histogram.as_ref().filter(|_| core.config.latency_tracking) {
            let micros = |percent| histogram.percentile(percent) as f64 / 1000.0;
            let values: Vec<_> =
                percentiles.iter().map(|&it| format!("p{it}={:.3}", micros(it))).collect();
            info.field(
                format_args!("latency_percentiles_usec_{}", entry.spec.name),
                values.join(","),
            );
        }
    }
}

fn cluster(core: &Core, info: &mut Info) {
    info.field("cluster_enabled", u8::from(core.config.cluster_enabled));
}

fn keyspace(core: &Core, info: &mut Info) {
    let databases = core.store.keyspace.databases().iter().enumerate();
    for (index, database) in databases.filter(|(_, database)| !database.is_empty()) {
        info.field(
            format_args!("db{index}"),
            format_args!(
                "keys={},expires={},avg_ttl={},subexpiry={}",
                database.len(),
                database.expiring(),
                database.average_ttl(core.time.millis),
                database.hashes_with_timed_fields()
            ),
        );
    }
}
