//! How much memory is in use, `maxmemory`, and the MEMORY command.

use redkite_commands::{Access, Args, CommandError, Evicted, Flag, Keys, Outcome, Spec};
use redkite_protocol::Reply;

use crate::Core;
use crate::context::{Command, Context};
use crate::info::{human_bytes, ratio};

pub(crate) const COMMANDS: &[Command] = &[USAGE, STATS, DOCTOR, MALLOC_STATS, PURGE];

/// No key is much smaller than this, so it turns bytes to free into steps of eviction.
const SMALLEST_KEY: usize = 16;

impl Core {
    /// The data, the clients' buffers, and what the program says that it holds.
    pub fn used_memory(&self) -> usize {
        self.store.keyspace.heap_bytes() + self.overhead()
    }

    pub(crate) fn overhead(&self) -> usize {
        self.process.startup_bytes
            + self.process.host_bytes
            + self.clients.bytes
            + self.leases.bytes()
            + self.search.catalog.heap_bytes()
            + self.store.keyspace.compression().opened_bytes()
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        self.memory.is_exhausted
    }

    /// Evicts a slice, if over `maxmemory`. Returns whether there is more to evict.
    pub(crate) fn make_room(&mut self) -> bool {
        let counted = self.used_memory() - self.clients.replica_bytes;
        if counted > self.config.maxmemory {
            self.compress_urgently(counted - self.config.maxmemory);
        }
        let Self { config, status, memory, store, .. } = &*self;
        // Evicting adds to the replicas' buffers, so counting them would feed on itself.
        let overhead = self.overhead() - self.clients.replica_bytes;
        let (data, maxmemory) = (store.keyspace.heap_bytes(), config.maxmemory);
        let is_exempt = status.loading || status.replica && config.replica_ignore_maxmemory;
        if data + overhead <= maxmemory || is_exempt || self.pause.stops_writes() {
            self.memory.is_exhausted = data + overhead > maxmemory && !is_exempt;
            self.memory.data_after_eviction = Some(data);
            self.memory.settled_at = Some(self.store.dirty());
            return false;
        }
        // A large write pays for the room that it took, however many small keys that is.
        let growth = memory.data_after_eviction.map_or(0, |before| data.saturating_sub(before));
        let steps = match config.maxmemory_eviction_tenacity as usize {
            100 => usize::MAX,
            tenacity => 16 + 10 * tenacity * tenacity.max(10) + growth / SMALLEST_KEY,
        };
        let limit = maxmemory.saturating_sub(overhead);
        let evicted =
            self.store.evict(limit, self.config.maxmemory_samples, self.time.millis, steps);
        self.memory.is_exhausted = evicted == Evicted::NothingLeft || overhead > maxmemory;
        self.memory.data_after_eviction = Some(self.store.keyspace.heap_bytes());
        self.memory.settled_at = None;
        if !self.store.journal.is_empty() {
            self.read_journal(None);
        }
        evicted == Evicted::Unfinished
    }
}

const FROM_EVERY_SHARD: &[&str] =
    &["nondeterministic_output", "request_policy:all_shards", "response_policy:special"];

const USAGE: Command = Command {
    spec: Spec::new("memory|usage", -3, "key [SAMPLES count]", "Gives the bytes that a key takes.")
        .flags(&[Flag::ReadOnly])
        .keys(&[Keys::at(2, Access::RO)]),
    run: |cx, mut args, out| {
        let key = args.key()?;
        // Sizes are kept exactly, so there is nothing to sample.
        while args.eat("SAMPLES") {
            if args.next::<i64>()? < 0 {
                return Err(CommandError::SYNTAX);
            }
        }
        args.finish()?;
        match cx.core.db().peek(key) {
            Some(item) => out.count(item.heap_bytes()),
            None => out.null(),
        }
        Ok(())
    },
};

