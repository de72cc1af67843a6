//! Every index of a server, with the aliases, dictionaries and cursors.

mod cursors;
mod entry;
mod info;
mod routes;
mod words;

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_pages::Arc;
use redkite_protocol::{Reply, Request};

use self::cursors::Cursors;
pub(crate) use self::entry::Entry;
pub use self::entry::Scan;
use self::routes::Routes;
use crate::args::Args;
use crate::commands::Dictionaries;
use crate::error::{refusal, refuse, shown};
use crate::index::Index;
use crate::schema::{Schema, flag};
use crate::{Documents, Reading, Result};

const MAX_INDEXES: usize = 10_000;
/// Queries wait this many milliseconds for a new index to fill. After that they see part of it.
const AWAITED_MS: i64 = 2000;

/// Each alias, with the name of its index.
pub(crate) type Aliases = BTreeMap<Box<[u8]>, Box<[u8]>>;

/// Every index over one database. Tell it of each change with [`key_changed`](Self::key_changed),
/// and give it time to [`fill`](Self::fill) new indexes.
pub struct Catalog {
    pub(crate) entries: Vec<Entry>,
    pub(crate) aliases: Aliases,
    pub(crate) dictionaries: Arc<Dictionaries>,
    places: BTreeMap<Box<[u8]>, usize>,
    routes: Routes,
    cursors: Cursors,
    /// No index before this place is filling.
    first_filling: usize,
    bytes: usize,
    rng: SmallRng,
}

impl Catalog {
    /// One with no index. `seed` decides the hashing of terms, so keep it secret.
    pub fn new(seed: u64) -> Self {
        Self {
            entries: Vec::new(),
            aliases: BTreeMap::new(),
            dictionaries: Arc::default(),
            places: BTreeMap::new(),
            routes: Routes::default(),
            cursors: Cursors::new(),
            first_filling: 0,
            bytes: 0,
            rng: SmallRng::seed_from_u64(seed),
        }
    }

    /// Whether there is any index.
    #[inline]
    pub fn has_indexes(&self) -> bool {
        !self.entries.is_empty()
    }

    /// The indexes with their names, oldest first.
    pub fn indexes(&self) -> impl ExactSizeIterator<Item = (&[u8], &Index)> {
        self.entries.iter().map(|entry| (&*entry.name, &entry.index))
    }

