//! The query language, as a tree.

mod clauses;
mod explain;
mod parse;

use std::borrow::Cow;
use std::ops::Bound;

pub(crate) use self::clauses::{bound, circle};
pub(crate) use self::explain::explain;
pub(crate) use self::parse::{Grammar, Parameters};
use crate::geometry::{Circle, Relation, Shape};
use crate::schema::FieldSet;

pub(crate) type Bytes<'a> = Cow<'a, [u8]>;

/// Fields are named by their places in the schema.
pub(crate) enum Node<'a> {
    Nothing,
    Everything,
    /// `fields` are the text fields that it may be in.
    Word {
        word: Word<'a>,
        fields: FieldSet,
    },
    Tags {
        field: usize,
        words: Vec<Word<'a>>,
    },
    Numbers {
        field: usize,
        low: Bound<f64>,
        high: Bound<f64>,
    },
    Circle {
        field: usize,
        circle: Circle,
        unit: (&'static str, f64),
    },
    Shape {
        field: usize,
        relation: Relation,
        shape: Box<Shape>,
    },
    Missing {
        field: usize,
    },
    /// The documents whose vectors are within a radius.
    Ball(Box<Probe<'a>>, f64),
    All(Vec<Self>, Spacing),
    Any(Vec<Self>),
    Not(Box<Self>),
    /// Adds to the score where it matches, and rules nothing out.
    Optional(Box<Self>),
    Weighted(Box<Self>, f64),
}

pub(crate) enum Word<'a> {
    /// With its other forms and its synonyms.
    Expanded(Bytes<'a>),
    Exact(Bytes<'a>),
    Prefix(Bytes<'a>),
    Suffix(Bytes<'a>),
    Infix(Bytes<'a>),
    /// With `*`, `?` and backslashes.
    Wildcard(Bytes<'a>),
    Fuzzy(Bytes<'a>, usize),
}

/// How the words of an intersection must lie.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Spacing {
    /// How many other words may come among them.
    pub slop: Option<u32>,
    pub is_ordered: bool,
}

impl Spacing {
    pub const PHRASE: Self = Self { slop: Some(0), is_ordered: true };
}

/// A vector to measure from.
pub(crate) struct Probe<'a> {
    pub field: usize,
    pub blob: &'a [u8],
    /// The parameter that the blob came from.
    pub parameter: &'a [u8],
    /// What results call the distance.
    pub alias: Option<Bytes<'a>>,
    pub ef: Option<usize>,
    pub epsilon: Option<f64>,
    /// Whether to measure every document that passes the filter, if the query says.
    pub is_exhaustive: Option<bool>,
}

pub(crate) struct Query<'a> {
    pub root: Node<'a>,
    /// Keeps only that many of the matches, the nearest.
    pub nearest: Option<(Probe<'a>, usize)>,
}

impl<'a> Node<'a> {
    /// Visits this node and all below it, other than what is negated.
    pub fn walk<'n>(&'n self, visit: &mut impl FnMut(&'n Self)) {
        visit(self);
        match self {
            Self::All(children, _) | Self::Any(children) => {
                children.iter().for_each(|child| child.walk(visit));
            }
            Self::Optional(child) | Self::Weighted(child, _) => child.walk(visit),
            _ => {}
        }
    }

    /// Also requires `other`.
    pub fn and(self, other: Self) -> Self {
        match self {
            Self::Everything => other,
            first => Self::All(vec![first, other], Spacing::default()),
        }
    }
}

impl<'a> Query<'a> {
    /// The vectors whose distances the results carry, each with the name of the distance.
    pub fn distances(&self) -> Vec<(&[u8], &Probe<'a>)> {
        let mut probes: Vec<_> = self.nearest.iter().map(|(probe, _)| probe).collect();
        self.root.walk(&mut |node| {
            if let Node::Ball(probe, _) = node {
                probes.push(probe);
            }
        });
        probes.into_iter().filter_map(|probe| Some((probe.alias.as_deref()?, probe))).collect()
    }
}
