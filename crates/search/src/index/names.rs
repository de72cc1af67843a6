//! Small numbers for byte strings.

use redkite_encodings::table::Table;
use redkite_pages::PagedVec;

/// Gives each name a number, and gives the number out again once the name has gone.
#[derive(Clone)]
pub(crate) struct Names {
    numbers: Table,
    free: PagedVec<u32>,
}

impl Names {
    pub fn new(seed: u64) -> Self {
        Self { numbers: Table::new(seed), free: PagedVec::new() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.numbers.heap_bytes() + self.free.heap_bytes()
    }

    pub fn get(&self, name: &[u8]) -> Option<u32> {
        self.numbers.get(name)?.value().try_into().ok().map(u32::from_le_bytes)
    }

    /// `name` must be new.
    pub fn add(&mut self, name: &[u8]) -> u32 {
        let number = self.free.pop().unwrap_or(self.len() as u32);
        self.numbers.insert(name, &number.to_le_bytes(), None);
        number
    }

    pub fn remove(&mut self, name: &[u8], number: u32) {
        self.numbers.remove(name);
        self.free.push(number);
        if self.len() == 0 {
            self.free = PagedVec::new();
        }
    }
}
