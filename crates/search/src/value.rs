//! The values in the rows of a result.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use redkite_protocol::Reply;

use crate::args;

#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    /// Left out of a reply, unlike `Null`.
    #[default]
    Absent,
    Null,
    Number(f64),
    Text(Arc<[u8]>),
    List(Arc<[Value]>),
}

impl Value {
    pub fn text(bytes: impl AsRef<[u8]>) -> Self {
        Self::Text(bytes.as_ref().into())
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Absent | Self::Null)
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Absent | Self::Null => false,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
        }
    }

    pub fn to_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => args::number(text),
            _ => None,
        }
    }

    pub fn to_text(&self) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Number(number) => Some(format_number(*number).into_bytes().into()),
            Self::Text(text) => Some(Cow::Borrowed(text)),
            _ => None,
        }
    }

    /// A list's items, or any other value by itself.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Absent | Self::Null => &[],
            Self::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    /// Its size, with what it points to.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => 16 + text.len(),
                Self::List(items) => 16 + items.iter().map(Self::bytes).sum::<usize>(),
                _ => 0,
            }
    }

    /// The order of an expression's operators, in which text that spells a number meets a number
    /// as one. That is no total order, so sorting uses `Ord`.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(_), Self::Number(_) | Self::Text(_))
            | (Self::Text(_), Self::Number(_)) => match (self.to_number(), other.to_number()) {
                (Some(left), Some(right)) => left.partial_cmp(&right),
                _ => Some(self.to_text().cmp(&other.to_text())),
            },
            _ if self.is_nothing() != other.is_nothing() => None,
            _ => Some(self.cmp(other)),
        }
    }

    /// The order of SORTBY, in which a missing value is last either way.
    pub fn sort_order(&self, other: &Self, is_descending: bool) -> Ordering {
        let order = if is_descending { other.cmp(self) } else { self.cmp(other) };
        self.is_nothing().cmp(&other.is_nothing()).then(order)
    }

    pub fn write(&self, out: &mut Reply) {
        match self {
            Self::List(items) => {
                out.array(items.len());
                items.iter().for_each(|item| item.write(out));
            }
            single => out.optional_bulk(single.to_text().as_deref()),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Absent | Self::Null => 0,
            Self::Number(_) => 1,
            Self::Text(_) => 2,
            Self::List(_) => 3,
        }
    }
}

impl From<bool> for Value {
    fn from(is_true: bool) -> Self {
        Self::Number(is_true.into())
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => ordered(*left).cmp(&ordered(*right)),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::List(left), Self::List(right)) => left.cmp(right),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Absent | Self::Null => state.write_u8(0),
            Self::Number(number) => ordered(*number).hash(state),
            Self::Text(text) => text.hash(state),
            Self::List(items) => items.hash(state),
        }
    }
}

/// An integer that sorts as `number` does, with both zeros equal.
pub(crate) fn ordered(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

/// A whole number in full, and any other as C's `%.12g`.
pub(crate) fn format_number(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
        return (number as i64).to_string();
    }
    significant(number, 12)
}

/// As C's `%.*g`.
pub(crate) fn significant(number: f64, digits: i32) -> String {
    let scientific = format!("{number:.*e}", digits as usize - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_ascii_lowercase();
    };
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    match exponent.parse::<i32>().unwrap_or_default() {
        exponent if (-4..digits).contains(&exponent) => {
            trimmed(&format!("{number:.*}", (digits - 1 - exponent) as usize))
        }
        exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}
