//! Suggestions for a search box: `FT.SUG*`. Unlike an index, a list of them is a key.

use redkite_keyspace::{Structure, Suggestion, Suggestions};
use redkite_protocol::Reply;

use crate::{Access, Acl, Args, Command, CommandError, Db, Flag, Keys, Outcome, Spec};

pub(crate) const COMMANDS: &[Command] = &[SUGADD, SUGDEL, SUGGET, SUGLEN];

const MAX_CHARACTERS: usize = 256;

const fn reads(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RO.union(Access::ACCESS))];
    spec.flags(&[Flag::ReadOnly]).acl(&[Acl::Search]).keys(KEY)
}

const fn writes(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW.union(Access::UPDATE))];
    spec.flags(&[Flag::Write]).acl(&[Acl::Search]).keys(KEY)
}

fn text<'a>(args: &mut Args<'a>) -> Result<&'a str, CommandError> {
    let text = str::from_utf8(args.bytes()?).ok().filter(|it| it.chars().count() <= MAX_CHARACTERS);
    text.ok_or(CommandError::new("ERR a suggestion must be UTF-8 of at most 256 characters"))
}

const SUGADD: Command = Command {
    spec: writes(Spec::new(
        "ft.sugadd",
        -4,
        "key string score [INCR] [PAYLOAD payload]",
        "Adds a suggestion, and counts them all.",
    ))
    .flags(&[Flag::DenyOom]),
    run: add,
};

fn add(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, text) = (args.key()?, text(&mut args)?);
    let score = args.next_or::<f64>(CommandError::new("ERR invalid score"))?;
    let (mut adds, mut payload) = (false, None);
    while let Some(word) = args.keyword() {
        match &*word {
            b"INCR" => adds = true,
            b"PAYLOAD" => payload = Some(args.bytes()?),
            _ => return Err(CommandError::SYNTAX),
        }
    }
    let seed = db.limits().seed;
    let mut list = db.write_or_insert_with(key, || Suggestions::new(seed))?;
    let old = list.get(text);
    let score = score + old.filter(|_| adds).map_or(0.0, |old| old.score.into());
    let payload = payload.or(old.map(|old| old.payload)).unwrap_or_default().to_vec();
    if !text.is_empty() {
        list.insert(text, (score as f32).clamp(f32::MIN, f32::MAX), &payload);
    }
    out.count(list.length());
    list.commit_silently(usize::from(!text.is_empty()));
    Ok(())
}

const SUGDEL: Command = Command {
    spec: writes(Spec::new("ft.sugdel", 3, "key string", "Deletes a suggestion.")),
    run: |db, mut args, out| {
        let (key, text) = (args.key()?, text(&mut args)?);
        let removed = db.write::<Suggestions>(key)?.map_or(0, |mut list| {
            let removed = list.remove(text).into();
            list.commit_silently(removed);
            removed
        });
        out.count(removed);
        Ok(())
    },
};

const SUGLEN: Command = Command {
    spec: reads(Spec::new("ft.suglen", 2, "key", "Counts the suggestions.")),
    run: |db, mut args, out| {
        out.count(db.read::<Suggestions>(args.key()?)?.map_or(0, |list| list.length()));
        Ok(())
    },
};

const SUGGET: Command = Command {
    spec: reads(Spec::new(
        "ft.sugget",
        -3,
        "key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [MAX count]",
        "Gives the best suggestions that start with a prefix.",
    )),
    run: get,
};

fn get(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, prefix) = (args.key()?, text(&mut args)?.to_lowercase());
    let (mut is_fuzzy, mut has_scores, mut has_payloads, mut most) = (false, false, false, 5);
    while let Some(word) = args.keyword() {
        match &*word {
            b"FUZZY" => is_fuzzy = true,
            b"WITHSCORES" => has_scores = true,
            b"WITHPAYLOADS" => has_payloads = true,
            b"MAX" => most = args.integer_in(1..=u32::MAX.into())? as usize,
            _ => return Err(CommandError::SYNTAX),
        }
    }
    let list = db.read::<Suggestions>(key)?;
    let candidates =
        list.iter().flat_map(|it| it.starting_with(if is_fuzzy { "" } else { &prefix }));
    let mut found =
        Vec::from_iter(candidates.filter_map(|(lower, it)| Some((rank(&prefix, lower, it)?, it))));
    let best_first = |a: &(f32, Suggestion<'_>), b: &(f32, Suggestion<'_>)| {
        b.0.total_cmp(&a.0).then(a.1.text.cmp(b.1.text))
    };
    if found.len() > most {
        found.select_nth_unstable_by(most, best_first);
        found.truncate(most);
    }
    found.sort_unstable_by(best_first);
    out.array(found.len() * (1 + usize::from(has_scores) + usize::from(has_payloads)));
    for (score, Suggestion { text, payload, .. }) in found {
        out.bulk(text.as_bytes());
        has_scores.then(|| out.double(score.into()));
        has_payloads.then(|| out.optional_bulk(Some(payload).filter(|it| !it.is_empty())));
    }
    Ok(())
}

/// The score, less for each letter that is left to type and for a slip. An exact match is first.
fn rank(prefix: &str, lower: &str, suggestion: Suggestion<'_>) -> Option<f32> {
    let common = prefix.chars().zip(lower.chars()).take_while(|(typed, meant)| typed == meant);
    let common = common.map(|(letter, _)| letter.len_utf8()).sum();
    let (typed, meant) = (&prefix[common..], &lower[common..]);
    let slips = [(rest(typed), meant), (typed, rest(meant)), (rest(typed), rest(meant))];
    let score = match (typed, meant) {
        ("", "") => i32::MAX as f32,
        ("", _) => suggestion.score,
        _ if slips.iter().any(|(typed, meant)| meant.starts_with(typed)) => {
            (f64::from(suggestion.score) * (-2.0_f64).exp()) as f32
        }
        _ => return None,
    };
    let left = lower.chars().count().abs_diff(prefix.chars().count());
    Some((f64::from(score) / (1.0 + left as f64).sqrt()) as f32)
}

fn rest(text: &str) -> &str {
    &text[text.chars().next().map_or(0, char::len_utf8)..]
}
