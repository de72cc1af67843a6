//! Search: the `FT.*` commands, and keeping the indexes in step with database 0.
//!
//! Indexes follow the journal, so writes, expiry, eviction, renames and replication need no code of
//! their own. A new index fills in slices. A query starts on this thread; one that proves long
//! waits for a thread of the host's, and runs there on a frozen index and a view of the database.

mod define;
mod documents;
mod long;
mod query;
pub(crate) mod settings;
pub(crate) mod shards;
mod words;

use std::mem;

use redkite_commands::{Acl, CommandError, Expiring, Flag, Spec};
use redkite_search::{Catalog, Documents, Error, FrozenCatalog};

use self::documents::Stored;
pub use self::long::{LongAnswer, LongQuery};
use crate::context::{Command, Context};
use crate::state::search::Search;
use crate::{Core, Info};

pub(crate) const DEFINITIONS: &[Command] = define::COMMANDS;

pub(crate) const QUERIES: &[Command] = query::COMMANDS;

pub(crate) const SETTINGS: &[Command] = settings::COMMANDS;

pub(crate) const WORDS: &[Command] = words::COMMANDS;

pub(crate) const SHARDS: &[Command] = shards::COMMANDS;

/// How long one slice of filling holds the thread.
const FILL_SLICE_NANOS: u64 = 500_000;

const ROUND_MS: i64 = 100;

const fn reads(spec: Spec) -> Spec {
    spec.flags(&[Flag::ReadOnly]).acl(&[Acl::Search])
}

const fn writes(spec: Spec) -> Spec {
    spec.flags(&[Flag::Write]).acl(&[Acl::Search])
}

const fn grows(spec: Spec) -> Spec {
    writes(spec).flags(&[Flag::DenyOom])
}

fn refused(error: Error) -> CommandError {
    CommandError::formatted(error)
}

impl Core {
    /// The journal says that `key` of database 0 has changed.
    #[inline]
    pub(crate) fn reindex(&mut self, key: &[u8]) {
        if self.search.catalog.may_cover(key) {
            let documents = Stored::whole(&self.store.keyspace[0]);
            self.search.catalog.key_changed(key, &documents, self.time.millis);
        }
    }

    /// Database 0 has been replaced.
    pub(crate) fn refill_indexes(&mut self) {
        let old = self.search.catalog.refill();
        self.search.discard(old);
    }

    /// Database 0 is about to be flushed, which takes the definitions too.
    pub(crate) fn drop_indexes(&mut self) {
        if self.search.catalog.heap_bytes() > 0 {
            let old = mem::replace(&mut self.search.catalog, Catalog::new(self.store.next_seed()));
            self.search.discard(old);
            self.refresh_journal();
        }
    }

    /// The indexes as they are now, for a snapshot, if there is anything to save.
    pub fn freeze_indexes(&self) -> Option<FrozenCatalog> {
        self.search.catalog.freeze()
    }

    /// Replaces the indexes with what `restore` adds to an empty catalog. It is also given the
    /// documents and the time. Call it after [`replace_keyspace`](Self::replace_keyspace).
    pub fn restore_indexes<T>(
        &mut self,
        restore: impl FnOnce(&mut Catalog, &dyn Documents, i64) -> T,
    ) -> T {
        self.drop_indexes();
        let documents = Stored::whole(&self.store.keyspace[0]);
        let outcome = restore(&mut self.search.catalog, &documents, self.time.millis);
        self.refresh_journal();
        outcome
    }

    /// Indexes that have been dropped, and are slow to free. There are none unless the host
    /// [has threads](Self::allow_long_queries).
    pub fn take_index_garbage(&mut self) -> Option<impl Send + 'static> {
        (!self.search.garbage.is_empty()).then(|| mem::take(&mut self.search.garbage))
    }
}

impl Context<'_> {
    /// Returns whether there is more to do at once.
    pub(crate) fn tend_indexes(&mut self) -> bool {
        let now = self.core.time.millis;
        if self.core.search.catalog.is_filling() {
            self.fill_indexes();
        }
        if !self.core.search.has_threads {
            self.answer_queued();
        }
        let core = &mut *self.core;
        if !(now + 1..=now + ROUND_MS).contains(&core.search.next_round) {
            core.search.next_round = now + ROUND_MS;
            core.search.catalog.close_idle_cursors(now);
            let may_write = core.expiring == Expiring::Remove && !core.status.loading;
            if let Some(name) =
                core.search.catalog.lapsed(now).filter(|_| may_write).map(<[u8]>::to_vec)
            {
                _ = core.drop_index(&name, true, redkite_commands::Context::at(now));
                core.read_journal(None);
            }
        }
        core.search.catalog.is_filling()
    }

    fn fill_indexes(&mut self) {
        let (keys, started) = (Stored::whole(&self.core.store.keyspace[0]), self.host.nanos());
        let is_enough = || self.host.nanos().saturating_sub(started) > FILL_SLICE_NANOS;
        self.core.search.catalog.fill(&keys, is_enough);
    }

    /// For a command that cannot wait for the index `name`.
    fn finish_fill(&mut self, name: &[u8]) {
        while self.core.search.catalog.is_awaited(name, self.core.time.millis)
            && self.core.search.catalog.is_filling()
        {
            self.fill_indexes();
        }
    }
}

pub(crate) fn info(core: &Core, info: &mut Info) {
    let Search { catalog, queue, away, long_queries, .. } = &core.search;
    info.field("search_number_of_indexes", catalog.indexes().len());
    info.field(
        "search_total_num_docs_in_indexes",
        catalog.indexes().map(|it| it.1.len()).sum::<usize>(),
    );
    info.bytes("search_used_memory_indexes", catalog.heap_bytes());
    info.field("search_indexing", u8::from(catalog.is_filling()));
    info.field("search_waiting_queries", queue.len() + away.len());
    info.field("search_total_long_queries", long_queries);
}
