//! A stored value: packed bytes if it is small, and shared pages if not.

use std::slice;

use redkite_pages::{Arc, Leaf, Sequence, allocated};

use crate::packed::{self, Cursor, LINK, MAX_BODY, NULL, Name, Shape, Token};
use crate::positions::Positions;
use crate::precision::Precision;
use crate::run::{Linked, Run};
use crate::words;

#[derive(Clone)]
pub(crate) enum Node {
    Packed(Box<[u8]>),
    Large(Arc<Large>),
}

// Every key pays for one.
const _: () = assert!(size_of::<Node>() == 2 * size_of::<usize>());

#[derive(Clone)]
pub(crate) enum Large {
    String(String),
    Paged(Paged),
}

/// A container that is too large to pack.
#[derive(Clone)]
pub(crate) struct Paged {
    pub runs: Sequence<Run<Node>>,
    /// Only an object has these.
    pub positions: Option<Positions>,
}

impl Node {
    pub fn null() -> Self {
        Self::from_packed(&[NULL])
    }

    pub fn string(text: &str) -> Self {
        if text.len() > MAX_BODY {
            return Self::Large(Arc::new(Large::String(text.to_owned())));
        }
        Self::packing(|out| packed::put_string(out, text, words::is_plain(text.as_bytes())))
    }

    pub fn packing(put: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = Vec::with_capacity(16);
        put(&mut bytes);
        Self::from_packed(&bytes)
    }

    /// A packed container with this body.
    pub fn container(shape: Shape, body: &[u8]) -> Self {
        Self::Packed([&packed::header(shape, body.len()), body].concat().into())
    }

    #[inline]
    pub fn as_ref(&self) -> NodeRef<'_> {
        match self {
            Self::Packed(bytes) => NodeRef::Packed(bytes),
            Self::Large(large) => NodeRef::Large(large),
        }
    }

    /// A paged container of the entries in `run`.
    pub fn paged(run: Run<Self>) -> Self {
        Self::Large(Arc::new(Large::Paged(Paged::new(run))))
    }

    /// A large value for writing. Its root is copied first if a clone shares it.
    pub fn large_mut(&mut self) -> Option<&mut Large> {
        if let Self::Large(large) = self { Some(Arc::make_mut(large)) } else { None }
    }
}

impl Linked for Node {
    fn from_packed(bytes: &[u8]) -> Self {
        Self::Packed(bytes.into())
    }

    fn as_packed(&self) -> Option<&[u8]> {
        match self {
            Self::Packed(bytes) => Some(bytes),
            _ => None,
        }
    }

    fn heap_bytes(&self) -> usize {
        match self {
            Self::Packed(bytes) => allocated(bytes.len()),
            _ => self.as_ref().weight(),
        }
    }
}

impl Paged {
    fn new(run: Run<Node>) -> Self {
        let positions = (run.cursor().shape == Shape::Object).then(|| {
            let mut positions = Positions::new();
            run.cursor().enumerate().for_each(|(at, (name, _))| positions.insert(name.text(), at));
            positions
        });
        Self { runs: Sequence::new(run), positions }
    }

    pub fn shape(&self) -> Shape {
        if self.positions.is_some() { Shape::Object } else { Shape::Array }
    }
}

