//! Building a whole set at once, without a search or a split per member.

use super::index::{Index, hash_of, pair};
use super::lanes::Lanes;
use super::node::{Link, Separator};
use super::run::{MAX_ENTRIES, Run};
use super::slab::Id;
use super::{Entry, Skiplist, hash, precedes};

/// Leaves room in each run, so that the first writes after a load do not all split one.
const FILL: usize = MAX_ENTRIES * 7 / 8;

/// The same member was given twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a sorted set lists the same member twice")]
pub struct DuplicateMember;

impl Skiplist {
    /// A set of entries that are already in order.
    ///
    /// # Errors
    /// If a member comes twice.
    ///
    /// # Panics
    /// If the entries are out of order.
    pub fn from_sorted<'a>(
        entries: impl IntoIterator<Item = Entry<'a>>,
        seed: u64,
    ) -> Result<Self, DuplicateMember> {
        let mut entries = entries.into_iter().peekable();
        let mut lanes = Lanes::new();
        let mut pairs = Vec::with_capacity(entries.size_hint().0);
        let mut batch = Vec::with_capacity(FILL);
        let mut previous: Option<(Id, Entry<'a>)> = None;
        while entries.peek().is_some() {
            let mut bytes = 0;
            while batch.len() < FILL
                && let Some(entry) =
                    entries.next_if(|entry| Run::holds(batch.len() + 1, bytes + entry.0.len()))
            {
                bytes += entry.0.len();
                batch.push((entry, hash(seed, entry.0)));
            }
            let order = previous.iter().map(|last| last.1).chain(batch.iter().map(|item| item.0));
            assert!(order.is_sorted_by(|&a, &b| !precedes(b, a)), "entries are out of order");
            let id = append(&mut lanes, previous, batch[0].0);
            lanes.edit(id, |run| *run = Run::of(batch.iter().copied()));
            pairs.extend(batch.iter().map(|&(_, hash)| pair(hash, id)));
            previous = batch.last().map(|&(entry, _)| (id, entry));
            batch.clear();
        }
        pairs.sort_unstable();
        let list = Self { lanes, index: Index::of(&pairs), seed };
        for same in pairs.chunk_by(|&a, &b| hash_of(a) == hash_of(b)).filter(|same| same.len() > 1)
        {
            let mut members = Vec::new();
            list.scan((hash_of(same[0]) >> 1).into(), 1, |(member, _)| members.push(member));
            members.sort_unstable();
            if members.windows(2).any(|two| two[0] == two[1]) {
                return Err(DuplicateMember);
            }
        }
        Ok(list)
    }
}

/// An empty run at the end, for entries from `first` on.
fn append(lanes: &mut Lanes, previous: Option<(Id, Entry<'_>)>, first: Entry<'_>) -> Id {
    let Some((last_run, last)) = previous else { return lanes.seek(0).run };
    let kept = Link::new(last_run, lanes.run(last_run).len());
    let id = lanes.add_run(Run::default());
    lanes.split(last_run, kept, Separator::between(last, first), Link::new(id, 0));
    id
}
