//! Choosing series by their labels, and showing those.

use std::borrow::Cow;

use redkite_protocol::Reply;
use redkite_series::{Labels, Matcher, Series};

use super::options::after;
use super::{error, peek};
use crate::{Args, CommandError, Db};

pub(super) struct Filter<'a>(Vec<Matcher<'a>>);

impl<'a> Filter<'a> {
    pub fn parse(texts: impl Iterator<Item = &'a [u8]>) -> Result<Self, CommandError> {
        let matchers: Option<Vec<_>> = texts.map(Matcher::parse).collect();
        let matchers = matchers.ok_or_else(|| error("failed parsing labels"))?;
        if matchers.iter().all(|matcher| matcher.terms().is_none()) {
            return Err(error("please provide at least one matcher"));
        }
        Ok(Self(matchers))
    }

    /// The matching series in order of key, found among those of the rarest label.
    pub fn find<'d>(&self, db: &'d Db<'_>) -> Vec<(&'d [u8], Cow<'d, Series>)> {
        let keys_with = |term: &Vec<u8>| db.database().keys_with_term(term);
        let choices = self.0.iter().filter_map(Matcher::terms);
        let rarest =
            choices.min_by_key(|terms| terms.iter().map(|it| keys_with(it).len()).sum::<usize>());
        let mut keys: Vec<_> = rarest.iter().flatten().flat_map(keys_with).collect();
        keys.sort();
        keys.dedup();
        let found = keys.into_iter().filter_map(|key| Some((key, peek(db, key)?)));
        found.filter(|(_, series)| self.0.iter().all(|it| it.matches(&series.labels))).collect()
    }
}

/// Which labels a reply shows.
pub(super) enum Shown<'a> {
    All,
    These(Vec<&'a [u8]>),
}

impl<'a> Shown<'a> {
    pub fn parse(args: Args<'a>) -> Result<Self, CommandError> {
        const KEYWORDS: [&str; 13] = [
            "WITHLABELS",
            "AGGREGATION",
            "LIMIT",
            "GROUPBY",
            "REDUCE",
            "FILTER",
            "FILTER_BY_VALUE",
            "FILTER_BY_TS",
            "COUNT",
            "ALIGN",
            "LATEST",
            "EMPTY",
            "BUCKETTIMESTAMP",
        ];
        let wants_all = after(args, "WITHLABELS").is_some();
        let Some(mut rest) = after(args, "SELECTED_LABELS") else {
            return Ok(if wants_all { Self::All } else { Self::These(Vec::new()) });
        };
        let is_name =
            |word: &&[u8]| !KEYWORDS.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
        let names: Vec<_> = rest.rest().take_while(is_name).collect();
        match (names.is_empty(), wants_all) {
            (true, _) => Err(error("SELECT_LABELS should have at least 1 parameter")),
            (_, true) => Err(error("cannot accept WITHLABELS and SELECT_LABELS together")),
            _ => Ok(Self::These(names)),
        }
    }

    pub fn write(&self, labels: &Labels, out: &mut Reply) {
        let pairs: Vec<_> = match self {
            Self::All => labels.iter().map(|(name, value)| (name, Some(value))).collect(),
            Self::These(names) => names.iter().map(|&name| (name, labels.get(name))).collect(),
        };
        begin_named(out, pairs.len());
        for (name, value) in pairs {
            if !out.is_resp3() {
                out.array(2);
            }
            out.bulk(name);
            out.optional_bulk(value);
        }
    }
}

/// Starts `len` entries: a map in RESP3, and in RESP2 an array of arrays that start with the name.
pub(super) fn begin_named(out: &mut Reply, len: usize) {
    if out.is_resp3() { out.map(len) } else { out.array(len) }
}

/// Starts one such entry, of `parts` besides its name.
pub(super) fn begin_entry(out: &mut Reply, name: &[u8], parts: usize) {
    if out.is_resp3() {
        out.bulk(name);
        out.array(parts);
    } else {
        out.array(1 + parts);
        out.bulk(name);
    }
}
