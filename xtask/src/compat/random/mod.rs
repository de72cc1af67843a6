//! `compat random`: sends the same seeded random commands to Redis and to us.
//!
//! A run is many short sequences, each from an empty server. When replies or final contents
//! differ, the sequence is shrunk and printed as a case that can be pasted into a transcript.

mod documents;
mod grammar;
mod pair;
mod replies;
mod sequence;
mod shrink;

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use pico_args::Arguments;
use redkite_harness::{Protocol, show_command};

use self::grammar::Grammar;
use self::pair::{Difference, Encodings, Pair, Setup};
use self::sequence::{Generator, Step, flatten};
use super::Subject;

const COMMANDS: &str = concat!(
    include_str!("commands.txt"),
    include_str!("documents.txt"),
    include_str!("sketches.txt"),
    include_str!("series.txt")
);
const STEPS_PER_SEQUENCE: usize = 200;

/// A name and its arguments.
type Command = Vec<Vec<u8>>;

pub fn run(subject: &Subject, mut args: Arguments) -> Result<()> {
    let total: usize = args.opt_value_from_str("--commands")?.unwrap_or(100_000);
    let seed: u64 = args.opt_value_from_str("--seed")?.unwrap_or(1);
    let most: usize = args.opt_value_from_str("--differences")?.unwrap_or(12);
    let named: Option<String> = args.opt_value_from_str("--family")?;
    ensure!(crate::operands(args)?.is_empty(), "name families with --family");

    let grammar = Grammar::parse(COMMANDS)?;
    let all = grammar.families();
    let mut families = named.as_ref().map_or(all.clone(), |named| named.split(',').collect());
    for family in &families {
        ensure!(all.contains(family), "there is no family `{family}`; choose from {all:?}");
    }
    let mut pair = Pair::start(subject)?;
    for family in families.clone() {
        if let Some(module) = grammar.module_of(family)
            && !pair.has_module(module)?
        {
            println!("# {family} is skipped, as REDKITE_MODULES has no module {module}");
            families.retain(|&other| other != family);
        }
    }
    if families.is_empty() {
        return Ok(());
    }
    let mut generator =
        Generator { grammar: &grammar, families: &families, rng: Rng::with_seed(seed) };
    let mut kinds = BTreeSet::new();
    let (start, mut sent, mut unrepeatable) = (Instant::now(), 0, 0);
    for setup in setups().into_iter().cycle() {
        if sent >= total || kinds.len() >= most {
            break;
        }
        let steps = generator.sequence(STEPS_PER_SEQUENCE);
        sent += steps.iter().map(|step| step.commands.len()).sum::<usize>();
        for difference in pair.compare(&steps, setup)? {
            if kinds.contains(&difference.kind) {
                continue;
            }
            if investigate(&mut pair, &steps, setup, &difference.kind, subject)? {
                kinds.insert(difference.kind);
            } else {
                println!("# seen once but not again: {}", difference.kind);
                print_replies(&difference, subject);
                unrepeatable += 1;
            }
        }
    }
    println!("{sent} commands with seed {seed}: {} kinds of difference", kinds.len());
    ensure!(kinds.is_empty(), "{} differs from Redis", subject.name);
    // Once in 100 seconds, the two servers' rounded times can fall either side of a boundary.
    ensure!(
        unrepeatable <= 3 + start.elapsed().as_secs() / 50,
        "{unrepeatable} differences came and went"
    );
    Ok(())
}

/// A few short sequences of each family, to start fuzzers from.
pub fn sample_sequences() -> Result<Vec<Vec<Command>>> {
    let (grammar, mut samples) = (Grammar::parse(COMMANDS)?, Vec::new());
    for family in grammar.families() {
        let mut generator =
            Generator { grammar: &grammar, families: &[family], rng: Rng::with_seed(1) };
        samples.extend([10, 10, 20, 20, 40, 80].map(|length| flatten(&generator.sequence(length))));
    }
    Ok(samples)
}

/// About `steps` commands of every family that all peers have, none of which blocks.
pub fn random_commands(seed: u64, steps: usize) -> Result<Vec<Command>> {
    let grammar = Grammar::parse(COMMANDS)?;
    let families = &mut grammar.families();
    families.retain(|family| grammar.module_of(family).is_none() && *family != "array");
    let mut generator = Generator { grammar: &grammar, families, rng: Rng::with_seed(seed) };
    Ok((0..steps.div_ceil(50)).flat_map(|_| flatten(&generator.sequence(50))).collect())
}

fn setups() -> Vec<Setup> {
    let both = |encodings| {
        [Protocol::Resp2, Protocol::Resp3].map(|protocol| Setup { protocol, encodings })
    };
    [Encodings::Default, Encodings::Converting, Encodings::Big].map(both).concat()
}

/// Shrinks and prints a difference. Returns false if it does not happen again.
fn investigate(
    pair: &mut Pair,
    steps: &[Step],
    setup: Setup,
    kind: &str,
    subject: &Subject,
) -> Result<bool> {
    let mut find = |steps: &[Step]| {
        anyhow::Ok(pair.compare(steps, setup)?.into_iter().find(|found| found.kind == kind))
    };
    let Some(mut difference) = find(steps)? else { return Ok(false) };
    let steps = shrink::shrink(steps.to_vec(), |shorter| {
        Ok(find(shorter)?.map(|found| difference = found).is_some())
    })?;
    println!("== {kind} ({:?}, {:?} encodings)", setup.protocol, setup.encodings);
    for command in flatten(&steps) {
        println!("> {:.400}", show_command(command));
    }
    print_replies(&difference, subject);
    Ok(true)
}

fn print_replies(difference: &Difference, subject: &Subject) {
    let [redis, ours] = from_first_difference([&difference.redis, &difference.subject]);
    println!(
        "# at {:.200}\n# {:>7}: {redis}\n# {:>7}: {ours}\n",
        difference.place, "redis", subject.name
    );
}

/// Two long texts are shown from a little before where they part.
fn from_first_difference(texts: [&str; 2]) -> [String; 2] {
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let skipped = if common > 200 { common - 100 } else { 0 };
    let dots = if skipped > 0 { "..." } else { "" };
    texts.map(|text| dots.chars().chain(text.chars().skip(skipped).take(300)).collect())
}

fn name_of(command: &[Vec<u8>]) -> String {
    String::from_utf8_lossy(&command[0]).to_ascii_uppercase()
}

fn has_word(command: &[Vec<u8>], word: &str) -> bool {
    command.iter().any(|arg| arg.eq_ignore_ascii_case(word.as_bytes()))
}
