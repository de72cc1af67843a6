//! The indexes of one run's elements, in the least room that they allow.

use std::ops::Range;

use redkite_pages::allocated;

#[derive(Clone, Debug)]
pub(super) enum Indexes {
    /// With no gaps.
    Dense {
        first: u64,
        len: usize,
    },
    Near {
        first: u64,
        offsets: Box<[u16]>,
    },
    Far(Box<[u64]>),
}

impl Indexes {
    /// `indexes` must rise.
    pub fn of(indexes: &[u64]) -> Self {
        let (Some(&first), Some(&last)) = (indexes.first(), indexes.last()) else {
            return Self::Dense { first: 0, len: 0 };
        };
        if last - first == indexes.len() as u64 - 1 {
            Self::Dense { first, len: indexes.len() }
        } else if last - first <= u16::MAX.into() {
            Self::Near { first, offsets: indexes.iter().map(|it| (it - first) as u16).collect() }
        } else {
            Self::Far(indexes.into())
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Dense { len, .. } => *len,
            Self::Near { offsets, .. } => offsets.len(),
            Self::Far(indexes) => indexes.len(),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Dense { .. } => 0,
            Self::Near { offsets, .. } => allocated(size_of_val(&**offsets)),
            Self::Far(indexes) => allocated(size_of_val(&**indexes)),
        }
    }

    #[inline]
    pub fn at(&self, place: usize) -> u64 {
        match self {
            Self::Dense { first, .. } => first + place as u64,
            Self::Near { first, offsets } => first + u64::from(offsets[place]),
            Self::Far(indexes) => indexes[place],
        }
    }

    /// The place of `index`, or the one that it would take.
    pub fn find(&self, index: u64) -> Result<usize, usize> {
        match *self {
            Self::Dense { first, .. } | Self::Near { first, .. } if index < first => Err(0),
            Self::Dense { first, len } if index - first < len as u64 => {
                Ok((index - first) as usize)
            }
            Self::Dense { len, .. } => Err(len),
            Self::Near { first, ref offsets } => {
                offsets.binary_search_by_key(&(index - first), |&it| it.into())
            }
            Self::Far(ref indexes) => indexes.binary_search(&index),
        }
    }

    pub fn to_vec(&self) -> Vec<u64> {
        let mut indexes = Vec::with_capacity(self.len() + 1);
        indexes.extend((0..self.len()).map(|place| self.at(place)));
        indexes
    }

    /// Replaces the indexes at `places` with `new`, if there is one.
    pub fn splice(&mut self, places: Range<usize>, new: Option<u64>) {
        if let Self::Dense { first, len } = self
            && places.start == *len
            && new == Some(*first + *len as u64)
        {
            *len += 1;
            return;
        }
        let mut indexes = self.to_vec();
        indexes.splice(places, new);
        *self = Self::of(&indexes);
    }
}
