//! Running postfix terms against an object. Texts are numbers wherever a number is needed.

use redkite_json::{Array, Object, Value, View};

use super::term::{Operator, Term};

#[derive(Clone, Copy)]
enum Operand<'a> {
    Null,
    Number(f64),
    Text(&'a [u8]),
    List(&'a [Term]),
    Array(Array<'a>),
}

/// `None` if a field is missing or is an object.
pub(super) fn evaluate(terms: &[Term], fields: Option<Object<'_>>) -> Option<bool> {
    let mut stack: Vec<Operand<'_>> = Vec::with_capacity(8);
    for term in terms {
        let result = match term {
            Term::Field(name) => Operand::of_json(fields?.get(name)?)?,
            Term::Not => (!stack.pop()?.is_true()).into(),
            Term::Binary(operator) => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                apply(*operator, left, right)
            }
            literal => Operand::of_literal(literal),
        };
        stack.push(result);
    }
    stack.pop().map(Operand::is_true)
}

fn apply<'a>(operator: Operator, left: Operand<'a>, right: Operand<'a>) -> Operand<'a> {
    let on_numbers = |apply: fn(f64, f64) -> Operand<'a>| apply(left.number(), right.number());
    match operator {
        Operator::Or => (left.is_true() || right.is_true()).into(),
        Operator::And => (left.is_true() && right.is_true()).into(),
        Operator::Equal => left.equals(right).into(),
        Operator::NotEqual => (!left.equals(right)).into(),
        Operator::In => left.is_in(right).into(),
        Operator::Less => on_numbers(|a, b| (a < b).into()),
        Operator::LessOrEqual => on_numbers(|a, b| (a <= b).into()),
        Operator::Greater => on_numbers(|a, b| (a > b).into()),
        Operator::GreaterOrEqual => on_numbers(|a, b| (a >= b).into()),
        Operator::Add => on_numbers(|a, b| Operand::Number(a + b)),
        Operator::Subtract => on_numbers(|a, b| Operand::Number(a - b)),
        Operator::Multiply => on_numbers(|a, b| Operand::Number(a * b)),
        Operator::Divide => on_numbers(|a, b| Operand::Number(a / b)),
        Operator::Remainder => on_numbers(|a, b| Operand::Number(a % b)),
        Operator::Power => on_numbers(|a, b| Operand::Number(a.powf(b))),
    }
}

impl From<bool> for Operand<'_> {
    fn from(truth: bool) -> Self {
        Self::Number(u8::from(truth).into())
    }
}

impl<'a> Operand<'a> {
    fn of_json(value: Value<'a>) -> Option<Self> {
        match value.view() {
            View::Null => Some(Self::Null),
            View::Bool(truth) => Some(truth.into()),
            View::String(text) => Some(Self::Text(text.as_bytes())),
            View::Array(array) => Some(Self::Array(array)),
            _ => value.as_f64().map(Self::Number),
        }
    }

    fn of_literal(term: &'a Term) -> Self {
        match term {
            Term::Number(number) => Self::Number(*number),
            Term::Text(text) => Self::Text(text),
            Term::List(items) => Self::List(items),
            _ => Self::Null,
        }
    }

    fn is_true(self) -> bool {
        match self {
            Self::Null => false,
            Self::Number(number) => number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(_) | Self::Array(_) => true,
        }
    }

    fn number(self) -> f64 {
        match self {
            Self::Number(number) => number,
            Self::Text(text) => {
                str::from_utf8(text).map_or(0.0, |text| text.parse().unwrap_or(0.0))
            }
            _ => 0.0,
        }
    }

    fn equals(self, other: Self) -> bool {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Null, Self::Null) => true,
            (Self::Null, _) | (_, Self::Null) => false,
            _ => self.number() == other.number(),
        }
    }

    fn is_in(self, whole: Self) -> bool {
        match (self, whole) {
            (Self::Text(part), Self::Text(text)) => memchr::memmem::find(text, part).is_some(),
            (_, Self::List(items)) => items.iter().any(|item| self.equals(Self::of_literal(item))),
            (_, Self::Array(array)) => {
                array.iter().filter_map(Self::of_json).any(|item| self.equals(item))
            }
            _ => false,
        }
    }
}
