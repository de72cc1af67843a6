//! The commands that read one index, and may take long.

mod aggregate;
mod envelope;
mod excerpt;
mod hybrid;
mod options;
mod search;
mod source;
mod terms;

use redkite_pages::Arc;
use redkite_protocol::{Reply, Request};

pub use self::aggregate::Cursor;
use self::search::Search;
pub(crate) use self::terms::Dictionaries;
use crate::args::{Args, choose};
use crate::budget::Budget;
use crate::error::refuse;
use crate::index::Index;
use crate::{Result, Surroundings, query};

/// A command that reads one index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Question {
    /// FT.SEARCH.
    Search,
    /// FT.AGGREGATE.
    Aggregate,
    /// FT.HYBRID.
    Hybrid,
    /// FT.PROFILE.
    Profile,
    /// FT.EXPLAIN.
    Explain,
    /// FT.EXPLAINCLI.
    ExplainLines,
    /// FT.TAGVALS.
    TagValues,
    /// FT.SPELLCHECK.
    SpellCheck,
}

/// An index, with all else of its catalog that a query reads.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub(crate) index: &'a Index,
    pub(crate) dictionaries: &'a Arc<Dictionaries>,
}

/// A [`Reading`] that no later write changes, for another thread.
pub struct FrozenReading {
    index: Index,
    dictionaries: Arc<Dictionaries>,
}

impl FrozenReading {
    /// The index as it was.
    pub fn reading(&self) -> Reading<'_> {
        Reading { index: &self.index, dictionaries: &self.dictionaries }
    }
}

impl<'a> Reading<'a> {
    /// The index.
    pub fn index(self) -> &'a Index {
        self.index
    }

    /// Shares the index's pages.
    pub fn freeze(self) -> FrozenReading {
        FrozenReading { index: self.index.clone(), dictionaries: self.dictionaries.clone() }
    }

    /// Answers a command, given its arguments after the index's name. An aggregation WITHCURSOR
    /// writes nothing, and returns its rows. After an error, roll `out` back.
    pub fn answer(
        self,
        question: Question,
        arguments: Request<'_>,
        around: &Surroundings<'_>,
        out: &mut Reply,
    ) -> Result<Option<Cursor>> {
        self.count_and_answer(question, Args::new(arguments), around, out).map(|(_, cursor)| cursor)
    }

    fn count_and_answer(
        self,
        question: Question,
        args: Args<'_>,
        around: &Surroundings<'_>,
        out: &mut Reply,
    ) -> Result<(usize, Option<Cursor>)> {
        let index = self.index;
        let matches = match question {
            Question::Aggregate => return aggregate::aggregate(index, args, around, out),
            Question::Search => Search::parse(index, args, around)?.run(around, out)?,
            Question::Hybrid => hybrid::hybrid(index, args, around, out)?,
            Question::Profile => self.profile(args, around, out)?,
            Question::TagValues => terms::tag_values(index, args, around, out).map(|()| 0)?,
            Question::SpellCheck => {
                terms::spell_check(index, self.dictionaries, args, around, out).map(|()| 0)?
            }
            Question::Explain | Question::ExplainLines => {
                let mut search = Search::parse(index, args, around)?;
                let query = search.query(&Budget::new(around, search.options.timeout))?;
                let mut lines = query::explain(&query, &index.schema, search.options.language);
                lines.push(String::new());
                if question == Question::Explain {
                    out.bulk(lines.join("\n").as_bytes());
                } else {
                    out.array(lines.len());
                    lines.iter().for_each(|line| out.simple(line));
                }
                0
            }
        };
        Ok((matches, None))
    }

    fn profile(
        self,
        mut args: Args<'_>,
        around: &Surroundings<'_>,
        out: &mut Reply,
    ) -> Result<usize> {
        let kinds = [
            ("SEARCH", Question::Search),
            ("AGGREGATE", Question::Aggregate),
            ("HYBRID", Question::Hybrid),
        ];
        let Some(question) = choose(args.bytes("FT.PROFILE")?, &kinds) else {
            refuse!("No `SEARCH`, `AGGREGATE` or `HYBRID` provided");
        };
        args.eat("LIMITED");
        if !args.eat("QUERY") {
            refuse!("The QUERY keyword is expected");
        }
        if out.is_resp3() {
            out.map(2)
        } else {
            out.array(2)
        }
        envelope::label(out, "Results");
        let (matches, None) = self.count_and_answer(question, args, around, out)? else {
            refuse!("FT.PROFILE does not support cursor");
        };
        envelope::label(out, "Profile");
        out.map(2);
        out.simple("Shards");
        out.array(1);
        out.map(2);
        out.simple("Total profile time");
        out.double((around.elapsed)().as_secs_f64() * 1000.0);
        out.simple("Iterators profile");
        out.map(2);
        out.simple("Type");
        out.simple("QUERY");
        out.simple("Counter");
        out.count(matches);
        out.simple("Coordinator");
        out.map(0);
        Ok(matches)
    }
}
