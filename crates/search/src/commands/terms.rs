//! The commands that list what an index has seen: FT.TAGVALS and FT.SPELLCHECK.

use std::collections::{BTreeMap, BTreeSet};

use redkite_pages::Arc;
use redkite_protocol::Reply;

use super::options::Options;
use super::part::Role;
use crate::args::Args;
use crate::budget::Budget;
use crate::error::{refusal, refuse, shown};
use crate::index::{Index, Store, Term};
use crate::query::{Node, Word};
use crate::value::Value;
use crate::words::is_near;
use crate::{Result, Surroundings};

/// The lists of words that FT.DICTADD makes, by name.
pub(crate) type Dictionaries = BTreeMap<Box<[u8]>, Arc<BTreeSet<Box<[u8]>>>>;

/// How many documents that the user can see hold `term`.
fn holders(
    index: &Index,
    term: &Term,
    around: &Surroundings<'_>,
    budget: &Budget<'_>,
) -> Result<usize> {
    if around.may_read.is_none() && !index.has_expired_docs(around.now) {
        return Ok(term.postings.len());
    }
    budget.spend(5 * term.postings.len())?;
    Ok(term.postings.iter().filter(|posting| index.shows(posting.doc, around)).count())
}

pub(super) fn tag_values(
    index: &Index,
    mut args: Args<'_>,
    role: Role<'_>,
    around: &Surroundings<'_>,
    out: &mut Reply,
) -> Result {
    let place =
        index.schema.find(args.bytes("the field")?).ok_or_else(|| refusal!("No such field"))?;
    let Store::Tags(tags) = &index.columns[place].store else { refuse!("Not a tag field") };
    let budget = &Budget::new(around, around.settings.timeout);
    budget.spend(30 * tags.dictionary.len())?;
    let mut values = Vec::new();
    for (_, term) in tags.dictionary.iter() {
        values.extend((holders(index, term, around, budget)? > 0).then(|| Value::text(&term.text)));
    }
    match role {
        Role::Whole => {}
        Role::Shard(part) => return part.add(values, budget),
        Role::Merge(part) => values = part.rows.concat(),
    }
    values.sort_unstable();
    values.dedup();
    out.set(values.len());
    values.iter().for_each(|value| value.write(out));
    Ok(())
}

pub(super) fn spell_check<'a>(
    index: &'a Index,
    dictionaries: &Dictionaries,
    mut args: Args<'a>,
    around: &Surroundings<'_>,
    out: &mut Reply,
) -> Result {
    let (text, mut options) = (args.bytes("the query")?, Options::new(index, &around.settings));
    let (mut distance, mut included, mut excluded) = (1, Vec::new(), Vec::new());
    while let Some((word, keyword)) = args.keyword() {
        match &*keyword {
            "DISTANCE" => match args.parsed("DISTANCE") {
                Ok(given @ 1..=4) => distance = given,
                _ => {
                    refuse!("bad distance given, distance must be a natural number between 1 to 4")
                }
            },
            "TERMS" => {
                let list = match () {
                    _ if args.eat("INCLUDE") => &mut included,
                    _ if args.eat("EXCLUDE") => &mut excluded,
                    _ => refuse!("bad format, exlude/include operation was not given"),
                };
                let name = args.bytes("TERMS")?;
                list.push(
                    dictionaries
                        .get(name)
                        .ok_or_else(|| refusal!("Dict does not exist: {}", shown(name)))?,
                );
            }
            _ => options.take(word, &keyword, &mut args)?,
        }
    }
    let budget = &Budget::new(around, options.timeout);
    let (query, mut words, terms) = (options.parse(text, budget)?, Vec::new(), &index.texts.terms);
    query.root.walk(&mut |node| {
        if let Node::Word { word: Word::Expanded(word) | Word::Exact(word), .. } = node {
            words.push(word);
        }
    });

    let mut corrections = Vec::new();
    for word in words {
        let known =
            terms.find(word).map_or(Ok(0), |id| holders(index, terms.term(id), around, budget))?;
        if known > 0 || excluded.iter().any(|list| list.contains(&**word)) {
            continue;
        }
        budget.spend(4 * (terms.len() + included.iter().map(|list| list.len()).sum::<usize>()))?;
        let spelt = String::from_utf8_lossy(word);
        let listed =
            included.iter().flat_map(|list| list.iter()).filter(|it| is_near(&spelt, it, distance));
        let mut found: BTreeMap<&[u8], usize> = listed.map(|it| (&**it, 0)).collect();
        for (_, term) in terms.iter().filter(|(_, term)| is_near(&spelt, &term.text, distance)) {
            let count = holders(index, term, around, budget)?;
            found.extend((count > 0).then_some((&*term.text, count)));
        }
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        corrections.push((word, found));
    }

    if out.is_resp3() {
        out.map(1);
        out.simple("results");
        out.map(corrections.len());
    } else {
        out.array(corrections.len());
    }
    for (word, found) in corrections {
        write_correction(word, &found, index.len().max(1), out);
    }
    Ok(())
}

fn write_correction(word: &[u8], found: &[(&[u8], usize)], docs: usize, out: &mut Reply) {
    if !out.is_resp3() {
        out.array(3);
        out.simple("TERM");
    }
    out.bulk(word);
    out.array(found.len());
    for &(suggestion, count) in found {
        out.map(1);
        if out.is_resp3() {
            out.bulk(suggestion);
        }
        out.double(count as f64 / docs as f64);
        if !out.is_resp3() {
            out.bulk(suggestion);
        }
    }
}
