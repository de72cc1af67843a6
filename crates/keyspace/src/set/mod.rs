//! The set value: an intset or a ziplist while it is small, and a table beyond that.

#[cfg(test)]
mod tests;

use either::Either::{Left, Right};
use rand::Rng;
use redkite_encodings::intset::Intset;
use redkite_encodings::table::{Contents, Table};
pub use redkite_encodings::ziplist::Element;
use redkite_encodings::ziplist::{Group, Ziplist, parse_integer};
use redkite_pages::{ShouldMove, allocated};

use crate::Limits;
use crate::packing::oversize_fits;

/// Distinct byte strings in no particular order.
#[derive(Clone, Debug, Default)]
pub struct Set(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Integers(Intset),
    /// [`Element::pack`]ed members, oldest first.
    Small(Ziplist),
    /// The same, with a member that is too long for Redis to pack.
    Oversize(Ziplist),
    Big(Box<Table>),
}

impl Default for Repr {
    fn default() -> Self {
        Self::Integers(Intset::new())
    }
}

const INTEGERS_FORM: u8 = 0;
const SMALL_FORM: u8 = 1;
const OVERSIZE_FORM: u8 = 2;

fn find<'a>(members: &'a Ziplist, member: &[u8]) -> Option<Group<'a, 1>> {
    let wanted = Element::pack(member);
    members.groups().find(|group| *group.entries[0] == *wanted)
}

