//! ARGREP: finding elements by their text.

use std::ops::ControlFlow;

use memchr::memmem::Finder;
use redkite_keyspace::Array;
use redkite_protocol::Reply;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::{between, parse_index, parse_limit, reads, write_unsigned};
use crate::{Args, Command, CommandError, Db, Keyword, Outcome, Spec, glob};

const MOST_PREDICATES: usize = 250;
const LONGEST_REGEX: usize = 2048;
/// Of all the compiled expressions of one command.
const MOST_REGEX_BYTES: usize = 1 << 20;

pub(super) const GREP: Command = Command {
    spec: reads(Spec::new(
        "argrep",
        -6,
        "key start end <EXACT text | MATCH text | GLOB pattern | RE pattern> [...] [AND | OR] [LIMIT limit] [WITHVALUES] [NOCASE]",
        "Returns the indexes of the elements of a range that match.",
    )),
    run: grep,
};

type Test<'a> = Box<dyn Fn(&[u8]) -> bool + 'a>;

fn compile<'a>(
    kind: &[u8],
    text: &'a [u8],
    ignores_case: bool,
    share: usize,
) -> Result<Test<'a>, CommandError> {
    Ok(match (kind, ignores_case) {
        (b"EXACT", false) => Box::new(move |element| element == text),
        (b"EXACT", true) => Box::new(move |element| element.eq_ignore_ascii_case(text)),
        (b"GLOB", false) => Box::new(move |element| glob::matches(text, element)),
        (b"GLOB", true) => Box::new(move |element| glob::matches_ignoring_case(text, element)),
        (b"MATCH", false) => {
            let finder = Finder::new(text);
            Box::new(move |element| finder.find(element).is_some())
        }
        (b"MATCH", true) => {
            let finder = Finder::new(&text.to_ascii_lowercase()).into_owned();
            Box::new(move |element| finder.find(&element.to_ascii_lowercase()).is_some())
        }
        _ => {
            let regex = compile_regex(text, ignores_case, share)?;
            Box::new(move |element| regex.is_match(element))
        }
    })
}

fn compile_regex(
    text: &[u8],
    ignores_case: bool,
    most_bytes: usize,
) -> Result<Regex, CommandError> {
    let invalid = |reason: &str| {
        CommandError::formatted(format_args!("ERR invalid regular expression: {reason}"))
    };
    if text.is_empty() {
        return Err(CommandError::new("ERR regular expression is empty"));
    }
    if text.len() > LONGEST_REGEX {
        return Err(invalid(&format!("it is longer than {LONGEST_REGEX} bytes")));
    }
    let text =
        str::from_utf8(text).map_err(|_| invalid("write bytes that are not UTF-8 as \\xFF"))?;
    let syntax = syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true);
    let config = Regex::config().utf8_empty(false).nfa_size_limit(Some(most_bytes));
    let built = Regex::builder()
        .syntax(syntax.case_insensitive(ignores_case))
        .configure(config)
        .build(text);
    built.map_err(|error| {
        let message = error.syntax_error().map_or("it is too large".into(), ToString::to_string);
        match message.rsplit("error: ").next().unwrap_or_default() {
            reason if reason.starts_with("backreferences") => {
                CommandError::new("ERR regular expression backreferences are not supported")
            }
            reason => invalid(reason),
        }
    })
}

fn grep(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    // `None` stands for the highest index that is set.
    let mut bound = || match args.bytes()? {
        b"-" => Ok(Some(0)),
        b"+" => Ok(None),
        text => parse_index(text).map(Some),
    };
    let (start, end) = (bound()?, bound()?);
    let (mut predicates, mut limit) = (Vec::<(Keyword<'_>, _)>::new(), usize::MAX);
    let (mut needs_all, mut shows_values, mut ignores_case) = (false, false, false);
    while let Some(word) = args.keyword() {
        match &*word {
            b"EXACT" | b"MATCH" | b"GLOB" | b"RE" => predicates.push((word, args.bytes()?)),
            b"AND" | b"OR" => needs_all = &*word == b"AND",
            b"LIMIT" => limit = parse_limit(&mut args)?,
            b"WITHVALUES" => shows_values = true,
            b"NOCASE" => ignores_case = true,
            _ => return Err(CommandError::SYNTAX),
        }
    }
    let share = MOST_REGEX_BYTES.checked_div(predicates.len()).ok_or(CommandError::SYNTAX)?;
    if predicates.len() > MOST_PREDICATES {
        return Err(CommandError::formatted(format_args!(
            "ERR too many predicates, maximum is {MOST_PREDICATES}"
        )));
    }
    let tests = predicates.iter().map(|(kind, text)| compile(kind, text, ignores_case, share));
    let tests: Vec<_> = tests.collect::<Result<_, _>>()?;

    let array = db.read::<Array>(key)?.unwrap_or_default();
    let highest = array.end().saturating_sub(1);
    let (indexes, is_reversed) = between(start.unwrap_or(highest), end.unwrap_or(highest));
    let (reply, mut found) = (out.defer(), 0);
    array.scan(indexes, is_reversed, |index, element| {
        let passes = |test: &Test<'_>| test(element);
        if if needs_all { tests.iter().all(passes) } else { tests.iter().any(passes) } {
            found += 1;
            if shows_values {
                out.array(2);
            }
            write_unsigned(out, index);
            if shows_values {
                out.bulk(element);
            }
        }
        if found == limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    out.finish_array(reply, found);
    Ok(())
}
