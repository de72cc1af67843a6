//! Evaluation: a depth-first walk that pays for each step from a budget.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use super::pattern::Pattern;
use super::syntax::{Comparison, Condition, Operand, Step};
use crate::error::Error;
use crate::location::Location;
use crate::node::NodeRef;
use crate::packed::{Shape, Token};
use crate::value::Value;

/// The steps that any walk may take, and the further ones for each byte of the document.
const BASE_BUDGET: usize = 1 << 22;
const BUDGET_PER_BYTE: usize = 32;
/// A match is paid for by its size too, since it is going to be printed or copied.
const MATCH_COST: usize = 16;
const BYTES_PER_STEP: usize = 16;
/// The deepest that a walk may recurse, filters within filters included.
const MAX_RECURSION: usize = 400;

type Walked<T = ()> = Result<T, Error>;

/// The way back from a value to the root, kept on the stack.
#[derive(Clone, Copy)]
pub(super) struct Trail<'t>(Option<(&'t Trail<'t>, usize)>);

impl Trail<'_> {
    fn then(&self, position: usize) -> Trail<'_> {
        Trail(Some((self, position)))
    }

    pub fn location(self) -> Location {
        let steps = std::iter::successors(self.0, |(parent, _)| parent.0);
        let mut positions: Vec<_> = steps.map(|(_, position)| position).collect();
        positions.reverse();
        Location(positions)
    }
}

type Visit<'v, 'a> = dyn FnMut(&mut Walk<'a>, NodeRef<'a>, Trail<'_>) -> Walked + 'v;

pub(super) struct Walk<'a> {
    root: NodeRef<'a>,
    budget: usize,
    recursion: usize,
    patterns: Option<HashMap<String, Option<Pattern>>>,
}

/// Calls `found` with each value that `steps` lead to from `root`.
pub(super) fn walk<'a>(
    steps: &[Step],
    root: Value<'a>,
    mut found: impl FnMut(Value<'a>, Trail<'_>),
) -> Walked {
    let budget = BASE_BUDGET + BUDGET_PER_BYTE * root.stored_bytes();
    let mut walk = Walk { root: root.0, budget, recursion: 0, patterns: None };
    walk.follow(steps, root.0, Trail(None), &mut |walk, node, trail| {
        walk.spend(MATCH_COST + node.weight() / BYTES_PER_STEP)?;
        found(Value(node), trail);
        Ok(())
    })
}

impl<'a> Walk<'a> {
    fn spend(&mut self, steps: usize) -> Walked {
        self.budget = self.budget.checked_sub(steps).ok_or(Error::TooCostly)?;
        Ok(())
    }

    fn follow(
        &mut self,
        steps: &[Step],
        node: NodeRef<'a>,
        trail: Trail<'_>,
        visit: &mut Visit<'_, 'a>,
    ) -> Walked {
        self.spend(1)?;
        let Some((step, rest)) = steps.split_first() else { return visit(self, node, trail) };
        let Some(shape) = node.shape() else { return Ok(()) };
        self.recursion += 1;
        if self.recursion > MAX_RECURSION {
            return Err(Error::TooCostly);
        }
        let onward = if let Step::Descend = step { steps } else { rest };
        if let Step::Descend = step {
            self.follow(rest, node, trail, visit)?;
        }
        self.select(step, shape, node, &mut |walk, at, child| {
            walk.follow(onward, child, trail.then(at), visit)
        })?;
        self.recursion -= 1;
        Ok(())
    }

