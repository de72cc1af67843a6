//! Every setting that has an effect. A setting's name is its field's, with hyphens.
//!
//! Each reads `field: Type = "default", Syntax, traits...;`, and its comment is its entry in the
//! reference.

use std::path::PathBuf;

use redkite_eviction::Policy;

use super::choices::{
    Access, AppendFsync, ChannelDefault, EndpointType, IoBackend, LogFormat, LogLevel,
    RedisRelease, Supervised, TlsAuthClients, TlsClientUser, ValueCompression,
};
use super::declare::settings;
use super::syntax::{
    Choice, Clamped, CountOrAuto, FileName, HostName, Integer, Memory, Octal, Own, Text, Words,
    YesNo,
};
use super::values::{
    ClientMemory, KeyspaceEvents, OutputLimits, Percentiles, Primary, SaveRules, ShutdownFlags,
};

const INT: i64 = i32::MAX as i64;
const LONG: i64 = i64::MAX;
const MB: i64 = 1 << 20;

settings! {
    "Network" {
        /// The addresses to listen on. `*` and `::*` mean all; one that starts with `-` is skipped
        /// if the machine lacks it.
        bind: Vec<String> = "127.0.0.1 -::1", Words, list;
        /// The local address of connections to other servers.
        bind_source_addr: String = "", Text;
        /// The TCP port, or 0 for none.
        port: u16 = "6379", Integer(0, 65535);
        /// The path of a Unix socket to listen on.
        unixsocket: PathBuf = "", Text, fixed;
        /// The Unix socket's permissions in octal, or 0 to follow the umask.
        unixsocketperm: u32 = "0", Octal, fixed;
        /// How many connections may wait to be accepted.
        tcp_backlog: i32 = "511", Integer(0, INT), fixed;
        /// Seconds of silence before TCP checks that a peer is alive, or 0 for never.
        tcp_keepalive: u64 = "300", Integer(0, INT);
        /// Threads in all, counting the one that runs commands. The others read, parse, do TLS and
        /// write. `auto` goes by the cores that the process may use.
        io_threads: usize = "1", CountOrAuto(128), fixed;
        /// How to reach sockets: `uring` is io_uring, `mio` is epoll or kqueue, and `auto` takes
        /// io_uring if the system allows it.
        io_backend: IoBackend = "auto", Choice, fixed;
        /// The port of Prometheus `/metrics`, `/healthz` and `/readyz`, on the `bind` addresses,
        /// or 0 for none.
        metrics_port: u16 = "0", Integer(0, 65535), fixed;
    }

    "Process" {
        /// Whether to run in the background.
        daemonize: bool = "no", YesNo, fixed;
        /// Whether to report readiness to systemd or Upstart. `auto` does if either asks for it.
        supervised: Supervised = "no", Choice, fixed;
        /// A file that holds the process id while the server runs.
        pidfile: PathBuf = "", Text, fixed;
        /// The log file, or empty for standard output. It is opened for each line, so it can be
        /// rotated freely.
        logfile: PathBuf = "", Text, fixed;
        /// The least important messages to log.
        loglevel: LogLevel = "notice", Choice;
        /// How each line of the log is written. `legacy` is another name for `plain`.
        log_format: LogFormat = "plain", Choice;
        /// Whether to leave keys and arguments out of logged errors of loading and replication.
        hide_user_data_from_log: bool = "no", YesNo;
        /// The number of databases.
        databases: usize = "16", Integer(1, 1 << 16), fixed;
        /// How many times a second to do periodic work, from 1 to 500.
        hz: u32 = "10", Clamped(1, 500);
        /// Whether to take transparent huge pages only while loading or syncing. They save CPU on
        /// large values, but faulting one in can stall clients for tens of milliseconds.
        disable_thp: bool = "yes", YesNo;
        /// Whether to move values out of sparse slabs in the background, so that the slabs can go
        /// back to the system. Redis's default is `no`.
        activedefrag: bool = "yes", YesNo;
        /// Seconds that a shutdown waits for replicas to catch up.
        shutdown_timeout: u64 = "10", Integer(0, INT);
        /// The options of `SHUTDOWN` to use on SIGINT.
        shutdown_on_sigint: ShutdownFlags = "default", Own, list;
        /// The options of `SHUTDOWN` to use on SIGTERM.
        shutdown_on_sigterm: ShutdownFlags = "default", Own, list;
    }

    "Access" {
        /// Whether to refuse other machines while the default user has no password.
        protected_mode: bool = "yes", YesNo;
        /// The default user's password.
        requirepass: Vec<u8> = "", Text, secret;
        /// A file of users, for `ACL LOAD` and `ACL SAVE`.
        aclfile: PathBuf = "", Text, fixed;
        /// The entries that `ACL LOG` keeps.
        acllog_max_len: usize = "128", Integer(0, LONG);
        /// The channels that a new user may use.
        acl_pubsub_default: ChannelDefault = "resetchannels", Choice;
        /// Who may run `DEBUG`.
        enable_debug_command: Access = "no", Choice, fixed;
        /// Who may change `dir` and `dbfilename` at run time.
        enable_protected_configs: Access = "no", Choice, fixed;
    }

    "TLS" {
        /// The TLS port, or 0 for none.
        tls_port: u16 = "0", Integer(0, 65535);
        /// The server's certificate chain, in PEM.
        tls_cert_file: PathBuf = "", Text;
        /// The server's private key, in PEM.
        tls_key_file: PathBuf = "", Text;
        /// The passphrase of `tls-key-file`, if that is encrypted.
        tls_key_file_pass: Vec<u8> = "", Text, secret;
        /// The certificate to show to other servers, if not `tls-cert-file`.
        tls_client_cert_file: PathBuf = "", Text;
        /// The key of `tls-client-cert-file`.
        tls_client_key_file: PathBuf = "", Text;
        /// The passphrase of `tls-client-key-file`, if that is encrypted.
        tls_client_key_file_pass: Vec<u8> = "", Text, secret;
        /// The authorities that sign the certificates of clients and other servers, in PEM.
        tls_ca_cert_file: PathBuf = "", Text;
        /// A folder of such files.
        tls_ca_cert_dir: PathBuf = "", Text;
        /// Whether clients must show a certificate.
        tls_auth_clients: TlsAuthClients = "yes", Choice;
        /// With `CN`, a client is logged in as the user that its certificate's common name names.
        tls_auth_clients_user: TlsClientUser = "off", Choice;
        /// `TLSv1.2`, `TLSv1.3` or, if empty, both. Older versions may be listed, but are not spoken.
        tls_protocols: String = "", Text;
        /// The TLS 1.2 cipher suites to allow, as an OpenSSL cipher list, or empty for all.
        tls_ciphers: String = "", Text;
        /// The TLS 1.3 cipher suites to allow, separated by colons, or empty for all.
        tls_ciphersuites: String = "", Text;
        /// Whether the server's order of cipher suites wins over the client's.
        tls_prefer_server_ciphers: bool = "no", YesNo;
        /// Whether clients may resume a session.
        tls_session_caching: bool = "yes", YesNo;
        /// How many sessions to remember.
        tls_session_cache_size: usize = "20480", Integer(0, INT);
        /// Whether a replica connects to its primary with TLS.
        tls_replication: bool = "no", YesNo;
        /// Whether cluster nodes connect to each other with TLS, and announce their TLS ports.
        tls_cluster: bool = "no", YesNo;
    }

    "Limits" {
        /// The most clients at once.
        maxclients: usize = "10000", Integer(1, u32::MAX as i64);
        /// Seconds after which an idle client is closed, or 0 for never.
        timeout: u64 = "0", Integer(0, INT);
        /// The longest argument, and the longest string value.
        proto_max_bulk_len: usize = "512mb", Memory(MB, LONG);
        /// The most input that may wait from one client.
        client_query_buffer_limit: usize = "1gb", Memory(MB, LONG);
        /// For each class of client: the output at which it is closed at once, the output at which
        /// it is closed after some seconds, and those seconds. 0 means no limit.
        client_output_buffer_limit: OutputLimits =
            "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60", Own, list;
        /// The longest reply to one command. A longer one is replaced by an error.
        max_reply_size: usize = "1gb", Memory(MB, LONG);
        /// The memory that all clients may hold, in bytes or as a percentage of `maxmemory`, before
        /// the largest are closed. 0 means no limit.
        maxmemory_clients: ClientMemory = "0", Own;
        /// The keys that client tracking remembers, or 0 for no limit.
        tracking_table_max_keys: usize = "1000000", Integer(0, LONG);
        /// Milliseconds that a script may run before other clients get `BUSY`, or 0 for no limit.
        busy_reply_threshold: u64 = "5000", Integer(0, LONG), alias("lua-time-limit");
        /// The memory that Lua may use.
        lua_memory_limit: usize = "1gb", Memory(MB, LONG);
        /// How many keys may be leased by `GETLEASE` at once.
        max_leases: usize = "100000", Integer(0, LONG);
    }

    "Memory" {
        /// The memory at which keys are evicted or writes refused, or 0 for no limit.
        maxmemory: usize = "0", Memory(0, LONG);
        /// Which keys to evict.
        maxmemory_policy: Policy = "noeviction", Choice;
        /// How many keys are compared to choose each victim.
        maxmemory_samples: usize = "5", Integer(1, 64);
        /// Whether idle values are [compressed](compression.md). `forced` is for tests.
        value_compression: ValueCompression = "yes", Choice;
        /// How long one slice of eviction may keep clients waiting, from 0 to 100.
        maxmemory_eviction_tenacity: u32 = "10", Integer(0, 100);
        /// How slowly the LFU counter climbs.
        lfu_log_factor: u32 = "10", Integer(0, INT);
        /// Idle minutes for each step down of the LFU counter, or 0 for no decay.
        lfu_decay_time: u32 = "1", Integer(0, INT);
    }

    "Encodings" {
        /// The most fields of a compact hash.
        hash_max_listpack_entries: usize = "512", Integer(0, LONG), alias("hash-max-ziplist-entries");
        /// The longest field or value of a compact hash.
        hash_max_listpack_value: usize = "64", Memory(0, LONG), alias("hash-max-ziplist-value");
        /// The most entries in a compact list, or -1 to -5 for 4 KB to 64 KB.
        list_max_listpack_size: i32 = "-2", Integer(-INT - 1, INT), alias("list-max-ziplist-size");
        /// The most members of a compact set of integers.
        set_max_intset_entries: usize = "512", Integer(0, LONG);
        /// The most members of any other compact set.
        set_max_listpack_entries: usize = "128", Integer(0, LONG);
        /// The longest member of a compact set.
        set_max_listpack_value: usize = "64", Memory(0, LONG);
        /// The most members of a compact sorted set.
        zset_max_listpack_entries: usize = "128", Integer(0, LONG), alias("zset-max-ziplist-entries");
        /// The longest member of a compact sorted set.
        zset_max_listpack_value: usize = "64", Memory(0, LONG), alias("zset-max-ziplist-value");
        /// The most entries in each node of a stream, or 0 for no limit.
        stream_node_max_entries: usize = "100", Integer(0, LONG);
        /// The most bytes in each node of a stream, or 0 for no limit.
        stream_node_max_bytes: usize = "4096", Memory(0, LONG);
        /// Seconds for which a stream remembers the ids of idempotent producers.
        stream_idmp_duration: u64 = "100", Integer(1, 86400);
        /// How many such ids a stream remembers for each producer.
        stream_idmp_maxsize: usize = "100", Integer(1, 10000);
        /// The size at which a HyperLogLog turns dense.
        hll_sparse_max_bytes: usize = "3000", Memory(0, LONG);
    }

    "Snapshots" {
        /// The folder of the data files. Other relative paths start from it.
        dir: PathBuf = ".", Text, protected;
        /// The snapshot's file. A name that ends in `.rdb` is written in Redis's format. Until
        /// this is set, a `dump.rdb` that is in `dir` at the start is kept current too.
        dbfilename: String = "dump.snap", FileName("dbfilename can't be a path, just a filename"),
            protected;
        /// Pairs of seconds and changes: save when that many of both have passed. Empty for never.
        save: SaveRules = "3600 1 300 100 60 10000", Own, list;
        /// How many snapshots to keep, counting the current one.
        snapshot_keep: usize = "1", Integer(1, INT);
        /// Whether to refuse writes while saving fails.
        stop_writes_on_bgsave_error: bool = "yes", YesNo;
        /// Whether to compress strings in RDB files.
        rdbcompression: bool = "yes", YesNo;
    }

    "Append-only log" {
        /// Whether to log every write.
        appendonly: bool = "no", YesNo;
        /// When the log is forced to disk: before each reply, once a second, or never.
        appendfsync: AppendFsync = "everysec", Choice;
        /// The log's folder, inside `dir`.
        appenddirname: String = "appendonlydir",
            FileName("appenddirname can't be a path, just a dirname"), fixed;
        /// The start of the names of the log's files.
        appendfilename: String = "appendonly.aof",
            FileName("appendfilename can't be a path, just a filename"), fixed;
        /// The growth since the last rewrite that starts the next, or 0 for never.
        auto_aof_rewrite_percentage: u64 = "100", Integer(0, INT);
        /// The size below which the log is not rewritten by itself.
        auto_aof_rewrite_min_size: u64 = "64mb", Memory(0, LONG);
        /// Whether to cut back a torn end of the log, rather than refuse to start.
        aof_load_truncated: bool = "yes", YesNo;
        /// Whether to record when each write was made, for `redkite-server restore`.
        aof_timestamp_enabled: bool = "no", YesNo;
    }

    "Monitoring" {
        /// The keyspace events to publish, as Redis's letters.
        notify_keyspace_events: KeyspaceEvents = "", Own;
        /// Microseconds from which a command enters the slow log, or -1 for never.
        slowlog_log_slower_than: i64 = "10000", Integer(-1, LONG),
            alias("commandlog-execution-slower-than");
        /// The entries that the slow log keeps.
        slowlog_max_len: usize = "128", Integer(0, LONG), alias("commandlog-slow-execution-max-len");
        /// The arguments that an entry of the slow log keeps.
        slowlog_entry_max_argc: usize = "32", Integer(2, INT);
        /// The bytes of each argument that the slow log keeps.
        slowlog_entry_max_string_len: usize = "128", Integer(1, LONG);
        /// Milliseconds from which `LATENCY` records an event, or 0 for never.
        latency_monitor_threshold: u64 = "0", Integer(0, LONG);
        /// Whether to keep a histogram of each command's latency.
        latency_tracking: bool = "yes", YesNo;
        /// The percentiles that `INFO latencystats` shows.
        latency_tracking_info_percentiles: Percentiles = "50 99 99.9", Own, list;
    }

    "Search" {
        /// The dialect of a query that names none.
        search_default_dialect: u8 = "1", Integer(1, 4);
        /// Milliseconds after which a query that names no `TIMEOUT` fails, or 0 for no limit.
        search_timeout: u64 = "5000", Integer(0, LONG);
        /// The most threads that long queries run on.
        search_workers: u32 = "2", Clamped(1, 128), fixed;
        /// The fewest bytes of a prefix, suffix or infix that match anything.
        search_min_prefix: usize = "2", Integer(1, INT);
        /// The most terms that one prefix, suffix, wildcard or fuzzy term stands for.
        search_max_prefix_expansions: usize = "200", Integer(1, INT);
        /// The greatest offset or count in the `LIMIT` of `FT.SEARCH`.
        search_max_search_results: usize = "1000000", Integer(0, LONG);
        /// The greatest offset or count in the `LIMIT` of `FT.AGGREGATE`.
        search_max_aggregate_results: usize = "2147483648", Integer(0, LONG);
        /// The most milliseconds that a cursor may lie unread.
        search_cursor_max_idle: u64 = "300000", Integer(1, INT);
    }
    "Replication" {
        /// The host and port of the primary to follow. Change it with `REPLICAOF`.
        replicaof: Option<Primary> = "", Own, list, fixed, alias("slaveof");
        /// The user that a replica logs in as.
        masteruser: String = "", Text, secret, alias("primaryuser");
        /// The password that a replica logs in with.
        masterauth: Vec<u8> = "", Text, secret, alias("primaryauth");
        /// Whether a replica refuses its clients' writes.
        replica_read_only: bool = "yes", YesNo, alias("slave-read-only");
        /// Whether a replica answers while its link is down.
        replica_serve_stale_data: bool = "yes", YesNo, alias("slave-serve-stale-data");
        /// Whether a replica leaves eviction to its primary.
        replica_ignore_maxmemory: bool = "yes", YesNo, alias("slave-ignore-maxmemory");
        /// Sentinel promotes the replica with the lowest priority, but never one with 0.
        replica_priority: u32 = "100", Integer(0, INT), alias("slave-priority");
        /// Whether Sentinel tells clients about this replica.
        replica_announced: bool = "yes", YesNo;
        /// The address that a replica reports, if not the one that it connects from.
        replica_announce_ip: String = "", Text, alias("slave-announce-ip");
        /// The port that a replica reports, if not the one that it listens on.
        replica_announce_port: u16 = "0", Integer(0, 65535), alias("slave-announce-port");
        /// What a Redis replica is taken to be when it cannot be reached to find that out.
        replica_assumed_version: RedisRelease = "6.2", Choice;
        /// How much of the stream is kept for replicas that reconnect.
        repl_backlog_size: usize = "1mb", Memory(1, LONG);
        /// Seconds without a replica after which the backlog is freed, or 0 for never.
        repl_backlog_ttl: u64 = "3600", Integer(0, INT);
        /// Seconds of silence after which a link is dropped.
        repl_timeout: u64 = "60", Integer(1, INT);
        /// Seconds between a primary's pings.
        repl_ping_replica_period: u64 = "10", Integer(1, INT), alias("repl-ping-slave-period");
        /// The replicas that must be in touch for writes to be accepted.
        min_replicas_to_write: usize = "0", Integer(0, INT), alias("min-slaves-to-write");
        /// The seconds of silence after which a replica is no longer in touch.
        min_replicas_max_lag: u64 = "10", Integer(0, INT), alias("min-slaves-max-lag");
        /// The replicas that must have a write before any client is told of it, or shown it.
        min_replicas_to_ack: usize = "0", Integer(0, INT);
        /// The milliseconds that a write waits for those replicas, before its client is closed.
        replica_ack_timeout: u64 = "5000", Integer(1, INT);
    }

    "Cluster" {
        /// Whether to speak Redis Cluster to clients.
        cluster_enabled: bool = "no", YesNo, fixed;
        /// The URLs of etcd, separated by commas. With none, this node owns every slot.
        cluster_etcd: String = "", Text, fixed;
        /// The start of this cluster's keys in etcd.
        cluster_etcd_prefix: String = "/redkite", Text, fixed;
        /// The user to log in to etcd as.
        cluster_etcd_user: String = "", Text, fixed;
        /// That user's password.
        cluster_etcd_password: String = "", Text, fixed, secret;
        /// The authorities that sign etcd's certificate, in PEM.
        cluster_etcd_ca_cert_file: PathBuf = "", Text, fixed;
        /// The certificate to show to etcd, in PEM.
        cluster_etcd_cert_file: PathBuf = "", Text, fixed;
        /// That certificate's private key, in PEM.
        cluster_etcd_key_file: PathBuf = "", Text, fixed;
        /// The file, inside `dir`, in which a node keeps its identity.
        cluster_config_file: String = "nodes.conf", Text, fixed;
        /// Milliseconds of silence after which a node is taken to have failed.
        cluster_node_timeout: u64 = "15000", Integer(0, LONG);
        /// Whether to refuse all keys while some slot has no primary.
        cluster_require_full_coverage: bool = "yes", YesNo;
        /// Whether to answer reads while the cluster is down.
        cluster_allow_reads_when_down: bool = "no", YesNo;
        /// Whether sharded pub/sub works while the cluster is down.
        cluster_allow_pubsubshard_when_down: bool = "yes", YesNo;
        /// Whether this replica never takes over by itself.
        cluster_replica_no_failover: bool = "no", YesNo, alias("cluster-slave-no-failover");
        /// For how many node timeouts a replica may have been out of touch and still take over; 0 is any.
        cluster_replica_validity_factor: u64 = "10", Integer(0, INT), alias("cluster-slave-validity-factor");
        /// The address to give to clients and other nodes.
        cluster_announce_ip: String = "", HostName;
        /// The host name to give to clients.
        cluster_announce_hostname: String = "", HostName;
        /// The port to give to clients and other nodes, if not `port`.
        cluster_announce_port: u16 = "0", Integer(0, 65535);
        /// The TLS port to give to clients and other nodes, if not `tls-port`.
        cluster_announce_tls_port: u16 = "0", Integer(0, 65535);
        /// How redirects name a node.
        cluster_preferred_endpoint_type: EndpointType = "ip", Choice;
    }
}
