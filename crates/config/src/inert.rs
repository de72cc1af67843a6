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
        flag("crash-log-enabled", "yes"),
        flag("crash-memcheck-enabled", "yes"),
    ]),
    &because("text is always compared byte by byte", [text("locale-collate", "")]),
    &because("lists are not compressed", [number("list-compress-depth", "0")]),
    &because("reads and prefetching are batched without tuning", [
        flag("io-threads-do-reads", "no"),
        number("lookahead", "16"),
        number("prefetch-batch-max-size", "16"),
        number("max-new-connections-per-cycle", "10"),
        number("max-new-tls-connections-per-cycle", "1"),
    ]),
    &because("files and payloads are always checked in full", [
        flag("rdbchecksum", "yes"),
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
        flag("cluster-allow-replica-migration", "yes"),
        number("cluster-migration-barrier", "1"),
        number("cluster-slot-migration-handoff-max-lag-bytes", "1048576"),
        number("cluster-slot-migration-write-pause-timeout", "10000"),
    ]),
    &because("these statistics are not kept", [
        text("cluster-slot-stats-enabled", "no"),
        number("cluster-compatibility-sample-ratio", "0"),
        flag("key-memory-histograms", "no"),
    ]),
    &because("there are no modules, arrays or vector sets", [
        text("enable-module-command", "no"),
        number("array-slice-size", "4096"),
        number("array-sparse-kmax", "10"),
        number("array-sparse-kmin", "5"),
        flag("vset-force-single-threaded-execution", "no"),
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
    &because("the log holds no timestamps to restore to", [only("aof-timestamp-enabled", "no")]),
    &because("an error in the log may name a key", [only("hide-user-data-from-log", "no")]),
];