    /// The memory of everything in it.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes
    }

    /// Whether `name` is that of an index or an alias.
    pub fn contains(&self, name: &[u8]) -> bool {
        self.place(name).is_some()
    }

    fn place(&self, name: &[u8]) -> Option<usize> {
        self.places.get(name).or_else(|| self.places.get(self.aliases.get(name)?)).copied()
    }

    pub(crate) fn known(&self, name: &[u8]) -> Result<usize> {
        self.place(name).ok_or_else(|| refusal!("Unknown index name"))
    }

    pub(crate) fn recount(&mut self, place: usize) {
        let entry = &mut self.entries[place];
        self.bytes -= std::mem::replace(&mut entry.bytes, entry.index.heap_bytes());
        self.bytes += entry.bytes;
    }

    /// FT.CREATE, given the arguments after the name.
    pub fn create(&mut self, name: &[u8], arguments: Request<'_>, now: i64) -> Result {
        if self.places.contains_key(name) {
            refuse!("Index already exists");
        }
        if self.entries.len() >= MAX_INDEXES {
            refuse!("A server is limited to {MAX_INDEXES} indexes");
        }
        let index = Index::new(Arc::new(Schema::parse(arguments)?), self.rng.random());
        let (place, scans) = (self.entries.len(), !index.schema.has(flag::SKIPINITIALSCAN));
        self.entries.push(Entry::new(name, index, now));
        self.list(place);
        self.recount(place);
        if scans {
            self.start_fill(place, now + AWAITED_MS);
        }
        Ok(())
    }

    /// The prefixes that FT.CREATE with these arguments would cover, and whether it would be
    /// TEMPORARY, and so delete their keys in the end.
    pub fn reach(arguments: Request<'_>) -> Result<(Vec<Box<[u8]>>, bool)> {
        Schema::parse(arguments).map(|schema| (schema.prefixes, schema.temporary.is_some()))
    }

    fn list(&mut self, place: usize) {
        let entry = &self.entries[place];
        self.places.insert(entry.name.clone(), place);
        entry.index.schema.prefixes.iter().for_each(|prefix| self.routes.add(prefix, place));
    }

    pub(crate) fn start_fill(&mut self, place: usize, awaited_until: i64) {
        self.entries[place].start_fill(awaited_until);
        self.first_filling = self.first_filling.min(place);
    }

    /// FT.ALTER, given the arguments after the name. If `may_exist`, a field that is there already
    /// is no error.
    pub fn alter(
        &mut self,
        name: &[u8],
        arguments: Request<'_>,
        may_exist: bool,
        now: i64,
    ) -> Result {
        let (place, mut args) = (self.known(name)?, Args::new(arguments));
        let scans = !args.eat("SKIPINITIALSCAN");
        if !args.eat("SCHEMA") || !args.eat("ADD") {
            refuse!("ALTER must be followed by SCHEMA ADD");
        }
        let index = &mut self.entries[place].index;
        if may_exist && args.peek().is_some_and(|field| index.schema.find(field).is_some()) {
            return Ok(());
        }
        index.extend_schema(Arc::new(index.schema.extended(args)?));
        self.recount(place);
        if scans {
            self.start_fill(place, now + AWAITED_MS);
        }
        Ok(())
    }

    /// Removes an index, with its aliases and cursors. A large one is slow to drop.
    pub fn remove(&mut self, name: &[u8]) -> Result<Index> {
        let place = self.place(name).ok_or_else(|| refusal!("Unknown Index name"))?;
        let entry = self.entries.remove(place);
        self.aliases.retain(|_, index| *index != entry.name);
        self.close_cursors_where(|open| open.index == entry.name);
        (self.places, self.routes, self.first_filling) = Default::default();
        (0..self.entries.len()).for_each(|place| self.list(place));
        self.bytes -= entry.bytes;
        Ok(entry.index)
    }

    /// FT.ALIASADD, or if `may_exist`, FT.ALIASUPDATE.
    pub fn set_alias(&mut self, alias: &[u8], name: &[u8], may_exist: bool) -> Result {
        if !self.places.contains_key(name) {
            refuse!("Unknown index name (or name is an alias itself)");
        }
        if self.places.contains_key(alias) {
            refuse!("Alias conflicts with an existing index name");
        }
        if self.aliases.contains_key(alias) && !may_exist {
            refuse!("Alias already exists");
        }
        self.aliases.insert(alias.into(), name.into());
        Ok(())
    }

    /// FT.ALIASDEL.
    pub fn remove_alias(&mut self, alias: &[u8]) -> Result {
        self.aliases.remove(alias).map(drop).ok_or_else(|| refusal!("Alias does not exist"))
    }

    /// FT._LIST.
    pub fn write_names(&self, out: &mut Reply) {
        out.set(self.places.len());
        self.places.keys().for_each(|name| info::write_text(out, name));
    }

    /// The index of that name or alias.
    pub fn read(&self, name: &[u8]) -> Result<Reading<'_>> {
        let place = self.place(name).ok_or_else(|| refusal!("{}: no such index", shown(name)))?;
        Ok(Reading { index: &self.entries[place].index, dictionaries: &self.dictionaries })
    }

    /// Counts a query, which also keeps a TEMPORARY index alive.
    pub fn note_use(&mut self, name: &[u8], now: i64) {
        if let Some(entry) = self.place(name).map(|place| &mut self.entries[place]) {
            (entry.uses, entry.last_used) = (entry.uses + 1, now);
        }
    }

    /// A TEMPORARY index that has gone unused for its time.
    pub fn lapsed(&self, now: i64) -> Option<&[u8]> {
        let has_lapsed = |entry: &&Entry| {
            let seconds = entry.index.schema.temporary;
            seconds.is_some_and(|seconds| now - entry.last_used > i64::from(seconds) * 1000)
        };
        self.entries.iter().find(has_lapsed).map(|entry| &*entry.name)
    }

    /// Whether some index might cover `key`. It is quick, and is often wrong to say yes.
    #[inline]
    pub fn may_cover(&self, key: &[u8]) -> bool {
        self.routes.may_cover(key)
    }

    /// Brings each index up to date with whatever is at `key` now.
    pub fn key_changed(&mut self, key: &[u8], documents: &dyn Documents, now: i64) {
        for place in self.routes.covering(key) {
            self.entries[place].index.refresh(key, documents);
            self.entries[place].last_used = now;
            self.recount(place);
        }
    }

    /// Starts every index again, as when the whole database has been replaced. Returns what they
    /// were, which is slow to drop.
    pub fn refill(&mut self) -> Vec<Index> {
        let places = 0..self.entries.len();
        let restart = |place: usize| {
            let empty = self.entries[place].index.emptied();
            let old = std::mem::replace(&mut self.entries[place].index, empty);
            self.start_fill(place, i64::MAX);
            self.recount(place);
            old
        };
        places.map(restart).collect()
    }

    /// Whether [`fill`](Self::fill) may have something to do.
    #[inline]
    pub fn is_filling(&self) -> bool {
        self.first_filling < self.entries.len()
    }

    /// Makes queries wait for each fill that is under way, however long it takes.
    pub fn await_fills(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.awaited_until = i64::MAX);
    }

    /// Whether a query on `name` should wait for it to fill.
    pub fn is_awaited(&self, name: &[u8], now: i64) -> bool {
        let entry = self.place(name).map(|place| &self.entries[place]);
        entry.is_some_and(|entry| entry.fill.is_some() && now < entry.awaited_until)
    }

    /// Adds documents to the indexes that are filling, in turn, until that is done or `is_enough`.
    pub fn fill(&mut self, keys: &dyn Scan, mut is_enough: impl FnMut() -> bool) {
        let filling =
            (self.first_filling..self.entries.len()).filter(|&it| self.entries[it].fill.is_some());
        let mut filling = Vec::from_iter(filling);
        self.first_filling = filling.first().copied().unwrap_or(self.entries.len());
        // A small index must not wait for all of a large one.
        let first = self.rng.random_range(0..filling.len().max(1));
        filling.rotate_left(first);
        for place in filling {
            let entry = &mut self.entries[place];
            while entry.fill.is_some() {
                entry.fill_step(keys);
                if is_enough() {
                    return self.recount(place);
                }
            }
            self.recount(place);
        }
        self.first_filling = self.entries.len();
    }
}
