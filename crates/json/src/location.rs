//! Where a value is.

/// Where a value is in a document: its position in each container on the way to it.
///
/// It stays good until one of those containers gains or loses an entry before the end. The default
/// is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(pub(crate) Vec<usize>);

impl Location {
    /// How many containers are around the value.
    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// Whether `other` is this place, or is inside it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }
}
