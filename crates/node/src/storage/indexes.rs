//! Search indexes in snapshots.

use std::collections::BTreeMap;

use redkite_engine::Core;
use redkite_persistence::{ModuleData, ModuleItem, Snapshot};
use redkite_search::Item;

/// The attribute of a snapshot that holds the indexes in our own form.
const INDEXES: &[u8] = b"redkite-search";

/// Adds the indexes, in our form and in Redis's. They are encoded on the thread that writes.
pub(crate) fn with_indexes(snapshot: Snapshot, core: &Core) -> Snapshot {
    let Some(indexes) = core.freeze_indexes() else { return snapshot };
    snapshot.late_attributes(move || {
        let for_redis = indexes.to_redis().map(|(name, version, items)| {
            ModuleData::new(name, version, items.into_iter().filter_map(stored).collect())
                .to_attribute()
        });
        [(INDEXES.to_vec(), indexes.to_bytes())].into_iter().chain(for_redis).collect()
    })
}

/// Replaces the indexes with those in a snapshot's `attributes`.
///
/// Redis's definitions may use what we lack. The keys load all the same, with a warning.
pub(crate) fn restore(
    core: &mut Core,
    attributes: &BTreeMap<Vec<u8>, Vec<u8>>,
) -> Result<(), String> {
    core.restore_indexes(|catalog, documents, now| {
        if let Some(saved) = attributes.get(INDEXES) {
            return catalog.restore(saved, documents, now).map_err(|error| error.to_string());
        }
        for data in
            attributes.iter().filter_map(|(name, value)| ModuleData::from_attribute(name, value))
        {
            let data =
                (data.name, data.version, data.items.into_iter().filter_map(loaded).collect());
            if let Err(error) = catalog.restore_from_redis(&data, now) {
                tracing::warn!(
                    "Leaving out search definitions, which FT.CREATE must make again: {error}"
                );
            }
        }
        Ok(())
    })
}

fn stored(item: Item) -> Option<ModuleItem> {
    match item {
        Item::Unsigned(number) => Some(ModuleItem::Unsigned(number)),
        Item::Double(number) => Some(ModuleItem::Double(number)),
        Item::String(string) => Some(ModuleItem::String(string)),
        _ => None,
    }
}

fn loaded(item: ModuleItem) -> Option<Item> {
    match item {
        ModuleItem::Unsigned(number) => Some(Item::Unsigned(number)),
        ModuleItem::Double(number) => Some(Item::Double(number)),
        ModuleItem::String(string) => Some(Item::String(string)),
        _ => None,
    }
}
