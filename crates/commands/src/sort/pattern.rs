//! The patterns of BY and GET, which name a value after each element.

use crate::Db;

#[derive(Clone, Copy)]
pub(super) enum Pattern<'a> {
    /// `#`: the element itself.
    Element,
    /// No `*`, so it names nothing.
    Constant,
    /// `before*after`, a string, or `before*after->field`, a hash's field.
    Key { before: &'a [u8], after: &'a [u8], field: Option<&'a [u8]> },
}

impl<'a> Pattern<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        let Some(star) = memchr::memchr(b'*', text) else {
            return if text == b"#" { Self::Element } else { Self::Constant };
        };
        let (before, after) = (&text[..star], &text[star + 1..]);
        match memchr::memmem::find(after, b"->").filter(|arrow| arrow + 2 < after.len()) {
            Some(arrow) => {
                Self::Key { before, after: &after[..arrow], field: Some(&after[arrow + 2..]) }
            }
            None => Self::Key { before, after, field: None },
        }
    }

    /// Calls `visit` with what the pattern names for `element`. A key of the wrong type is missing.
    pub(super) fn with_value<R>(
        self,
        db: &Db<'_>,
        element: &[u8],
        visit: impl FnOnce(Option<&[u8]>) -> R,
    ) -> R {
        let (key, field) = match self {
            Self::Element => return visit(Some(element)),
            Self::Constant => return visit(None),
            Self::Key { before, after, field } => ([before, element, after].concat(), field),
        };
        match field {
            Some(name) => {
                let hash = db.read_hash(&key).unwrap_or_default();
                visit(hash.get(name).map(|field| field.value).as_deref())
            }
            None => visit(db.read_string(&key).ok().flatten().map(|it| it.to_bytes()).as_deref()),
        }
    }
}