impl Set {
    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Repr::Integers(members) => members.len(),
            Repr::Small(members) | Repr::Oversize(members) => members.len(),
            Repr::Big(members) => members.len(),
        }
    }

    /// Whether there are no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the set owns.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Repr::Integers(members) => members.heap_bytes(),
            Repr::Small(members) | Repr::Oversize(members) => members.heap_bytes(),
            Repr::Big(members) => allocated(size_of::<Table>()) + members.heap_bytes(),
        }
    }

    /// The name that OBJECT ENCODING gives.
    pub fn encoding(&self) -> &'static str {
        match self.0 {
            Repr::Integers(_) => "intset",
            Repr::Small(_) => "listpack",
            Repr::Oversize(_) | Repr::Big(_) => "hashtable",
        }
    }

    /// Whether `member` is present.
    #[inline]
    pub fn contains(&self, member: &[u8]) -> bool {
        match &self.0 {
            Repr::Integers(members) => parse_integer(member).is_some_and(|it| members.contains(it)),
            Repr::Small(members) | Repr::Oversize(members) => find(members, member).is_some(),
            Repr::Big(members) => members.get(member).is_some(),
        }
    }

    /// The members.
    pub fn iter(&self) -> impl Iterator<Item = Element<'_>> {
        match &self.0 {
            Repr::Integers(members) => Left(Left(members.iter().map(Element::from))),
            Repr::Small(members) | Repr::Oversize(members) => {
                Left(Right(members.iter().map(Element::unpack)))
            }
            Repr::Big(members) => Right(members.iter().map(|entry| entry.key().into())),
        }
    }

    /// Visits some members and returns the next cursor. A scan starts and ends at 0, and visits
    /// every member that is present throughout. A small set is visited whole.
    pub fn scan<'a>(&'a self, cursor: u64, mut visit: impl FnMut(Element<'a>)) -> u64 {
        if let Repr::Big(members) = &self.0 {
            return members.scan(cursor, |entry| visit(entry.key().into()));
        }
        self.iter().for_each(visit);
        0
    }

    /// A member chosen at random.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Element<'_>> {
        let mut index = || rng.random_range(0..self.len().max(1));
        match &self.0 {
            Repr::Integers(members) => members.get(index()).map(Element::from),
            Repr::Small(members) | Repr::Oversize(members) => {
                members.get(index()).map(Element::unpack)
            }
            Repr::Big(members) => members.random(rng).map(|entry| entry.key().into()),
        }
    }

    /// Adds `member`, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8], limits: &Limits) -> bool {
        match &mut self.0 {
            Repr::Big(members) => insert_big(members, member),
            _ => self.insert_small(member, limits),
        }
    }

    /// Removes `member`, and says whether it was present.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        match &mut self.0 {
            Repr::Integers(members) => parse_integer(member).is_some_and(|it| members.remove(it)),
            Repr::Small(members) | Repr::Oversize(members) => {
                let span = find(members, member).map(|found| found.span);
                span.map(|span| members.splice(span, &[])).is_some()
            }
            Repr::Big(members) => members.remove(member).is_some(),
        }
    }

    /// Visits the members, releasing memory along the way.
    pub fn drain(self, mut visit: impl FnMut(&[u8])) {
        match self.0 {
            Repr::Big(members) => members.drain(|entry| visit(entry.key())),
            _ => self.iter().for_each(|member| visit(&member)),
        }
    }

    pub(crate) fn prefetch<'a>(&'a self, members: impl Iterator<Item = &'a [u8]>) {
        if let Repr::Big(table) = &self.0 {
            redkite_encodings::table::prefetch(members.map(|member| (&**table, member)));
        }
    }

    pub(crate) fn body_address(&self) -> *const u8 {
        match &self.0 {
            Repr::Integers(members) => members.as_bytes().as_ptr(),
            Repr::Small(members) | Repr::Oversize(members) => members.as_bytes().as_ptr(),
            Repr::Big(big) => std::ptr::from_ref(&**big).cast(),
        }
    }

    pub(crate) fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        let Repr::Big(big) = &mut self.0 else { return None };
        big.compact_some(cursor, should_move, |(), _| {})
    }

    pub(crate) fn packed(&self) -> Option<(u8, &[u8])> {
        match &self.0 {
            Repr::Integers(members) => Some((INTEGERS_FORM, members.as_bytes())),
            Repr::Small(members) => Some((SMALL_FORM, members.as_bytes())),
            Repr::Oversize(members) => Some((OVERSIZE_FORM, members.as_bytes())),
            Repr::Big(_) => None,
        }
    }

    pub(crate) fn from_packed(form: u8, bytes: &[u8]) -> Self {
        Self(match form {
            INTEGERS_FORM => Repr::Integers(Intset::from_bytes(bytes)),
            SMALL_FORM => Repr::Small(Ziplist::from_bytes(bytes)),
            _ => Repr::Oversize(Ziplist::from_bytes(bytes)),
        })
    }

    fn insert_small(&mut self, member: &[u8], limits: &Limits) -> bool {
        if self.contains(member) {
            return false;
        }
        let len = self.len();
        let is_short = |member: &[u8]| member.len() <= limits.set_value;
        let fits_ziplist = len < limits.set_entries && is_short(member);
        let bytes = self.packed().map_or(0, |(_, bytes)| bytes.len()) + member.len();
        let fits_oversize = len < limits.set_entries && oversize_fits(len + 1, bytes);
        match (&mut self.0, parse_integer(member)) {
            (Repr::Integers(members), Some(integer)) if len < limits.intset_entries => {
                members.insert(integer);
            }
            (Repr::Small(members), _) if fits_ziplist => members.push(&Element::pack(member)),
            (Repr::Integers(members), integer)
                if fits_ziplist
                    && (integer.is_none() || len == 0)
                    && members.iter().all(|it| is_short(&Element::from(it))) =>
            {
                self.0 = Repr::Small(self.packed_with(member));
            }
            (Repr::Oversize(members), _) if fits_oversize => members.push(&Element::pack(member)),
            _ if fits_oversize => self.0 = Repr::Oversize(self.packed_with(member)),
            _ => {
                let mut big = Box::new(Table::new(limits.seed));
                for member in self.iter().chain([member.into()]) {
                    insert_big(&mut big, &member);
                }
                self.0 = Repr::Big(big);
            }
        }
        true
    }

    fn packed_with(&self, member: &[u8]) -> Ziplist {
        let mut packed = Ziplist::new();
        self.iter().chain([member.into()]).for_each(|it| packed.push(&Element::pack(&it)));
        packed
    }
}

/// Leaves a present member alone, so that its page is not copied from under a snapshot.
#[inline]
fn insert_big(members: &mut Table, member: &[u8]) -> bool {
    let Err(vacancy) = members.locate(member) else { return false };
    let contents = Contents { value: &[], attachment: None, deadline: None, stamp: 0 };
    members.insert_new(vacancy, member, contents);
    true
}
