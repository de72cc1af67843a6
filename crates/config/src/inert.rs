//! The settings of Redis and Valkey that have no counterpart here, grouped by the reason.

use super::declare::{Setting, Storage};
use super::syntax::{Memory, Syntax, YesNo};

const fn flag(name: &'static str, default: &'static str) -> Setting {
    Setting::new(name, default, Storage::Inert(|text| YesNo.parse(text, None).map(drop)))
}

const fn number(name: &'static str, default: &'static str) -> Setting {
    let check = |text: &[u8]| Memory(0, i64::MAX).parse(text, None::<&u64>).map(drop);
    Setting::new(name, default, Storage::Inert(check))
}

/// A number that may also be -1, for "off".
const fn signed(name: &'static str, default: &'static str) -> Setting {
    let check = |text: &[u8]| match text {
        b"-1" => Ok(()),
        _ => Memory(0, i64::MAX).parse(text, None::<&u64>).map(drop),
    };
    Setting::new(name, default, Storage::Inert(check))
}

const fn text(name: &'static str, default: &'static str) -> Setting {
    Setting::new(name, default, Storage::Inert(|_| Ok(())))
}

/// A setting whose other values would promise safety that Redkite does not give.
const fn only(name: &'static str, default: &'static str) -> Setting {
    Setting::new(name, default, Storage::Refused)
}

const fn because<const N: usize>(reason: &'static str, mut group: [Setting; N]) -> [Setting; N] {
    let mut index = 0;
    while index < N {
        group[index].doc = reason;
        index += 1;
    }
    group
}

