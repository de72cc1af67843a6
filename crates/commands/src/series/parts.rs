//! A query by labels over the shards of a cluster: each one's part, and their merge.
//!
//! A part is one string, which holds an array of strings in RESP for each series:
//!
//! ```text
//! key | rows: (time: u64 | value: f64 ...)*, little-endian | label | value | label | value ...
//! ```

use redkite_protocol::{Frame, Reply, Request, write_command};
use redkite_series::Rows;

use super::label_query::{LabelQuery, Question, Reading};
use super::{error, searches};
use crate::{Args, Command, CommandError, Flag, Outcome, Spec};

const QUESTIONS: &[(&str, Question)] = &[
    ("TS.QUERYINDEX", Question::Keys),
    ("TS.MGET", Question::Last),
    ("TS.MRANGE", Question::Range),
    ("TS.MREVRANGE", Question::ReversedRange),
];

pub(super) const PART: Command = Command {
    spec: searches(Spec::new(
        "ts._part",
        -3,
        "command argument [argument ...]",
        "Gives another node this shard's part of a query by labels.",
    ))
    .flags(&[Flag::Admin, Flag::NoScript]),
    run: |db, args, out| {
        // The node that merges applies its client's rights, and must see every match to do so.
        if !db.may_read_any_key() {
            return Err(CommandError::new(
                "NOPERM TSDB: a part needs permission to read every key",
            ));
        }
        let (readings, mut part) = (LabelQuery::parse(args.request().skip(1))?.read(db)?, vec![]);
        readings.iter().for_each(|reading| encode(reading, &mut part));
        out.bulk(&part);
        Ok(())
    },
};

impl<'a> LabelQuery<'a> {
    /// Whether `command` is one of the four.
    pub fn is_for(command: &Spec) -> bool {
        QUESTIONS.iter().any(|(name, _)| name.eq_ignore_ascii_case(command.name))
    }

    /// `request` starts at the command's name.
    pub fn parse(request: Request<'a>) -> Result<Self, CommandError> {
        let mut args = Args::new(request, 0);
        Self::of(args.one_of(QUESTIONS)?, args)
    }

    /// Replies as one server would that had the series of all these `parts`.
    pub fn merge(
        &self,
        parts: &[Vec<u8>],
        may_read: &dyn Fn(&[u8]) -> bool,
        out: &mut Reply,
    ) -> Outcome {
        let mut readings = Vec::new();
        for mut part in parts.iter().map(Vec::as_slice) {
            while !part.is_empty() {
                let reading = decode(&mut part, self.width());
                readings.push(reading.ok_or_else(|| error("a shard's part is malformed"))?);
            }
        }
        self.admit(&mut readings, |reading| may_read(&reading.key))?;
        readings.sort_by(|a, b| a.key.cmp(&b.key));
        self.write(readings, out);
        Ok(())
    }
}

fn encode(Reading { key, labels, rows }: &Reading<'_>, part: &mut Vec<u8>) {
    let mut numbers = Vec::new();
    for (time, values) in rows.iter() {
        numbers.extend(time.to_le_bytes());
        numbers.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    let mut words = vec![&key[..], &numbers];
    words.extend(labels.iter().flat_map(|(name, value)| [name, value]));
    write_command(part, words);
}

fn decode(part: &mut &[u8], width: usize) -> Option<Reading<'static>> {
    let (Frame::Array(frames), len) = Frame::read(part).ok()?? else { return None };
    *part = &part[len..];
    let word = |frame| if let Frame::Bulk(word) = frame { Some(word) } else { None };
    let words: Vec<_> = frames.into_iter().map(word).collect::<Option<_>>()?;
    let [key, numbers, labels @ ..] = &words[..] else { return None };
    if !numbers.len().is_multiple_of(8 * (1 + width)) {
        return None;
    }
    let (mut rows, mut values) = (Rows::new(width), Vec::new());
    for row in numbers.as_chunks::<8>().0.chunks_exact(1 + width) {
        values.clear();
        values.extend(row[1..].iter().copied().map(f64::from_le_bytes));
        rows.push(u64::from_le_bytes(row[0]), &values);
    }
    let labels = labels.as_chunks().0.iter().map(|[name, value]| (name, value)).collect();
    Some(Reading { key: key.clone().into(), labels, rows })
}
