//! The expressions of APPLY and FILTER.

mod calendar;
mod functions;
mod parse;

use std::cmp::Ordering;

use self::functions::Function;
use crate::Result;
use crate::budget::Budget;
use crate::value::Value;

/// Gives the column of a row that a name stands for.
pub(crate) type Resolver<'a> = &'a mut dyn FnMut(&[u8]) -> Result<usize>;

#[derive(Clone)]
pub(crate) enum Expression {
    Constant(Value),
    Column(usize),
    Not(Box<Self>),
    /// Applied from the left. A list, and not a tree, so that a long sum is not deep.
    Chain(Box<Self>, Vec<(Operator, Self)>),
    /// `case(condition, then, otherwise)`, of which only one branch is evaluated.
    Case(Box<[Self; 3]>),
    Call(&'static Function, Vec<Self>),
}

#[derive(Clone, Copy)]
pub(crate) enum Operator {
    Or,
    And,
    Differs,
    Compare(fn(Ordering) -> bool),
    Arithmetic(fn(f64, f64) -> f64),
}

impl Expression {
    pub fn evaluate(&self, row: &[Value], budget: &Budget<'_>) -> Result<Value> {
        budget.spend(2)?;
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Column(column) => Ok(row.get(*column).cloned().unwrap_or_default()),
            Self::Not(inner) => Ok((!inner.evaluate(row, budget)?.is_true()).into()),
            Self::Chain(first, rest) => {
                rest.iter().try_fold(first.evaluate(row, budget)?, |left, (operator, right)| {
                    operator.apply(&left, || right.evaluate(row, budget))
                })
            }
            Self::Case(parts) => parts
                [if parts[0].evaluate(row, budget)?.is_true() { 1 } else { 2 }]
            .evaluate(row, budget),
            Self::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.evaluate(row, budget));
                let arguments = arguments.collect::<Result<smallvec::SmallVec<[_; 4]>>>()?;
                budget.spend(arguments.iter().map(Value::bytes).sum::<usize>() / 8)?;
                function.call(&arguments)
            }
        }
    }
}

impl Operator {
    fn apply(self, left: &Value, right: impl FnOnce() -> Result<Value>) -> Result<Value> {
        Ok(match self {
            Self::Or => (left.is_true() || right()?.is_true()).into(),
            Self::And => (left.is_true() && right()?.is_true()).into(),
            Self::Differs => (!left.compare(&right()?).is_some_and(Ordering::is_eq)).into(),
            Self::Compare(holds) => left.compare(&right()?).is_some_and(holds).into(),
            Self::Arithmetic(compute) => match (left, right()?) {
                (left, right) if left.is_nothing() || right.is_nothing() => Value::Null,
                (left, right) => Value::Number(compute(number(left)?, number(&right)?)),
            },
        })
    }
}

fn number(value: &Value) -> Result<f64> {
    value.to_number().ok_or_else(|| crate::error::refusal!("Invalid numeric value"))
}
