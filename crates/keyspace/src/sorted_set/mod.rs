//! The sorted set value: a ziplist while it is small, and then a skiplist.

mod builder;
mod compact;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use builder::SortedSetBuilder;
use compact::Compact;
use redkite_encodings::skiplist::{self, Skiplist};
pub use redkite_encodings::skiplist::{DuplicateMember, Entry};
use redkite_pages::{ShouldMove, allocated};

use crate::Limits;
use crate::packing::oversize_fits;

/// Distinct members, ordered by score and then by bytes. No score may be NaN.
///
/// Everything that concerns order goes by rank: turn a bound into one with
/// [`partition_point`](Self::partition_point), and then read or remove a range of ranks.
#[derive(Clone, Debug)]
pub struct SortedSet(Form);

#[derive(Clone, Debug)]
enum Form {
    Compact(Compact),
    Big(Box<Skiplist>),
}

/// Evaluates the same expression on either form.
macro_rules! on_form {
    ($form:expr, $set:ident => $body:expr) => {
        match $form {
            Form::Compact($set) => $body,
            Form::Big($set) => $body,
        }
    };
}

impl Default for SortedSet {
    fn default() -> Self {
        Self(Form::Compact(Compact::default()))
    }
}

impl SortedSet {
    /// A set of entries that are already in order.
    ///
    /// # Errors
    /// If a member comes twice.
    ///
    /// # Panics
    /// May, if the entries are out of order.
    pub fn from_sorted<'a>(
        entries: impl ExactSizeIterator<Item = Entry<'a>> + Clone,
        limits: &Limits,
    ) -> Result<Self, DuplicateMember> {
        let (len, lens) = (entries.len(), entries.clone().map(|(member, _)| member.len()));
        let is_few = len <= limits.sorted_set_entries;
        let is_oversize = is_few && lens.clone().any(|len| len > limits.sorted_set_value);
        Ok(Self(if is_few && (!is_oversize || oversize_fits(len, lens.sum())) {
            Form::Compact(Compact::from_sorted(entries, is_oversize)?)
        } else {
            Form::Big(Box::new(Skiplist::from_sorted(entries, limits.seed)?))
        }))
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        on_form!(&self.0, set => set.len())
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the members occupy.
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Compact(set) => set.heap_bytes(),
            Form::Big(set) => allocated(size_of::<Skiplist>()) + set.heap_bytes(),
        }
    }

    /// Redis's name for the encoding.
    pub fn encoding(&self) -> &'static str {
        match &self.0 {
            Form::Compact(set) if !set.is_oversize => "listpack",
            _ => "skiplist",
        }
    }

    /// The score of `member`.
    pub fn score(&self, member: &[u8]) -> Option<f64> {
        on_form!(&self.0, set => set.score(member))
    }

    /// How many members precede `member`, and its score.
    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        on_form!(&self.0, set => set.rank(member))
    }

    /// The number of leading entries that satisfy `is_before`.
    ///
    /// It must hold up to some point in the order and not after. It may also be asked about
    /// bounds that lie between two entries.
    pub fn partition_point(&self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        on_form!(&self.0, set => set.partition_point(is_before))
    }

    /// The entries with these ranks. Ranks past the end are left out.
    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        Iter(match &self.0 {
            Form::Compact(set) => Source::Compact(set.range(self.clamp(ranks))),
            Form::Big(set) => Source::Big(set.range(ranks)),
        })
    }

    /// Every entry, in order.
    pub fn iter(&self) -> Iter<'_> {
        self.range(0..self.len())
    }

    /// Adds `member` or changes its score, and returns the score that it had.
    pub fn insert(&mut self, member: &[u8], score: f64, limits: &Limits) -> Option<f64> {
        self.insert_if(member, score, limits, |_| true)
    }

    /// As [`insert`](Self::insert), if `allow` agrees when shown the member's present score.
    pub fn insert_if(
        &mut self,
        member: &[u8],
        score: f64,
        limits: &Limits,
        allow: impl FnOnce(Option<f64>) -> bool,
    ) -> Option<f64> {
        match &mut self.0 {
            Form::Big(set) => set.insert_if(member, score, allow),
            Form::Compact(_) => self.update(member, limits, |old| allow(old).then_some(score)),
        }
    }

    /// Gives `member` the score that `choose` makes of its present one, and returns the old score.
    /// Nothing changes if `choose` returns `None`.
    pub fn update(
        &mut self,
        member: &[u8],
        limits: &Limits,
        choose: impl FnOnce(Option<f64>) -> Option<f64>,
    ) -> Option<f64> {
        let set = match &mut self.0 {
            Form::Big(set) => return set.update(member, choose),
            Form::Compact(set) => set,
        };
        let found = set.find(member);
        let old = found.as_ref().map(|(_, score)| *score);
        let Some(score) = choose(old).filter(|&score| old != Some(score)) else { return old };
        set.is_oversize |= old.is_none() && member.len() > limits.sorted_set_value;
        let bytes = set.as_bytes().len() + member.len();
        let fits = set.len() < limits.sorted_set_entries
            && (!set.is_oversize || oversize_fits(set.len() + 1, bytes));
        if old.is_some() || fits {
            set.put(found.map(|(span, _)| span), (member, score));
        } else {
            let mut big = Skiplist::from_sorted(set.iter(), limits.seed)
                .expect("a sorted set's members are distinct");
            big.insert(member, score);
            self.0 = Form::Big(Box::new(big));
        }
        old
    }

    /// Removes `member` and returns its score.
    pub fn remove(&mut self, member: &[u8]) -> Option<f64> {
        on_form!(&mut self.0, set => set.remove(member))
    }

    /// Removes the entries with these ranks. Ranks past the end are left out.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        let ranks = self.clamp(ranks);
        on_form!(&mut self.0, set => set.remove_range(ranks));
    }

    /// Visits about `count` entries, or all of a small set, and returns the next cursor or 0.
    pub fn scan<'a>(&'a self, cursor: u64, count: usize, visit: impl FnMut(Entry<'a>)) -> u64 {
        match &self.0 {
            Form::Big(set) => set.scan(cursor, count, visit),
            Form::Compact(set) => {
                set.iter().for_each(visit);
                0
            }
        }
    }

    /// Visits every entry, in no set order if the set is big, and releases pages as it goes.
    pub fn drain(self, visit: impl FnMut(Entry<'_>)) {
        match self.0 {
            Form::Compact(set) => set.iter().for_each(visit),
            Form::Big(set) => set.drain(visit),
        }
    }

    pub(crate) fn body_address(&self) -> *const u8 {
        match &self.0 {
            Form::Compact(set) => set.as_bytes().as_ptr(),
            Form::Big(big) => std::ptr::from_ref(&**big).cast(),
        }
    }

    pub(crate) fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        let Form::Big(big) = &mut self.0 else { return None };
        big.compact(cursor, should_move)
    }

    pub(crate) fn packed(&self) -> Option<(u8, &[u8])> {
        match &self.0 {
            Form::Compact(set) => Some((set.is_oversize.into(), set.as_bytes())),
            Form::Big(_) => None,
        }
    }

    pub(crate) fn from_packed(form: u8, bytes: &[u8]) -> Self {
        Self(Form::Compact(Compact::from_bytes(bytes, form != 0)))
    }

    fn clamp(&self, ranks: Range<usize>) -> Range<usize> {
        let end = ranks.end.min(self.len());
        ranks.start.min(end)..end
    }
}

/// The entries of a range of a [`SortedSet`], from either end.
#[derive(Clone)]
pub struct Iter<'a>(Source<'a>);

#[derive(Clone)]
enum Source<'a> {
    Compact(compact::Iter<'a>),
    Big(skiplist::Iter<'a>),
}

impl<'a> Iterator for Iter<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        match &mut self.0 {
            Source::Compact(entries) => entries.next(),
            Source::Big(entries) => entries.next(),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            Source::Compact(entries) => entries.size_hint(),
            Source::Big(entries) => entries.size_hint(),
        }
    }
}

impl<'a> DoubleEndedIterator for Iter<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<Entry<'a>> {
        match &mut self.0 {
            Source::Compact(entries) => entries.next_back(),
            Source::Big(entries) => entries.next_back(),
        }
    }
}

impl ExactSizeIterator for Iter<'_> {}
