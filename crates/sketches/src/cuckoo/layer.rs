//! One table of buckets. A mark is never 0, which is a free place.

use std::ops::Range;

use crate::cells::Cells;
use crate::murmur;

/// A mark, and a number whose low bits choose one of its buckets in any layer.
#[derive(Clone, Copy)]
pub(super) struct Fingerprint {
    pub mark: u8,
    bucket: u64,
}

impl Fingerprint {
    pub fn of(item: &[u8]) -> Self {
        let hash = murmur::hash(item, 0);
        Self { mark: (hash % 255 + 1) as u8, bucket: hash }
    }

    fn other_bucket(self) -> u64 {
        self.bucket ^ (u64::from(self.mark) * 0x5bd1_e995)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layer {
    /// A power of two.
    pub buckets: u64,
    pub bucket_size: u8,
    pub cells: Cells,
}

impl Layer {
    pub fn new(buckets: u64, bucket_size: u8) -> Self {
        Self { buckets, bucket_size, cells: Cells::new(buckets * u64::from(bucket_size)) }
    }

    fn places(&self, bucket: u64) -> Range<u64> {
        let start = (bucket & (self.buckets - 1)) * u64::from(self.bucket_size);
        start..start + u64::from(self.bucket_size)
    }

    fn find_in(&self, bucket: u64, mark: u8) -> Option<u64> {
        self.places(bucket).find(|&at| self.cells.byte(at) == mark)
    }

    /// The first place in the item's buckets that holds `mark`.
    pub fn find(&self, fingerprint: Fingerprint, mark: u8) -> Option<u64> {
        self.find_in(fingerprint.bucket, mark)
            .or_else(|| self.find_in(fingerprint.other_bucket(), mark))
    }

    /// If the item's two buckets are the same one, its marks count twice, as in RedisBloom.
    pub fn count(&self, fingerprint: Fingerprint) -> u64 {
        let places = self.places(fingerprint.bucket).chain(self.places(fingerprint.other_bucket()));
        places.filter(|&at| self.cells.byte(at) == fingerprint.mark).count() as u64
    }

    pub fn place(&mut self, fingerprint: Fingerprint) -> bool {
        self.find(fingerprint, 0).map(|at| *self.cells.byte_mut(at) = fingerprint.mark).is_some()
    }

    pub fn remove(&mut self, fingerprint: Fingerprint) -> bool {
        self.find(fingerprint, fingerprint.mark).map(|at| *self.cells.byte_mut(at) = 0).is_some()
    }

    /// Places an item whose buckets are full, by moving up to `max_moves` marks to their other
    /// buckets. If that frees no place, every mark goes back.
    pub fn displace(&mut self, mut homeless: Fingerprint, max_moves: u16) -> bool {
        let size = u64::from(self.bucket_size);
        for turn in 0..u64::from(max_moves) {
            self.exchange(&mut homeless, turn % size);
            homeless.bucket = homeless.other_bucket();
            if let Some(at) = self.find_in(homeless.bucket, 0) {
                *self.cells.byte_mut(at) = homeless.mark;
                return true;
            }
        }
        for turn in (0..u64::from(max_moves)).rev() {
            homeless.bucket = homeless.other_bucket();
            self.exchange(&mut homeless, turn % size);
        }
        false
    }

    fn exchange(&mut self, homeless: &mut Fingerprint, place: u64) {
        let at = self.places(homeless.bucket).start + place;
        std::mem::swap(self.cells.byte_mut(at), &mut homeless.mark);
    }

    /// Moves every mark that has a free place in an `older` layer, and says whether all did.
    pub fn move_into(&mut self, older: &mut [Self]) -> bool {
        let (mut is_emptied, cells) = (true, self.cells.clone());
        for (start, page) in cells.written_from(0) {
            for (at, &mark) in (start..).zip(page).filter(|&(_, &mark)| mark != 0) {
                let fingerprint = Fingerprint { mark, bucket: at / u64::from(self.bucket_size) };
                if older.iter_mut().any(|layer| layer.place(fingerprint)) {
                    *self.cells.byte_mut(at) = 0;
                } else {
                    is_emptied = false;
                }
            }
        }
        is_emptied
    }
}
