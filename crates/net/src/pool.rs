//! Buffers that no connection is using. An idle connection holds none, so many connections share
//! a few that stay in the cache.

/// The least that is worth allocating, and keeping.
const SMALLEST: usize = 256;
/// The largest buffer of the ordinary kind, any of which serves any connection.
pub const ORDINARY: usize = 128 << 10;
/// The most memory in ordinary buffers.
const ORDINARY_BYTES: usize = 4 << 20;
/// The most memory in buffers that have grown for a large request.
const LARGE_BYTES: usize = 4 << 20;

/// In each list the latest comes last, and is the likeliest to be in the cache.
#[derive(Default)]
pub struct Pool {
    ordinary: Vec<Vec<u8>>,
    ordinary_bytes: usize,
    large: Vec<Vec<u8>>,
}

impl Pool {
    /// An empty buffer of at least `capacity`.
    #[inline]
    pub fn take(&mut self, capacity: usize) -> Vec<u8> {
        if capacity > ORDINARY {
            return self.take_large(capacity);
        }
        let Some(buffer) = self.ordinary.pop() else {
            return Vec::with_capacity(capacity.max(SMALLEST));
        };
        self.ordinary_bytes -= buffer.capacity();
        if buffer.capacity() < capacity { Vec::with_capacity(capacity) } else { buffer }
    }

    fn take_large(&mut self, capacity: usize) -> Vec<u8> {
        let snug = capacity..=capacity + capacity / 32;
        let found = self.large.iter().rposition(|buffer| snug.contains(&buffer.capacity()));
        found.map_or_else(|| Vec::with_capacity(capacity), |index| self.large.remove(index))
    }

    #[inline]
    pub fn keep(&mut self, mut buffer: Vec<u8>) {
        buffer.clear();
        let capacity = buffer.capacity();
        if capacity > ORDINARY {
            self.keep_large(buffer);
        } else if capacity >= SMALLEST && self.ordinary_bytes + capacity <= ORDINARY_BYTES {
            self.ordinary_bytes += capacity;
            self.ordinary.push(buffer);
        }
    }

    fn keep_large(&mut self, buffer: Vec<u8>) {
        self.large.push(buffer);
        while self.large.iter().map(Vec::capacity).sum::<usize>() > LARGE_BYTES {
            self.large.remove(0);
        }
    }

    /// Frees the large buffers and the older quarter of the others, so that a burst is forgotten.
    pub fn trim(&mut self) {
        self.large.clear();
        let stale = self.ordinary.drain(..self.ordinary.len() / 4);
        self.ordinary_bytes -= stale.map(|buffer| buffer.capacity()).sum::<usize>();
    }
}

#[test]
fn spare_buffers_are_bounded_and_large_ones_go_only_to_requests_of_their_size() {
    let mut pool = Pool::default();
    (0..20).for_each(|_| pool.keep(Vec::with_capacity(1 << 20)));
    (0..100).for_each(|_| pool.keep(Vec::with_capacity(ORDINARY)));
    assert_eq!((pool.large.len(), pool.ordinary.len()), (4, 32));
    assert_eq!(pool.take(200_000).capacity(), 200_000);
    assert_eq!(pool.take(1_040_000).capacity(), 1 << 20);
    (0..20).for_each(|_| pool.trim());
    assert_eq!((pool.large.len(), pool.ordinary_bytes), (0, 3 * ORDINARY));
}