    /// Calls `enter` with each entry of a container that `step` selects.
    fn select(
        &mut self,
        step: &Step,
        shape: Shape,
        node: NodeRef<'a>,
        enter: &mut impl FnMut(&mut Self, usize, NodeRef<'a>) -> Walked,
    ) -> Walked {
        // Finding one entry scans at most a page.
        let scan = node.weight().min(4096) / BYTES_PER_STEP;
        let mut children = node.entries().map(|(_, child)| child).enumerate();
        let mut by_name = |walk: &mut Self, name: &String| {
            walk.spend(1 + scan + name.len() / BYTES_PER_STEP)?;
            node.member(name.as_bytes()).map_or(Ok(()), |(at, child)| enter(walk, at, child))
        };
        match (step, shape) {
            (Step::Name(name), Shape::Object) => by_name(self, name),
            (Step::Names(names), Shape::Object) => names.iter().try_for_each(|n| by_name(self, n)),
            (Step::Indexes(indexes), Shape::Array) => indexes.iter().try_for_each(|&index| {
                self.spend(1 + scan)?;
                let at = if index < 0 { clamp(index, node.len()) } else { index as usize };
                node.entry(at).map_or(Ok(()), |(_, child)| enter(self, at, child))
            }),
            (&Step::Slice { start, end, stride }, Shape::Array) => {
                let Range { start, end } = bounds(start, end, node.len());
                self.spend(scan + end.saturating_sub(start))?;
                let slice = (start..end).zip(node.entries_from(start));
                slice.step_by(stride).try_for_each(|(at, (_, child))| enter(self, at, child))
            }
            (Step::Wildcard | Step::Descend, _) => {
                children.try_for_each(|(at, child)| enter(self, at, child))
            }
            (Step::Filter(condition), _) => children.try_for_each(|(at, child)| {
                if self.holds(condition, child)? { enter(self, at, child) } else { Ok(()) }
            }),
            _ => Ok(()),
        }
    }

    fn holds(&mut self, condition: &Condition, current: NodeRef<'a>) -> Walked<bool> {
        self.spend(1)?;
        match condition {
            Condition::Any(parts) | Condition::All(parts) => {
                let decisive = matches!(condition, Condition::Any(_));
                self.recursion += 1;
                let mut outcomes = parts.iter().map(|part| self.holds(part, current));
                let outcome = outcomes.find(|outcome| *outcome != Ok(!decisive));
                self.recursion -= 1;
                outcome.unwrap_or(Ok(!decisive))
            }
            Condition::Exists(operand) => self.any(operand, current, &mut |_, _| Ok(true)),
            Condition::Compare(left, how, right) => {
                let is_negated = *how == Comparison::NotEqual;
                let found = self.any(left, current, &mut |walk, left| {
                    walk.any(right, current, &mut |walk, right| walk.compare(left, *how, right))
                })?;
                Ok(found != is_negated)
            }
        }
    }

    /// Whether `test` holds for any of an operand's values.
    fn any(
        &mut self,
        operand: &Operand,
        current: NodeRef<'a>,
        test: &mut dyn FnMut(&mut Self, NodeRef<'_>) -> Walked<bool>,
    ) -> Walked<bool> {
        let (steps, start) = match operand {
            Operand::Literal(literal) => return test(self, literal.root().0),
            Operand::Current(steps) => (steps, current),
            Operand::Root(steps) => (steps, self.root),
        };
        let mut found = false;
        self.follow(steps, start, Trail(None), &mut |walk, node, _| {
            found = found || test(walk, node)?;
            Ok(())
        })?;
        Ok(found)
    }

    /// `!=` is tested as `==`, for the caller to negate.
    fn compare(&mut self, left: NodeRef<'_>, how: Comparison, right: NodeRef<'_>) -> Walked<bool> {
        let size = left.weight().min(right.weight());
        self.spend(if left.shape().is_some() { size } else { size / BYTES_PER_STEP })?;
        let order = order(left, right);
        Ok(match how {
            Comparison::Equal | Comparison::NotEqual => {
                order.map_or_else(|| Value(left) == Value(right), Ordering::is_eq)
            }
            Comparison::Less => order.is_some_and(Ordering::is_lt),
            Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
            Comparison::Greater => order.is_some_and(Ordering::is_gt),
            Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
            Comparison::Matches => match (Value(left).as_str(), Value(right).as_str()) {
                (Some(text), Some(pattern)) => self.matches(text, pattern)?,
                _ => false,
            },
        })
    }

    fn matches(&mut self, text: &str, pattern: &str) -> Walked<bool> {
        self.spend(pattern.len() / BYTES_PER_STEP)?;
        let mut patterns = self.patterns.take().unwrap_or_default();
        if !patterns.contains_key(pattern) {
            let compiled = Pattern::compile(pattern);
            self.spend(Pattern::cost_to_compile(pattern, compiled.as_ref()))?;
            patterns.insert(pattern.to_owned(), compiled);
        }
        let mut is_match = false;
        if let Some(pattern) = &patterns[pattern] {
            self.spend(pattern.cost(text))?;
            is_match = pattern.is_match(text);
        }
        self.patterns = Some(patterns);
        Ok(is_match)
    }
}

/// The order of two scalars of one kind.
fn order(left: NodeRef<'_>, right: NodeRef<'_>) -> Option<Ordering> {
    match (left.token(), right.token()) {
        (Token::Null, Token::Null) => Some(Ordering::Equal),
        (Token::Bool(left), Token::Bool(right)) => Some(left.cmp(&right)),
        (Token::Int(left), Token::Int(right)) => Some(left.cmp(&right)),
        (Token::UInt(left), Token::UInt(right)) => Some(left.cmp(&right)),
        (Token::String { text: left, .. }, Token::String { text, .. }) => Some(left.cmp(text)),
        _ => Value(left).as_f64()?.partial_cmp(&Value(right).as_f64()?),
    }
}

/// An index that may count from the end, brought into `0..=len`.
fn clamp(index: i64, len: usize) -> usize {
    let distance = index.unsigned_abs() as usize;
    if index < 0 { len.saturating_sub(distance) } else { distance.min(len) }
}

fn bounds(start: Option<i64>, end: Option<i64>, len: usize) -> Range<usize> {
    start.map_or(0, |start| clamp(start, len))..end.map_or(len, |end| clamp(end, len))
}
