//! The reducers of GROUPBY.

use std::collections::BTreeSet;

use rand::{Rng, rngs::SmallRng};

use crate::Result;
use crate::args::Args;
use crate::budget::Budget;
use crate::error::{refuse, shown};
use crate::expression::Resolver;
use crate::value::Value;

const MAX_SAMPLE: usize = 1000;

pub(super) struct Reducer {
    kind: Kind,
    column: usize,
}

#[derive(Clone, Copy)]
enum Kind {
    Count,
    Sum,
    Min,
    Max,
    Average,
    Deviation,
    Quantile(f64),
    CountDistinct,
    List,
    /// By a column, and whether that is descending.
    First(Option<(usize, bool)>),
    Sample(usize),
}

/// What a reducer has gathered of one group.
pub(super) enum State {
    /// `squares` is the sum of the squared distances from the mean.
    Moments {
        count: f64,
        sum: f64,
        squares: f64,
        least: f64,
        most: f64,
    },
    Numbers(Vec<f64>),
    Distinct(BTreeSet<Value>),
    /// The value, and its sort key.
    First(Option<(Value, Value)>),
    Sample {
        seen: usize,
        kept: Vec<Value>,
    },
}

impl Reducer {
    pub fn parse(name: &[u8], mut args: Args<'_>, resolve: Resolver<'_>) -> Result<Self> {
        let function = &shown(name).to_string().to_ascii_uppercase();
        let mut kind = match &**function {
            "COUNT" => return args.finish().map(|()| Self { kind: Kind::Count, column: 0 }),
            "SUM" => Kind::Sum,
            "MIN" => Kind::Min,
            "MAX" => Kind::Max,
            "AVG" => Kind::Average,
            "STDDEV" => Kind::Deviation,
            "QUANTILE" => Kind::Quantile(0.0),
            "COUNT_DISTINCT" | "COUNT_DISTINCTISH" => Kind::CountDistinct,
            "TOLIST" => Kind::List,
            "FIRST_VALUE" => Kind::First(None),
            "RANDOM_SAMPLE" => Kind::Sample(0),
            _ => refuse!("No such reducer: {}", shown(name)),
        };
        let column = resolve(args.bytes(function)?)?;
        match &mut kind {
            Kind::Quantile(share) => match args.amount(function) {
                Ok(given @ ..=1.0) => *share = given,
                _ => refuse!("Percentage must be between 0.0 and 1.0"),
            },
            Kind::Sample(size) => match args.parsed(function)? {
                given @ ..=MAX_SAMPLE => *size = given,
                _ => refuse!("Sample size too large"),
            },
            Kind::First(by) if args.eat("BY") => {
                *by = Some((resolve(args.bytes("BY")?)?, !args.eat("ASC") && args.eat("DESC")));
            }
            _ => {}
        }
        args.finish().map(|()| Self { kind, column })
    }

    pub fn start(&self) -> State {
        match self.kind {
            Kind::Quantile(_) => State::Numbers(Vec::new()),
            Kind::CountDistinct | Kind::List => State::Distinct(BTreeSet::new()),
            Kind::First(_) => State::First(None),
            Kind::Sample(_) => State::Sample { seen: 0, kept: Vec::new() },
            _ => State::Moments {
                count: 0.0,
                sum: 0.0,
                squares: 0.0,
                least: f64::INFINITY,
                most: f64::NEG_INFINITY,
            },
        }
    }

    pub fn add(
        &self,
        state: &mut State,
        row: &[Value],
        rng: &mut SmallRng,
        budget: &Budget<'_>,
    ) -> Result {
        let at = |column: usize| row.get(column).unwrap_or(&Value::Absent);
        let value = at(self.column);
        let numbers = value.items().iter().filter_map(Value::to_number);
        match (state, self.kind) {
            (State::Moments { count, .. }, Kind::Count) => *count += 1.0,
            (State::Moments { count, sum, squares, least, most }, _) => {
                for number in numbers {
                    if *count > 0.0 {
                        *squares += (number - *sum / *count).powi(2) * *count / (*count + 1.0);
                    }
                    (*count, *sum) = (*count + 1.0, *sum + number);
                    (*least, *most) = (least.min(number), most.max(number));
                }
            }
            (State::Numbers(all), _) => {
                budget.hold(size_of::<f64>() * value.items().len())?;
                all.extend(numbers);
            }
            (State::Distinct(set), _) => {
                for item in value.items() {
                    budget.hold(if set.insert(item.clone()) { item.bytes() } else { 0 })?;
                }
            }
            (State::First(first), Kind::First(by)) => {
                let (key, is_descending) = by.map_or((&Value::Null, false), |it| (at(it.0), it.1));
                if first
                    .as_ref()
                    .is_none_or(|(_, best)| key.sort_order(best, is_descending).is_lt())
                {
                    budget.hold(value.bytes() + key.bytes())?;
                    let old = first.replace((value.clone(), key.clone()));
                    budget.release(old.map_or(0, |(value, key)| value.bytes() + key.bytes()));
                }
            }
            (State::Sample { seen, kept }, Kind::Sample(size)) if !value.is_nothing() => {
                *seen += 1;
                if kept.len() < size {
                    budget.hold(value.bytes())?;
                    kept.push(value.clone());
                } else if let Some(slot) = kept.get_mut(rng.random_range(0..*seen)) {
                    *slot = value.clone();
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(&self, state: State) -> Value {
        match (state, self.kind) {
            (State::Moments { count, sum, squares, least, most }, kind) => {
                Value::Number(match kind {
                    _ if count == 0.0 => 0.0,
                    Kind::Sum => sum,
                    Kind::Min => least,
                    Kind::Max => most,
                    Kind::Average => sum / count,
                    Kind::Deviation => (squares / (count - 1.0).max(1.0)).sqrt(),
                    _ => count,
                })
            }
            (State::Numbers(mut all), Kind::Quantile(share)) if !all.is_empty() => {
                let rank = ((share * all.len() as f64).ceil() as usize).saturating_sub(1);
                Value::Number(*all.select_nth_unstable_by(rank, f64::total_cmp).1)
            }
            (State::Numbers(_), _) => Value::Number(0.0),
            (State::Distinct(set), Kind::List) => Value::List(set.into_iter().collect()),
            (State::Distinct(set), _) => Value::Number(set.len() as f64),
            (State::First(first), _) => {
                first.map(|it| it.0).filter(|it| !it.is_absent()).unwrap_or(Value::Null)
            }
            (State::Sample { kept, .. }, _) => Value::List(kept.into()),
        }
    }
}
