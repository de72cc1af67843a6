//! The parts of an entry that live outside its page.

use redkite_pages::{Block, allocated};

/// Those parts, on their way in or out.
pub(in crate::table) struct Attachment<X> {
    pub long_key: Option<Block>,
    pub value: Option<X>,
}

impl<X> Attachment<X> {
    /// The memory that it takes to hold both parts, beyond the parts and their place in the page.
    #[inline]
    pub fn extra_bytes(&self) -> usize {
        let has_both = self.long_key.is_some() && self.value.is_some();
        if has_both { allocated(size_of::<(Block, X)>()) } else { 0 }
    }
}

/// Those parts as a page holds them. Long keys are rare, so a value does not pay for one.
#[derive(Clone, Default)]
pub(in crate::table) enum Held<X> {
    #[default]
    Nothing,
    Value(X),
    Key(Block),
    Both(Box<(Block, X)>),
}

impl<X> Held<X> {
    #[inline]
    pub fn value(&self) -> Option<&X> {
        match self {
            Self::Value(value) => Some(value),
            Self::Both(both) => Some(&both.1),
            _ => None,
        }
    }

    pub fn long_key(&self) -> Option<&Block> {
        match self {
            Self::Key(key) => Some(key),
            Self::Both(both) => Some(&both.0),
            _ => None,
        }
    }

    #[inline]
    pub fn parts_mut(&mut self) -> (Option<&mut Block>, Option<&mut X>) {
        match self {
            Self::Nothing => (None, None),
            Self::Value(value) => (None, Some(value)),
            Self::Key(key) => (Some(key), None),
            Self::Both(both) => (Some(&mut both.0), Some(&mut both.1)),
        }
    }
}

impl<X> From<Attachment<X>> for Held<X> {
    #[inline]
    fn from(attachment: Attachment<X>) -> Self {
        match (attachment.long_key, attachment.value) {
            (None, None) => Self::Nothing,
            (None, Some(value)) => Self::Value(value),
            (Some(key), None) => Self::Key(key),
            (Some(key), Some(value)) => Self::Both(Box::new((key, value))),
        }
    }
}

impl<X> From<Held<X>> for Attachment<X> {
    #[inline]
    fn from(held: Held<X>) -> Self {
        let (long_key, value) = match held {
            Held::Nothing => (None, None),
            Held::Value(value) => (None, Some(value)),
            Held::Key(key) => (Some(key), None),
            Held::Both(both) => (Some(both.0), Some(both.1)),
        };
        Self { long_key, value }
    }
}
