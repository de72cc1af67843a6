//! The parts of an expression.

#[derive(Clone, Debug)]
pub(super) enum Term {
    Null,
    Number(f64),
    Text(Vec<u8>),
    /// Numbers and texts.
    List(Vec<Term>),
    Field(String),
    Not,
    Binary(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl Term {
    /// How tightly an operator binds.
    pub fn precedence(&self) -> u8 {
        use Operator::*;
        match self {
            Self::Binary(Or) => 0,
            Self::Binary(And) => 1,
            Self::Binary(Add | Subtract) => 3,
            Self::Binary(Multiply | Divide | Remainder) => 4,
            Self::Binary(Power) => 5,
            Self::Binary(_) => 2,
            _ => 6,
        }
    }
}