const STATS: Command = Command {
    spec: Spec::new("memory|stats", 2, "", "Says what the memory is used for.")
        .tips(FROM_EVERY_SHARD),
    run: stats,
};

fn stats(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let (used, usage) = (core.used_memory(), core.process.usage());
    core.memory.note_peak(used, core.time.millis);
    let (data, startup) = (core.store.keyspace.heap_bytes(), core.process.startup_bytes);
    let keys: usize = core.store.keyspace.databases().iter().map(|database| database.len()).sum();
    let sizes = [
        ("peak.allocated", core.memory.peak),
        ("total.allocated", used),
        ("startup.allocated", startup),
        ("replication.backlog", core.process.host_bytes),
        ("clients.slaves", core.clients.replica_bytes),
        ("clients.normal", core.clients.bytes - core.clients.replica_bytes),
        ("overhead.total", core.overhead()),
        ("keys.count", keys),
        ("keys.bytes-per-key", data.checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", data),
        ("allocator.allocated", usage.allocated),
        ("allocator.resident", usage.resident),
        ("fragmentation.bytes", usage.resident.saturating_sub(used)),
    ];
    let ratios = [
        ("dataset.percentage", 100.0 * ratio(data, used - startup)),
        ("peak.percentage", 100.0 * ratio(used, core.memory.peak)),
        ("fragmentation", ratio(usage.resident, used)),
    ];
    out.map(sizes.len() + ratios.len());
    for (name, size) in sizes {
        out.bulk(name.as_bytes());
        out.count(size);
    }
    for (name, ratio) in ratios {
        out.bulk(name.as_bytes());
        out.double(ratio);
    }
    Ok(())
}

const DOCTOR: Command = Command {
    spec: Spec::new("memory|doctor", 2, "", "Points out unusual uses of memory.")
        .tips(FROM_EVERY_SHARD),
    run: doctor,
};

fn doctor(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    /// Smaller amounts are not worth anyone's attention.
    const NOTABLE: usize = 32 << 20;
    let core = &*cx.core;
    let used = core.used_memory();
    let findings = [
        (core.memory.peak.saturating_sub(used), "more was in use at the peak than is now"),
        (
            core.process.usage().resident.saturating_sub(used),
            "is resident beyond what is in use; a running snapshot or the allocator holds it",
        ),
        (core.clients.bytes, "is in clients' buffers; see tot-mem in CLIENT LIST"),
    ];
    let notable = findings.into_iter().filter(|&(bytes, _)| bytes > NOTABLE.max(used / 2));
    let report: String =
        notable.map(|(bytes, what)| format!("{} {what}.\n", human_bytes(bytes))).collect();
    out.verbatim(if report.is_empty() {
        "Nothing is unusual about the use of memory.\n"
    } else {
        &report
    });
    Ok(())
}

const MALLOC_STATS: Command = Command {
    spec: Spec::new("memory|malloc-stats", 2, "", "Gives the allocator's figures.")
        .tips(FROM_EVERY_SHARD),
    run: |cx, _, out| {
        let (allocator, usage) = (cx.core.process.allocator, cx.core.process.usage());
        let (allocated, resident, reclaimable) =
            (usage.allocated, usage.resident, usage.reclaimable);
        let (is_compacting, moved) =
            (cx.core.compaction.is_running(), cx.core.compaction.total.moved);
        out.verbatim(format!(
            "allocator: {allocator}\nallocated: {allocated}\nresident: {resident}\n\
             reclaimable: {reclaimable}\ncompacting: {is_compacting}\nblocks moved: {moved}\n"
        ));
        Ok(())
    },
};

const PURGE: Command = Command {
    spec: Spec::new("memory|purge", 2, "", "Has the allocator give free memory back.")
        .tips(&["request_policy:all_shards", "response_policy:all_succeeded"]),
    run: |cx, _, out| {
        if let Some(purge) = &cx.core.process.purge {
            purge();
        }
        out.ok();
        Ok(())
    },
};
