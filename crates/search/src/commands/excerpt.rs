//! HIGHLIGHT and SUMMARIZE.

use std::cmp::Reverse;
use std::ops::Range;

use crate::Result;
use crate::args::Args;
use crate::error::{refuse, shown};
use crate::index::{Index, TermId};
use crate::schema::{FieldSet, Kind, flag};
use crate::words::{term, words};

/// Tags and separators are repeated for each match, so they must not be long.
const MAX_MARKUP: usize = 256;

/// The words that a query looked for, each with the fields that it counts in.
pub(super) type Words = foldhash::HashMap<TermId, FieldSet>;

#[derive(Default)]
pub(super) struct Excerpts<'a> {
    highlighted: FieldSet,
    tags: [&'a [u8]; 2],
    summarized: FieldSet,
    fragments: usize,
    /// The words of context in a fragment.
    len: usize,
    separator: &'a [u8],
}

/// Where a word is, and whether it matches.
type Marked = (Range<usize>, bool);

impl<'a> Excerpts<'a> {
    pub fn parse_highlight(&mut self, index: &Index, args: &mut Args<'a>) -> Result {
        (self.highlighted, self.tags) = (fields(index, args)?, [&b"<b>"[..], b"</b>"]);
        if args.eat("TAGS") {
            self.tags = [markup(args, "TAGS")?, markup(args, "TAGS")?];
        }
        Ok(())
    }

    pub fn parse_summary(&mut self, index: &Index, args: &mut Args<'a>) -> Result {
        (self.summarized, self.fragments, self.len, self.separator) =
            (fields(index, args)?, 3, 20, b"... ");
        loop {
            if args.eat("FRAGS") {
                self.fragments = args.parsed::<u16>("FRAGS")?.into();
            } else if args.eat("LEN") {
                self.len = args.parsed::<u16>("LEN")?.into();
            } else if args.eat("SEPARATOR") {
                self.separator = markup(args, "SEPARATOR")?;
            } else {
                return Ok(());
            }
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.highlighted | self.summarized != 0
    }

    /// What to show in place of the `text` of `field`, if anything.
    pub fn of(&self, index: &Index, wanted: &Words, field: &[u8], text: &[u8]) -> Option<Vec<u8>> {
        let place = self.is_wanted().then(|| index.schema.find(field))??;
        let Kind::Text { number, .. } = index.schema.fields[place].kind else { return None };
        let has = |fields: FieldSet| fields >> number & 1 == 1;
        let is_match = |word: &[u8]| {
            index
                .texts
                .terms
                .find(&term(word))
                .and_then(|id| wanted.get(&id))
                .is_some_and(|&it| has(it))
        };
        let marked: Vec<Marked> = words(text).map(|at| (at.clone(), is_match(&text[at]))).collect();
        let tags = if has(self.highlighted) { self.tags } else { [&b""[..]; 2] };
        let mut excerpt = Vec::with_capacity(text.len());
        if !has(self.summarized) || marked.is_empty() {
            copy(text, 0..text.len(), &marked, tags, &mut excerpt);
            return Some(excerpt);
        }
        for fragment in self.best_fragments(&marked).into_iter().map(|it| &marked[it]) {
            let span = fragment[0].0.start..fragment[fragment.len() - 1].0.end;
            copy(text, span, fragment, tags, &mut excerpt);
            excerpt.extend(self.separator);
        }
        Some(excerpt)
    }

    /// The runs of words with the most matches, in order. With no match, the start of the text.
    fn best_fragments(&self, marked: &[Marked]) -> Vec<Range<usize>> {
        let (mut fragments, reach) = (Vec::<(Range<usize>, usize)>::new(), self.len.div_ceil(2));
        for at in (0..marked.len()).filter(|&at| marked[at].1) {
            let floor = fragments.last().map_or(0, |(last, _)| last.end);
            match fragments.last_mut() {
                Some((_, matches)) if at < floor => *matches += 1,
                _ => fragments.push((
                    at.saturating_sub(reach).max(floor)..marked.len().min(at + reach + 1),
                    1,
                )),
            }
        }
        if fragments.is_empty() {
            fragments.push((0..self.len.clamp(1, marked.len()), 0));
        }
        fragments.sort_by_key(|&(_, matches)| Reverse(matches));
        fragments.truncate(self.fragments);
        fragments.sort_by_key(|(fragment, _)| fragment.start);
        fragments.into_iter().map(|(fragment, _)| fragment).collect()
    }
}

fn copy(
    text: &[u8],
    span: Range<usize>,
    marked: &[Marked],
    [open, close]: [&[u8]; 2],
    to: &mut Vec<u8>,
) {
    let mut done = span.start;
    for (word, _) in marked.iter().filter(|(_, is_match)| *is_match) {
        to.extend(
            [&text[done..word.start], open, &text[word.clone()], close].into_iter().flatten(),
        );
        done = word.end;
    }
    to.extend(&text[done..span.end]);
}

fn markup<'a>(args: &mut Args<'a>, option: &str) -> Result<&'a [u8]> {
    match args.bytes(option)? {
        text if text.len() > MAX_MARKUP => refuse!("{option} is limited to {MAX_MARKUP} bytes"),
        text => Ok(text),
    }
}

fn fields(index: &Index, args: &mut Args<'_>) -> Result<FieldSet> {
    let schema = &index.schema;
    if schema.has(flag::NOHL) {
        refuse!("Cannot use highlight/summarize because NOOFSETS was specified at index level");
    }
    let names =
        if args.eat("FIELDS") { args.counted("FIELDS")? } else { return Ok(FieldSet::MAX) };
    if let Some(unknown) = { names }.find(|name| schema.find(name).is_none()) {
        refuse!("Property `{}` is not in schema", shown(unknown));
    }
    Ok(schema.texts_where(|field| names.is_empty() || { names }.any(|name| *name == *field.name)))
}