/// A value inside a document.
#[derive(Clone, Copy)]
pub(crate) enum NodeRef<'a> {
    Packed(&'a [u8]),
    Large(&'a Arc<Large>),
}

impl<'a> NodeRef<'a> {
    pub fn to_node(self) -> Node {
        match self {
            Self::Packed(bytes) => Node::from_packed(bytes),
            Self::Large(large) => Node::Large(large.clone()),
        }
    }

    #[inline]
    fn as_paged(self) -> Option<&'a Paged> {
        match self {
            Self::Large(large) if let Large::Paged(paged) = &**large => Some(paged),
            _ => None,
        }
    }

    /// The value's type and content. A paged container gives an empty body.
    #[inline(always)]
    pub fn token(self) -> Token<'a> {
        match self {
            Self::Packed(bytes) => packed::decode(bytes),
            Self::Large(large) => match &**large {
                Large::String(text) => Token::String { text: text.as_bytes(), is_plain: false },
                Large::Paged(paged) => Token::Container(paged.shape(), &[]),
            },
        }
    }

    #[inline]
    pub fn shape(self) -> Option<Shape> {
        match self {
            Self::Packed(bytes) => {
                [Shape::Object, Shape::Array].into_iter().find(|&shape| bytes[0] >= shape as u8)
            }
            Self::Large(_) => self.as_paged().map(Paged::shape),
        }
    }

    /// The bytes that the value takes.
    pub fn weight(self) -> usize {
        let own = const { allocated(size_of::<usize>() + size_of::<Large>()) };
        match self {
            Self::Packed(bytes) => bytes.len(),
            Self::Large(large) => match &**large {
                Large::String(text) => own + allocated(text.capacity()),
                Large::Paged(Paged { runs, positions }) => {
                    own + runs.heap_bytes() + positions.as_ref().map_or(0, Positions::heap_bytes)
                }
            },
        }
    }

    /// The number of entries. What is not a container has none.
    pub fn len(self) -> usize {
        self.as_paged().map_or_else(|| self.entries().cursor.count(), |paged| paged.runs.len())
    }

    #[inline]
    pub fn entries(self) -> Entries<'a> {
        let shape = self.shape();
        let (rest, later) = match self {
            Self::Packed(bytes) if shape.is_some() => (&bytes[packed::HEADER..], None),
            _ => (&[][..], self.as_paged().map(|paged| &paged.runs)),
        };
        let cursor = Cursor { shape: shape.unwrap_or(Shape::Array), rest };
        Entries { cursor, links: [].iter(), later, next_index: 0 }
    }

    /// The entries from `index` on.
    pub fn entries_from(self, index: usize) -> Entries<'a> {
        let mut entries = self.entries();
        let mut skipped = index;
        if let Some(runs) = entries.later {
            skipped = runs.find(index).1;
            entries.next_index = index - skipped;
        }
        entries.by_ref().take(skipped).for_each(drop);
        entries
    }

    pub fn entry(self, index: usize) -> Option<(Name<'a>, Self)> {
        self.entries_from(index).next()
    }

    /// The position and value of an object's member.
    #[inline]
    pub fn member(self, name: &[u8]) -> Option<(usize, Self)> {
        if let Some(paged) = self.as_paged() {
            return paged.positions.as_ref()?.candidates(name).find_map(|at| {
                self.entry(at).filter(|entry| entry.0.text() == name).map(|entry| (at, entry.1))
            });
        }
        let cursor = Some(self.entries().cursor).filter(|cursor| cursor.shape == Shape::Object)?;
        let (at, (_, value)) = cursor.enumerate().find(|(_, entry)| entry.0.text() == name)?;
        Some((at, Self::Packed(value)))
    }

    /// The value that a list of positions leads to.
    pub fn descendant(self, positions: &[usize]) -> Option<Self> {
        positions.iter().try_fold(self, |node, &at| Some(node.entry(at)?.1))
    }

    /// The precision that an array was rounded to, if all of its elements still have it.
    #[inline]
    pub fn precision(self) -> Option<Precision> {
        let mut tokens = self.entries().map(|(_, value)| value.token());
        let Token::Rounded(_, precision) = tokens.next()? else { return None };
        let fits = |token: Token<'_>| token.float().is_some_and(|x| precision.round(x) == x);
        tokens.all(fits).then_some(precision)
    }

    /// How many containers deep the value goes.
    pub fn depth(self) -> usize {
        let deepest = || self.entries().map(|(_, value)| value.depth()).max().unwrap_or(0);
        self.shape().map_or(0, |_| 1 + deepest())
    }
}

/// The names and values in a container.
#[derive(Clone)]
pub(crate) struct Entries<'a> {
    cursor: Cursor<'a>,
    links: slice::Iter<'a, Node>,
    later: Option<&'a Sequence<Run<Node>>>,
    /// Where the next run starts.
    next_index: usize,
}

impl Entries<'_> {
    #[cold]
    fn next_run(&mut self) -> Option<()> {
        let (run, _) =
            self.later.filter(|runs| self.next_index < runs.len())?.find(self.next_index);
        (self.cursor, self.links) = (run.cursor(), run.links().iter());
        self.next_index += run.len();
        Some(())
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = (Name<'a>, NodeRef<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.cursor.rest.is_empty() {
            self.later?;
            self.next_run()?;
        }
        let (name, bytes) = self.cursor.next()?;
        let value =
            if bytes[0] == LINK { self.links.next()?.as_ref() } else { NodeRef::Packed(bytes) };
        Some((name, value))
    }
}