#[rustfmt::skip]
pub(crate) static INERT: &[&[Setting]] = &[
    &because("large values are always freed in the background", [
        flag("lazyfree-lazy-eviction", "no"),
        flag("lazyfree-lazy-expire", "no"),
        flag("lazyfree-lazy-server-del", "no"),
        flag("lazyfree-lazy-user-del", "no"),
        flag("lazyfree-lazy-user-flush", "no"),
        flag("replica-lazy-flush", "no").alias("slave-lazy-flush"),
    ]),
    &because("compaction paces itself", [
        number("active-defrag-cycle-us", "500"),
        number("active-defrag-cycle-min", "1"),
        number("active-defrag-cycle-max", "25"),
        number("active-defrag-ignore-bytes", "104857600"),
        number("active-defrag-max-scan-fields", "1000"),
        number("active-defrag-threshold-lower", "10"),
        number("active-defrag-threshold-upper", "100"),
    ]),
    &because("tables grow a page at a time and never rehash", [flag("activerehashing", "yes")]),
    &because("keys expire when they are due, not by sampling", [
        number("active-expire-effort", "1"),
        flag("dynamic-hz", "yes"),
    ]),
    &because("the server never forks, and does not use jemalloc", [
        flag("jemalloc-bg-thread", "yes"),
        text("ignore-warnings", ""),
    ]),
    &because("the service manager sets CPU affinity and OOM scores", [
        text("server-cpulist", "").alias("server_cpulist"),
        text("bio-cpulist", "").alias("bio_cpulist"),
        text("aof-rewrite-cpulist", "").alias("aof_rewrite_cpulist"),
        text("bgsave-cpulist", "").alias("bgsave_cpulist"),
        text("oom-score-adj", "no"),
        text("oom-score-adj-values", "0 200 800").list(),
    ]),
    &because("the process keeps its title and shows no logo", [
        flag("set-proc-title", "yes"),
        text("proc-title-template", "{title} {listen-addr} {server-mode}"),
        flag("always-show-logo", "no"),
    ]),
    &because("the log goes to logfile or standard output", [
        flag("syslog-enabled", "no"),
        text("syslog-ident", "redis"),
        text("syslog-facility", "local0"),
        text("log-timestamp-format", "legacy"),
        flag("crash-log-enabled", "yes"),
        flag("crash-memcheck-enabled", "yes"),
    ]),
    &because("text is always compared byte by byte", [text("locale-collate", "")]),
    &because("lists are not compressed", [number("list-compress-depth", "0")]),
    &because("reads and prefetching are batched without tuning", [
        flag("io-threads-do-reads", "no"),
        number("lookahead", "16"),
        number("events-per-io-thread", "2").hidden(),
        flag("io-threads-always-active", "no").hidden(),
        number("min-io-threads-avoid-copy-reply", "7").hidden(),
        number("min-string-size-avoid-copy-reply", "16384").hidden(),
        number("min-string-size-avoid-copy-reply-threaded", "65536").hidden(),
        number("loading-process-events-interval-bytes", "2097152").hidden(),
        number("prefetch-batch-max-size", "16"),
        number("max-new-connections-per-cycle", "10"),
        number("max-new-tls-connections-per-cycle", "1"),
    ]),
    &because("files and payloads are always checked in full", [
        flag("rdbchecksum", "yes"),
        text("rdb-version-check", "strict"),
        text("sanitize-dump-payload", "no"),
        number("aof-load-corrupt-tail-max-size", "0"),
    ]),
    &because("the log always starts from a snapshot, and syncs as appendfsync says", [
        flag("aof-use-rdb-preamble", "yes"),
        flag("no-appendfsync-on-rewrite", "no"),
    ]),
    &because("the saver paces its own writes", [
        flag("aof-rewrite-incremental-fsync", "yes"),
        flag("rdb-save-incremental-fsync", "yes"),
        number("rdb-key-save-delay", "0").hidden(),
        number("key-load-delay", "0").hidden(),
    ]),
    &because("a full sync always streams at once, with no file", [
        flag("repl-diskless-sync", "yes"),
        number("repl-diskless-sync-delay", "5"),
        number("repl-diskless-sync-max-replicas", "0"),
        text("repl-diskless-load", "disabled"),
        number("replica-full-sync-buffer-limit", "0"),
        flag("repl-rdb-channel", "yes"),
        flag("dual-channel-replication-enabled", "no"),
        flag("rdb-del-sync-files", "no"),
        flag("repl-disable-tcp-nodelay", "no"),
    ]),
    &because("a replica reports a write that it cannot apply", [
        text("propagation-error-behavior", "ignore"),
        flag("replica-ignore-disk-write-errors", "no"),
    ]),
    &because("nodes agree through etcd, with no cluster bus", [
        number("cluster-port", "0"),
        number("cluster-announce-bus-port", "0"),
        text("cluster-announce-human-nodename", ""),
        number("cluster-link-sendbuf-limit", "0"),
        number("cluster-blacklist-ttl", "60"),
        text("cluster-config-save-behavior", "sync"),
        number("cluster-manual-failover-timeout", "5000"),
        number("cluster-message-gossip-perc", "10").hidden(),
        number("cluster-ping-interval", "0").hidden(),
        number("cluster-slot-migration-log-max-len", "1000"),
        signed("slot-migration-max-failover-repl-bytes", "0"),
        flag("cluster-allow-replica-migration", "yes"),
        number("cluster-migration-barrier", "1"),
        number("cluster-slot-migration-handoff-max-lag-bytes", "1048576"),
        number("cluster-slot-migration-write-pause-timeout", "10000"),
    ]),
    &because("these statistics are not kept", [
        text("cluster-slot-stats-enabled", "no"),
        number("cluster-compatibility-sample-ratio", "0"),
        flag("key-memory-histograms", "no"),
        signed("commandlog-request-larger-than", "1048576"),
        number("commandlog-large-request-max-len", "128"),
        signed("commandlog-reply-larger-than", "1048576"),
        number("commandlog-large-reply-max-len", "128"),
    ]),
    &because("the types are built in, and need no tuning", [
        text("enable-module-command", "no"),
        number("array-slice-size", "4096"),
        number("array-sparse-kmax", "10"),
        number("array-sparse-kmin", "5"),
        flag("vset-force-single-threaded-execution", "no"),
        number("ts-num-threads", "3"),
        text("ts-libmr-protocol", "INTERNAL"),
    ]),
    &because("a filter or a time series gets its settings from the command that creates it", [
        only("bf-error-rate", "0.01"),
        only("bf-expansion-factor", "2"),
        only("bf-initial-size", "100"),
        only("cf-bucket-size", "2"),
        only("cf-expansion-factor", "1"),
        only("cf-initial-size", "1024"),
        only("cf-max-expansions", "32"),
        only("cf-max-iterations", "20"),
        only("ts-chunk-size-bytes", "4096"),
        only("ts-compaction-policy", ""),
        only("ts-duplicate-policy", "block"),
        only("ts-encoding", "compressed"),
        only("ts-ignore-max-time-diff", "0"),
        only("ts-ignore-max-val-diff", "0"),
        only("ts-retention-policy", "0"),
    ]),
    &because("the server always answers as Redis does", [
        flag("extended-redis-compatibility", "no"),
        text("availability-zone", ""),
    ]),
    &because("each table has a secret seed of its own", [text("hash-seed", "")]),
    &because("sockets are plain TCP, or Unix sockets of the server's own group", [
        flag("mptcp", "no"),
        flag("repl-mptcp", "no"),
        text("rdma-bind", "").list(),
        signed("rdma-completion-vector", "-1"),
        number("rdma-rx-size", "1048576"),
        text("unixsocketgroup", ""),
    ]),
    &because("certificates are read again by CONFIG SET", [number("tls-auto-reload-interval", "0")]),
    &because("Lua always has the same sandbox", [
        flag("lua-enable-insecure-api", "no").alias("lua-enable-deprecated-api").hidden(),
    ]),
    &because("it is for debugging Redis or Valkey", [
        flag("aof-disable-auto-gc", "no").hidden(),
        text("debug-context", "").hidden(),
        flag("enable-debug-assert", "no").hidden(),
        flag("use-exit-on-panic", "no").hidden(),
        number("watchdog-period", "0").hidden(),
    ]),
    &because("Redis itself no longer uses it", [
        number("list-max-ziplist-entries", "512"),
        number("list-max-ziplist-value", "64"),
        flag("lua-replicate-commands", "yes"),
    ]),
    &because("key exchange uses elliptic curves", [text("tls-dh-params-file", "")]),
    &because("a session lasts until the cache drops it", [
        number("tls-session-cache-timeout", "300"),
    ]),
    &because("sockets are not marked", [only("socket-mark-id", "0")]),
    &because("keys expire even while a tool imports data", [only("import-mode", "no")]),
    &because("clients connect by TCP or a Unix socket, not RDMA", [only("rdma-port", "0")]),
    &because("a cluster has one database", [only("cluster-databases", "1")]),
    &because("a cluster gives every client the same addresses", [
        only("cluster-announce-client-ipv4", ""),
        only("cluster-announce-client-ipv6", ""),
        only("cluster-announce-client-port", "0"),
        only("cluster-announce-client-tls-port", "0"),
    ]),
];
