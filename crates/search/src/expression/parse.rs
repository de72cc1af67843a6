//! Parsing an expression.

use std::cmp::Ordering;

use super::functions::Function;
use super::{Expression, Operator, Resolver};
use crate::Result;
use crate::error::{refuse, shown};
use crate::scanner::Scanner;
use crate::value::Value;
use crate::words::unescape;

/// From the loosest to the tightest. A symbol comes before any that it starts with.
const LEVELS: &[&[(&str, Operator)]] = &[
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[
        ("==", Operator::Compare(Ordering::is_eq)),
        ("!=", Operator::Differs),
        ("<=", Operator::Compare(Ordering::is_le)),
        (">=", Operator::Compare(Ordering::is_ge)),
        ("<", Operator::Compare(Ordering::is_lt)),
        (">", Operator::Compare(Ordering::is_gt)),
    ],
    &[("+", Operator::Arithmetic(|a, b| a + b)), ("-", Operator::Arithmetic(|a, b| a - b))],
    &[
        ("*", Operator::Arithmetic(|a, b| a * b)),
        ("/", Operator::Arithmetic(|a, b| if b == 0.0 { f64::NAN } else { a / b })),
        ("%", Operator::Arithmetic(|a, b| a % b)),
    ],
    &[("^", Operator::Arithmetic(f64::powf))],
];

impl Expression {
    pub fn parse(source: &[u8], resolve: Resolver<'_>) -> Result<Self> {
        let mut parser = Parser { input: Scanner::new(source), resolve };
        let expression = parser.level(0)?;
        parser.input.finish()?;
        Ok(expression)
    }
}

struct Parser<'a, 'r> {
    input: Scanner<'a>,
    resolve: Resolver<'r>,
}

impl Parser<'_, '_> {
    fn level(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = LEVELS.get(level) else {
            self.input.descend()?;
            let operand = self.operand();
            self.input.ascend();
            return operand;
        };
        let (first, mut rest) = (self.level(level + 1)?, Vec::new());
        while let Some(&(_, operator)) = operators.iter().find(|(it, _)| self.input.eat(it)) {
            rest.push((operator, self.level(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(first.into(), rest) })
    }

    fn operand(&mut self) -> Result<Expression> {
        if let Some(number) = self.input.number() {
            return Ok(Expression::Constant(Value::Number(number)));
        }
        if let Some(text) = self.input.quoted()? {
            return Ok(Expression::Constant(Value::text(unescape(text))));
        }
        if self.input.eat("@") {
            let name = unescape(self.input.word()?);
            return (self.resolve)(&name).map(Expression::Column);
        }
        if self.input.eat("!") {
            return Ok(Expression::Not(self.level(2)?.into()));
        }
        if self.input.eat("-") {
            let negation = (Operator::Arithmetic(|_, it| -it), self.level(LEVELS.len() - 1)?);
            let zero = Expression::Constant(Value::Number(0.0));
            return Ok(Expression::Chain(zero.into(), vec![negation]));
        }
        if self.input.eat("(") {
            let inner = self.level(0)?;
            return self.input.expect(")").map(|()| inner);
        }
        let name = self.input.word()?;
        if self.input.eat("(") {
            return self.call(name);
        }
        if name != b"NULL" {
            refuse!("Unknown symbol '{}'", shown(name));
        }
        Ok(Expression::Constant(Value::Null))
    }

    fn call(&mut self, name: &[u8]) -> Result<Expression> {
        let mut arguments = Vec::new();
        while !self.input.eat(")") {
            if !arguments.is_empty() {
                self.input.expect(",")?;
            }
            arguments.push(self.level(0)?);
        }
        if !name.eq_ignore_ascii_case(b"case") {
            return Ok(Expression::Call(Function::named(name, arguments.len())?, arguments));
        }
        let Ok(parts) = arguments.try_into() else {
            refuse!("Function 'case' expects 3 arguments")
        };
        Ok(Expression::Case(parts))
    }
}
