//! One moment of the keyspace, for a saver on another thread.

use std::sync::Arc;

use redkite_encodings::table::{FrozenTable, Table};

use crate::stored::Object;
use crate::storing::decompressed;
use crate::{Database, Item, Stamp, Value, ValueRef};

/// A value this large may be in pages of its own, which the saver should release one by one.
const MIN_HANDED_OVER: usize = 16 << 10;

/// What [`Keyspace::freeze`](crate::Keyspace::freeze) gives. No later write changes it.
#[derive(Clone)]
pub struct Frozen(Vec<FrozenDatabase>);

impl Frozen {
    pub(crate) fn of(databases: &[Database], views: &Arc<()>) -> Self {
        let filled = databases.iter().enumerate().filter(|(_, database)| !database.is_empty());
        let freeze = |(index, database): (usize, &Database)| FrozenDatabase {
            index,
            _view: views.clone(),
            keys: database.len(),
            expiring: database.expiring(),
            hashes_with_timed_fields: database.hashes_with_timed_fields(),
            seed: database.seed(),
            tables: database.tables().iter().map(Table::freeze).collect(),
        };
        Self(filled.map(freeze).collect())
    }

    /// The databases that have keys, in order.
    pub fn databases(&self) -> &[FrozenDatabase] {
        &self.0
    }

    /// Gives up the databases that have keys, in order.
    pub fn into_databases(self) -> Vec<FrozenDatabase> {
        self.0
    }
}

/// One database of a [`Frozen`] keyspace.
#[derive(Clone)]
pub struct FrozenDatabase {
    /// Its number.
    pub index: usize,
    /// Tells the keyspace that it is still shared.
    _view: Arc<()>,
    /// How many keys it has, expired ones included.
    pub keys: usize,
    /// How many of them have a deadline.
    pub expiring: usize,
    /// How many are hashes in which some field has a deadline.
    pub hashes_with_timed_fields: usize,
    /// The seed of its hash, for [`Database::reserve`].
    pub seed: u64,
    tables: Vec<FrozenTable<Object>>,
}

/// A key on its way out of a frozen database.
#[non_exhaustive]
pub struct FrozenItem<'a> {
    /// The key.
    pub key: &'a [u8],
    /// The value.
    pub value: FrozenValue<'a>,
    /// When it expires, in Unix milliseconds.
    pub deadline: Option<i64>,
    /// Its access history.
    pub stamp: Stamp,
}

/// The value of a [`FrozenItem`].
pub enum FrozenValue<'a> {
    /// A small value.
    Borrowed(ValueRef<'a>),
    /// A large or compressed one, to which the frozen view keeps no other reference: drain it.
    Owned(Value),
}

impl FrozenDatabase {
    /// Every item, releasing nothing.
    pub fn iter(&self) -> impl Iterator<Item = Item<'_>> {
        self.tables.iter().flat_map(|table| table.iter().map(Item))
    }

    /// Shows every item to `visit`, releasing each page as it goes, until `visit` fails.
    pub fn inspect<E>(self, mut visit: impl FnMut(Item<'_>) -> Result<(), E>) -> Result<(), E> {
        let mut pages = self.tables.into_iter().flat_map(FrozenTable::into_pages);
        pages.try_for_each(|page| page.iter().map(Item).try_for_each(&mut visit))
    }

    /// Visits every item, releasing each page as it goes. Pages that writes have superseded come
    /// first, which keeps the extra memory of a snapshot low.
    pub fn drain<E>(self, mut visit: impl FnMut(FrozenItem<'_>) -> Result<(), E>) -> Result<(), E> {
        let mut large = Vec::new();
        for page in self.tables.into_iter().flat_map(FrozenTable::into_pages) {
            for item in page.iter().map(Item) {
                let (key, deadline, stamp) = (item.key(), item.deadline(), item.stamp());
                if let Some(Object::Compressed(value)) = item.0.attachment() {
                    let value = FrozenValue::Owned(decompressed(value));
                    visit(FrozenItem { key, value, deadline, stamp })?;
                } else if item
                    .0
                    .attachment()
                    .is_some_and(|object| object.heap_bytes() > MIN_HANDED_OVER)
                {
                    large.push((key.to_vec(), item.value().into_owned(), deadline, stamp));
                } else {
                    visit(FrozenItem {
                        key,
                        value: FrozenValue::Borrowed(item.value()),
                        deadline,
                        stamp,
                    })?;
                }
            }
            // The page refers to each large value, and so would keep all of its pages alive.
            drop(page);
            for (key, value, deadline, stamp) in large.drain(..) {
                visit(FrozenItem { key: &key, value: FrozenValue::Owned(value), deadline, stamp })?;
            }
        }
        Ok(())
    }
}
