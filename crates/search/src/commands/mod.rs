//! The commands that read one index, and may take long.

mod aggregate;
mod envelope;
mod excerpt;
mod hybrid;
mod options;
mod part;
mod search;
mod source;
mod terms;

use redkite_pages::Arc;
use redkite_protocol::{Reply, Request, Version};

pub use self::aggregate::Cursor;
use self::part::{Part, Role};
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

    /// The definition with no documents, which is all that [`merge`](Self::merge) needs.
    pub fn freeze_definition(self) -> FrozenReading {
        FrozenReading { index: self.index.emptied(), dictionaries: self.dictionaries.clone() }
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
        self.run(question, Args::new(arguments), Role::Whole, around, out).map(|(_, cursor)| cursor)
    }

    /// One shard's part of the answer to a search, an aggregation, FT.HYBRID or FT.TAGVALS, for a
    /// client that speaks `version`.
    pub fn answer_part(
        self,
        question: Question,
        arguments: Request<'_>,
        version: Version,
        around: &Surroundings<'_>,
    ) -> Result<Vec<u8>> {
        let (mut part, mut out) = (Part::default(), Reply::new(version));
        self.run(question, Args::new(arguments), Role::Shard(&mut part), around, &mut out)?;
        Ok(part.encode())
    }

    /// As [`answer`](Self::answer), from what [`answer_part`](Self::answer_part) gave on each shard.
    pub fn merge(
        self,
        question: Question,
        arguments: Request<'_>,
        parts: &[Vec<u8>],
        around: &Surroundings<'_>,
        out: &mut Reply,
    ) -> Result<Option<Cursor>> {
        let role = Role::Merge(Part::join(parts)?);
        self.run(question, Args::new(arguments), role, around, out).map(|(_, cursor)| cursor)
    }

    /// Also returns the number of matches.
    fn run(
        self,
        question: Question,
        args: Args<'_>,
        role: Role<'_>,
        around: &Surroundings<'_>,
        out: &mut Reply,
    ) -> Result<(usize, Option<Cursor>)> {
        let index = self.index;
        let matches = match question {
            Question::Aggregate => return aggregate::aggregate(index, args, role, around, out),
            Question::Search => Search::parse(index, args, around)?.run(role, around, out)?,
            Question::Hybrid => hybrid::hybrid(index, args, role, around, out)?,
            Question::Profile
            | Question::SpellCheck
            | Question::Explain
            | Question::ExplainLines
                if !matches!(role, Role::Whole) =>
            {
                refuse!("This command cannot be answered in parts")
            }
            Question::Profile => self.profile(args, around, out)?,
            Question::TagValues => terms::tag_values(index, args, role, around, out).map(|()| 0)?,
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
        let (matches, None) = self.run(question, args, Role::Whole, around, out)? else {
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
