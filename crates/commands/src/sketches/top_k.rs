//! Top-k commands.

use std::borrow::Cow;

use redkite_protocol::{Reply, parse_i64};
use redkite_sketches::{TopK, TopKSettings};

use super::{create, reads, writes};
use crate::{Acl, Args, Command, CommandError, Db, Outcome, Spec};

pub(crate) const COMMANDS: &[Command] = &[RESERVE, ADD, INCRBY, QUERY, COUNT, LIST, INFO];

const NO_KEY: CommandError = CommandError::new("TopK: key does not exist");
const BAD_INCREMENT: &str = concat!(
    "TopK: increment must be an integer greater or equal to 0",
    "                            and smaller or equal to 100,000"
);

const RESERVE: Command = Command {
    spec: writes(
        Acl::TopK,
        Spec::new(
            "topk.reserve",
            -3,
            "key topk [width depth decay]",
            "Creates an empty top-k list.",
        ),
    ),
    run: reserve,
};

fn reserve(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if ![2, 5].contains(&args.len()) {
        return Err(CommandError::arity("topk.reserve"));
    }
    let key = args.key()?;
    if db.peek(key).is_some() {
        return Err(CommandError::new("TopK: key already exists"));
    }
    let size = |args: &mut Args<'_>, error| {
        args.integer_in_or(1..=u32::MAX.into(), CommandError::new(error)).map(|size| size as u32)
    };
    let mut settings = TopKSettings::new(size(&mut args, "TopK: invalid k")?);
    if !args.is_empty() {
        settings.width = size(&mut args, "TopK: invalid width")?;
        settings.depth = size(&mut args, "TopK: invalid depth")?;
        let decay = args.next().ok().filter(|&decay: &f64| decay > 0.0 && decay <= 1.0);
        settings.decay =
            decay.ok_or(CommandError::new("TopK: invalid decay value. must be '<= 1' & '> 0'"))?;
    }
    let too_large = CommandError::new("ERR Insufficient memory to create topk data structure");
    create(db, key, TopK::new(settings).map_err(|_| too_large)?, out)
}

const ADD: Command = Command {
    spec: writes(
        Acl::TopK,
        Spec::new(
            "topk.add",
            -3,
            "key item [item ...]",
            "Counts items, and returns those that they push off a top-k list.",
        ),
    ),
    run: |db, mut args, out| add(db, args.key()?, args.rest().map(|item| (item, Some(1))), out),
};

const INCRBY: Command = Command {
    spec: writes(
        Acl::TopK,
        Spec::new(
            "topk.incrby",
            -4,
            "key item increment [item increment ...]",
            "Counts items several times each, and returns those that they push off a top-k list.",
        ),
    ),
    run: |db, mut args, out| {
        if args.len().is_multiple_of(2) {
            return Err(CommandError::arity("topk.incrby"));
        }
        let times =
            |text| parse_i64(text).filter(|it| (0..=100_000).contains(it)).map(|it| it as u32);
        add(db, args.key()?, args.rest().pairs().map(|(item, text)| (item, times(text))), out)
    },
};

/// Replies for each item, up to the first whose increment is bad.
fn add<'a>(
    db: &mut Db<'_>,
    key: &[u8],
    items: impl Iterator<Item = (&'a [u8], Option<u32>)>,
    out: &mut Reply,
) -> Outcome {
    let mut list = db.write::<TopK>(key)?.ok_or(NO_KEY)?;
    let (array, mut replies) = (out.defer(), 0);
    for (item, times) in items {
        replies += 1;
        let Some(times) = times else {
            out.error(BAD_INCREMENT);
            break;
        };
        out.optional_bulk(list.add(item, times).as_ref().map(AsRef::as_ref));
    }
    out.finish_array(array, replies);
    list.commit_silently(1);
    Ok(())
}

const QUERY: Command = Command {
    spec: reads(
        Acl::TopK,
        Spec::new(
            "topk.query",
            -3,
            "key item [item ...]",
            "Says for each item whether it is on a top-k list.",
        ),
    ),
    run: |db, mut args, out| {
        let list = existing(db, args.key()?)?;
        out.array(args.len());
        args.rest().for_each(|item| out.boolean(list.contains(item)));
        Ok(())
    },
};

const COUNT: Command = Command {
    spec: reads(
        Acl::TopK,
        Spec::new(
            "topk.count",
            -3,
            "key item [item ...]",
            "Estimates the counts of items in a top-k list.",
        ),
    ),
    run: |db, mut args, out| {
        let list = existing(db, args.key()?)?;
        out.array(args.len());
        args.rest().for_each(|item| out.integer(list.count(item).into()));
        Ok(())
    },
};

const LIST: Command = Command {
    spec: reads(
        Acl::TopK,
        Spec::new(
            "topk.list",
            -2,
            "key [WITHCOUNT]",
            "Returns the items of a top-k list, the most frequent first.",
        ),
    ),
    run: list,
};

fn list(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 2 {
        return Err(CommandError::arity("topk.list"));
    }
    let (key, option) = (args.key()?, args.optional_bytes());
    // RedisBloom takes any beginning of the word.
    if option.is_some_and(|word| !b"WITHCOUNT".starts_with(&word.to_ascii_uppercase())) {
        return Err(CommandError::new("WITHCOUNT keyword expected"));
    }
    let top = existing(db, key)?;
    let items = top.list();
    out.array(items.len() * if option.is_some() { 2 } else { 1 });
    for (item, count) in items {
        out.bulk(item);
        if option.is_some() {
            out.integer(count.into());
        }
    }
    Ok(())
}

const INFO: Command = Command {
    spec: reads(Acl::TopK, Spec::new("topk.info", 2, "key", "Describes a top-k list.")),
    run: |db, mut args, out| {
        let TopKSettings { k, width, depth, decay, .. } = existing(db, args.key()?)?.settings();
        out.map(4);
        for (label, size) in [("k", k), ("width", width), ("depth", depth)] {
            out.simple(label);
            out.integer(size.into());
        }
        out.simple("decay");
        out.double(decay);
        Ok(())
    },
};

fn existing<'a>(db: &'a Db<'_>, key: &[u8]) -> Result<Cow<'a, TopK>, CommandError> {
    db.read(key)?.ok_or(NO_KEY)
}
