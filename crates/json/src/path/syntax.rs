//! A path once parsed.

use crate::document::Document;

/// One step of a path.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Name(String),
    Names(Vec<String>),
    Indexes(Vec<i64>),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        stride: usize,
    },
    Wildcard,
    Filter(Condition),
    /// `..`: the value and everything in it.
    Descend,
}

#[derive(Clone, Debug)]
pub(super) enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Exists(Operand),
    Compare(Operand, Comparison, Operand),
}

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Literal(Document),
    /// A path from `@`.
    Current(Vec<Step>),
    /// A path from `$`.
    Root(Vec<Step>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Matches,
}
