//! The labels of a series, and the filters that choose series by them.
//!
//! ```text
//! labels: (name length: u32 | value length: u32 | name | value)*
//! ```
//! One such entry is also the term under which a store finds the series.

use redkite_pages::{Arc, allocated};

/// Names with values, in the order that they were given. A name may come more than once.
#[derive(Clone, Debug, Default)]
pub struct Labels(Option<Arc<[u8]>>);

fn entry(name: &[u8], value: &[u8]) -> Vec<u8> {
    let lengths = [name, value].map(|text| (text.len() as u32).to_le_bytes());
    [lengths.as_flattened(), name, value].concat()
}

impl Labels {
    /// The names and values.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.entries().map(|(entry, name_len)| entry[8..].split_at(name_len))
    }

    /// The first value of `name`.
    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.iter().find(|label| label.0 == name).map(|(_, value)| value)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&[u8], usize)> + Clone {
        let mut rest = self.0.as_deref().unwrap_or_default();
        std::iter::from_fn(move || {
            let lengths = u64::from_le_bytes(*rest.first_chunk()?);
            let (name_len, value_len) = (lengths as u32 as usize, (lengths >> 32) as usize);
            Some((rest.split_off(..8 + name_len + value_len)?, name_len))
        })
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |bytes| allocated(size_of::<usize>() + bytes.len()))
    }
}

impl<T: AsRef<[u8]>> FromIterator<(T, T)> for Labels {
    fn from_iter<I: IntoIterator<Item = (T, T)>>(labels: I) -> Self {
        let entries =
            labels.into_iter().flat_map(|(name, value)| entry(name.as_ref(), value.as_ref()));
        let bytes: Vec<u8> = entries.collect();
        Self((!bytes.is_empty()).then(|| bytes[..].into()))
    }
}

/// One condition on the labels of a series.
#[derive(Clone, Debug)]
pub struct Matcher<'a> {
    name: &'a [u8],
    /// Absent for any value.
    values: Option<Vec<&'a [u8]>>,
    is_wanted: bool,
}

impl<'a> Matcher<'a> {
    /// Reads `name=value` or `name=(one,other)`, or `name=` for a series without the label, or any
    /// of those with `!=` for its opposite.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let at = text.iter().position(|&byte| byte == b'=')?;
        let (name, value) = (&text[..at], &text[at + 1..]);
        let (name, is_equal) = name.strip_suffix(b"!").map_or((name, true), |name| (name, false));
        let values = match value {
            [] => return Some(Self { name, values: None, is_wanted: !is_equal }),
            b"()" => Vec::new(),
            [b'(', list @ .., b')'] => list.split(|&byte| byte == b',').collect(),
            [b'(', ..] => return None,
            _ => vec![value],
        };
        let is_valid = values.iter().all(|value| !value.is_empty());
        is_valid.then_some(Self { name, values: Some(values), is_wanted: is_equal })
    }

    /// Whether a series with `labels` meets it.
    pub fn matches(&self, labels: &Labels) -> bool {
        let is_listed = |value| self.values.as_ref().is_none_or(|values| values.contains(&value));
        labels.iter().any(|(name, value)| name == self.name && is_listed(value)) == self.is_wanted
    }

    /// The [terms](redkite_pages::Structure::terms) of which a matching series must have one, if
    /// there are such.
    pub fn terms(&self) -> Option<Vec<Vec<u8>>> {
        let values = self.values.as_ref().filter(|_| self.is_wanted && !self.name.is_empty())?;
        Some(values.iter().map(|value| entry(self.name, value)).collect())
    }
}
