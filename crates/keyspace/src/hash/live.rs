//! A hash as it is at one moment, with no work spent on removing the fields that have lapsed.

use std::borrow::Cow;

use rand::Rng;

use super::{Field, Hash, Repr};

/// The pages that [`LiveHash::quick_len`] looks through for lapsed fields.
const QUICK_PAGES: usize = 16;
/// The random picks that may be of lapsed fields before the live ones are counted instead.
const DRAWS: usize = 32;

/// A view of a [`struct@Hash`] without the fields whose deadlines are before a given time.
#[derive(Clone, Debug, Default)]
pub struct LiveHash<'a> {
    hash: Cow<'a, Hash>,
    /// None if no field has lapsed.
    now: Option<i64>,
}

impl<'a> LiveHash<'a> {
    /// The view at `now`, or of every field if there is no such time.
    #[inline]
    pub fn new(hash: Cow<'a, Hash>, now: Option<i64>) -> Self {
        Self { hash, now }
    }

    /// The number of fields, in time that grows with how many have lapsed.
    pub fn len(&self) -> usize {
        self.len_within(usize::MAX)
    }

    /// As [`len`](Self::len) while few fields have lapsed. If many have, it counts them too.
    pub fn quick_len(&self) -> usize {
        self.len_within(QUICK_PAGES)
    }

    /// Whether there are no fields.
    pub fn is_empty(&self) -> bool {
        let known = match (&self.hash.0, self.now) {
            (Repr::Big(hash), Some(now)) => hash.outlasts(now),
            _ => None,
        };
        !known.unwrap_or_else(|| self.iter().next().is_some())
    }

    /// The field called `name`.
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.hash.get(name).filter(|field| self.shows(field))
    }

    /// As [`Hash::iter`].
    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        self.hash.iter().filter(|field| self.shows(field))
    }

    /// As [`Hash::scan`].
    pub fn scan<'s>(&'s self, cursor: u64, mut visit: impl FnMut(Field<'s>)) -> u64 {
        self.hash.scan(cursor, |field| {
            if self.shows(&field) {
                visit(field);
            }
        })
    }

    /// A field chosen at random.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Field<'_>> {
        let drawn = (0..DRAWS).map_while(|_| self.hash.random(rng)).find(|it| self.shows(it));
        drawn.or_else(|| self.iter().nth(rng.random_range(0..self.len().max(1))))
    }

    #[inline]
    fn shows(&self, field: &Field<'_>) -> bool {
        self.now.zip(field.deadline).is_none_or(|(now, deadline)| now <= deadline)
    }

    fn len_within(&self, pages: usize) -> usize {
        match (&self.hash.0, self.now) {
            (_, None) => self.hash.len(),
            (Repr::Small(_), _) => self.iter().count(),
            (Repr::Big(hash), Some(now)) => {
                hash.len() - hash.count_due(now - 1, pages).unwrap_or(0)
            }
        }
    }
}
