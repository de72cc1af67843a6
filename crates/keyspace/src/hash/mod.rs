//! The hash value: a ziplist while it is small, and a table beyond that.
//!
//! A field may have a deadline. The hash keeps no clock: a field stays until
//! [`Hash::expire_due`] is called at or after its deadline.

mod big;
mod compress;
mod live;
mod long;
mod small;
#[cfg(test)]
mod tests;

use big::BigHash;
use either::Either::{Left, Right};
pub use live::LiveHash;
use rand::Rng;
use redkite_encodings::ziplist::Element;
use redkite_pages::ShouldMove;
use small::SmallHash;

use crate::Limits;
use crate::packing::oversize_fits;

/// Distinct field names, each with a value and perhaps a deadline.
#[derive(Clone, Debug, Default)]
pub struct Hash(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Small(SmallHash),
    Big(Box<BigHash>),
}

impl Default for Repr {
    fn default() -> Self {
        Self::Small(SmallHash::default())
    }
}

/// A view of one field.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field<'a> {
    /// Its name.
    pub name: Element<'a>,
    /// Its value.
    pub value: Element<'a>,
    /// When it expires, in Unix milliseconds.
    pub deadline: Option<i64>,
}

/// What a write does to the deadline of the field that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Deadline {
    Keep,
    Clear,
}

impl Hash {
    /// The number of fields.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Repr::Small(hash) => hash.len(),
            Repr::Big(hash) => hash.len(),
        }
    }

    /// Whether there are no fields.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the hash owns.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Repr::Small(hash) => hash.heap_bytes(),
            Repr::Big(hash) => hash.heap_bytes(),
        }
    }

    /// The name that OBJECT ENCODING gives.
    pub fn encoding(&self) -> &'static str {
        match &self.0 {
            Repr::Small(hash) if hash.is_oversize => "hashtable",
            Repr::Small(hash) if hash.packed().is_some() => "listpack",
            Repr::Small(_) => "listpackex",
            Repr::Big(_) => "hashtable",
        }
    }

    /// The field called `name`.
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        match &self.0 {
            Repr::Small(hash) => hash.get(name),
            Repr::Big(hash) => hash.get(name),
        }
    }

    /// The fields. Those of a small hash come oldest first.
    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        match &self.0 {
            Repr::Small(hash) => Left(hash.iter()),
            Repr::Big(hash) => Right(hash.iter()),
        }
    }

    /// Visits some fields and returns the next cursor. A scan starts and ends at 0, and visits
    /// every field that is present throughout. A small hash is visited whole.
    pub fn scan<'a>(&'a self, cursor: u64, visit: impl FnMut(Field<'a>)) -> u64 {
        if let Repr::Big(hash) = &self.0 {
            return hash.scan(cursor, visit);
        }
        self.iter().for_each(visit);
        0
    }

    /// A field chosen at random.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Field<'_>> {
        match &self.0 {
            Repr::Small(hash) => hash.nth(rng.random_range(0..hash.len().max(1))),
            Repr::Big(hash) => hash.random(rng),
        }
    }

    /// Sets a field and clears its deadline. Says whether the field is new.
    #[inline]
    pub fn insert(&mut self, name: &[u8], value: &[u8], limits: &Limits) -> bool {
        self.write(name, value, Deadline::Clear, limits)
    }

    /// Sets a field and keeps its deadline. Says whether the field is new.
    #[inline]
    pub fn update(&mut self, name: &[u8], value: &[u8], limits: &Limits) -> bool {
        self.write(name, value, Deadline::Keep, limits)
    }

    /// Removes a field, and says whether it was present.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        match &mut self.0 {
            Repr::Small(hash) => hash.remove(name),
            Repr::Big(hash) => hash.remove(name),
        }
    }

    /// Sets or clears a field's deadline, and says whether the field is present.
    pub fn set_deadline(&mut self, name: &[u8], deadline: Option<i64>) -> bool {
        match &mut self.0 {
            Repr::Small(hash) => hash.set_deadline(name, deadline),
            Repr::Big(hash) => hash.set_deadline(name, deadline),
        }
    }

    /// A time at or before the earliest deadline of any field, if there is one. It is later than
    /// `now` once [`expire_due`](Self::expire_due) has stopped short of its limit.
    #[inline]
    pub fn next_deadline(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small(hash) => hash.next_deadline(),
            Repr::Big(hash) => hash.next_deadline(),
        }
    }

    /// Removes up to `limit` fields whose deadline is `now` or earlier, visits their names, and
    /// counts them.
    pub fn expire_due(&mut self, now: i64, limit: usize, mut visit: impl FnMut(&[u8])) -> usize {
        match &mut self.0 {
            Repr::Small(hash) => hash.expire_due(now, limit, visit),
            Repr::Big(hash) => (0..limit).take_while(|_| hash.expire_one(now, &mut visit)).count(),
        }
    }

    /// Visits the fields, releasing memory along the way.
    pub fn drain(self, visit: impl FnMut(Field<'_>)) {
        match self.0 {
            Repr::Small(hash) => hash.iter().for_each(visit),
            Repr::Big(hash) => hash.drain(visit),
        }
    }

    pub(crate) fn prefetch<'a>(&'a self, fields: impl Iterator<Item = &'a [u8]>) {
        if let Repr::Big(hash) = &self.0 {
            hash.prefetch(fields);
        }
    }

    pub(crate) fn body_address(&self) -> *const u8 {
        match &self.0 {
            Repr::Small(hash) => hash.bytes().as_ptr(),
            Repr::Big(big) => std::ptr::from_ref(&**big).cast(),
        }
    }

    pub(crate) fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        match &mut self.0 {
            Repr::Big(big) => return big.compact(cursor, should_move),
            Repr::Small(small) => small.relocate_deadlines(should_move),
        }
        None
    }

    pub(crate) fn packed(&self) -> Option<(u8, &[u8])> {
        match &self.0 {
            Repr::Small(hash) => Some((hash.is_oversize.into(), hash.packed()?)),
            Repr::Big(_) => None,
        }
    }

    pub(crate) fn from_packed(form: u8, bytes: &[u8]) -> Self {
        Self(Repr::Small(SmallHash::from_packed(bytes, form != 0)))
    }

    #[inline]
    fn write(&mut self, name: &[u8], value: &[u8], deadline: Deadline, limits: &Limits) -> bool {
        match &mut self.0 {
            Repr::Big(hash) => hash.write(name, value, deadline),
            Repr::Small(hash) => {
                hash.is_oversize |= name.len().max(value.len()) > limits.hash_value;
                let has_room = |hash: &SmallHash, replaced: Option<Field<'_>>| {
                    let len = hash.len() + usize::from(replaced.is_none());
                    let freed = replaced.map_or(0, |old| old.name.len() + old.value.len());
                    let bytes =
                        (hash.bytes().len() + name.len() + value.len()).saturating_sub(freed);
                    (replaced.is_some() || len <= limits.hash_entries)
                        && (!hash.is_oversize || oversize_fits(len, bytes))
                };
                if has_room(hash, None) || has_room(hash, hash.get(name)) {
                    return hash.write(name, value, deadline);
                }
                let mut big = Box::new(BigHash::of(hash.iter(), limits.seed));
                let is_new = big.write(name, value, deadline);
                self.0 = Repr::Big(big);
                is_new
            }
        }
    }
}
