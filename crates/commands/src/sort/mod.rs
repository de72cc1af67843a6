//! SORT and SORT_RO.

mod options;
mod pattern;

use std::cmp::Ordering;
use std::ops::Range;

use options::{Options, Order};
use pattern::Pattern;
use redkite_keyspace::Kind;
use redkite_keyspace::list::{Element, End, List};
use redkite_keyspace::set::Set;
use redkite_keyspace::sorted_set::SortedSet;
use redkite_protocol::{Reply, parse_f64};

use crate::{
    Access, Acl, Args, Command, CommandError, Db, Event, EventClass, Flag, Keys, Outcome, Spec,
};

pub(crate) const COMMANDS: &[Command] = &[SORT, SORT_RO];

const CATEGORIES: &[Acl] = &[Acl::Set, Acl::SortedSet, Acl::List, Acl::Dangerous];
const SOURCE: Keys = Keys::at(1, Access::RO_ACCESS);
const LOOKED_UP: Keys = Keys::unknown(Access::RO_ACCESS);

const SORT: Command = Command {
    spec: Spec::new(
        "sort",
        -2,
        "key [BY by-pattern] [LIMIT offset count] [GET get-pattern [GET get-pattern ...]] \
         [ASC | DESC] [ALPHA] [STORE destination]",
        "Sorts a list, set or sorted set, by its elements or by other keys, and may store the result.",
    )
    .flags(&[Flag::Write, Flag::DenyOom])
    .acl(CATEGORIES)
    .keys(&[SOURCE, LOOKED_UP, Keys::unknown(Access::OW_UPDATE)])
    .find_keys(|request, visit| {
        visit(1, Access::RO_ACCESS);
        if let Some(position) = options::destination_position(request) {
            visit(position, Access::OW_UPDATE);
        }
    }),
    run: |db, args, out| sort(db, args, out, true),
};

const SORT_RO: Command = Command {
    spec: Spec::new(
        "sort_ro",
        -2,
        "key [BY by-pattern] [LIMIT offset count] [GET get-pattern [GET get-pattern ...]] \
         [ASC | DESC] [ALPHA]",
        "Sorts as SORT does, but cannot store, so a replica may run it.",
    )
    .flags(&[Flag::ReadOnly])
    .acl(CATEGORIES)
    .keys(&[SOURCE, LOOKED_UP]),
    run: |db, args, out| sort(db, args, out, false),
};

fn sort(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply, may_store: bool) -> Outcome {
    let key = args.key()?;
    let options = Options::parse(db, key, args, may_store)?;
    let Some(destination) = options.destination else {
        let (start, mut len) = (out.defer(), 0);
        for_each_result(db, key, &options, |result| {
            out.optional_bulk(result);
            len += 1;
            if out.is_over_limit() { Err(CommandError::REPLY_TOO_LARGE) } else { Ok(()) }
        })?;
        out.finish_array(start, len);
        return Ok(());
    };
    let (mut list, limits) = (List::default(), db.limits());
    for_each_result(db, key, &options, |result| {
        list.push(End::Back, result.unwrap_or_default(), &limits);
        Ok(())
    })?;
    out.count(list.len());
    db.store(destination, list, Event::new(EventClass::List, "sortstore"));
    Ok(())
}

/// Visits what each GET finds for each chosen element of `key`, in order.
fn for_each_result(
    db: &Db<'_>,
    key: &[u8],
    options: &Options<'_>,
    mut visit: impl FnMut(Option<&[u8]>) -> Outcome,
) -> Outcome {
    let mut fetch_all = |elements: Vec<Element<'_>>| {
        elements.iter().try_for_each(|element| {
            options.gets.iter().try_for_each(|get| get.with_value(db, element, &mut visit))
        })
    };
    match db.lookup(key).map(|item| item.kind()) {
        Some(Kind::Set) => {
            let set = db.read::<Set>(key)?.unwrap_or_default();
            // A set's own order differs between servers, so it must not reach a log or a script.
            let must_repeat = options.destination.is_some() || db.in_script();
            if options.order == Order::Stored && !must_repeat {
                let window = options.window(set.len());
                return fetch_all(set.iter().skip(window.start).take(window.len()).collect());
            }
            let mut members: Vec<_> = set.iter().collect();
            if must_repeat {
                members.sort_unstable_by(|a, b| a[..].cmp(b));
            }
            fetch_all(arrange(db, |range| members[range].iter().copied(), set.len(), options)?)
        }
        Some(Kind::SortedSet) => {
            let set = db.read::<SortedSet>(key)?.unwrap_or_default();
            let members = |range| set.range(range).map(|(member, _)| member.into());
            fetch_all(arrange(db, members, set.len(), options)?)
        }
        _ => {
            let list = db.read::<List>(key)?.unwrap_or_default();
            fetch_all(arrange(db, |range| list.range(range), list.len(), options)?)
        }
    }
}

/// Orders `len` elements, which `stored` gives by range, and keeps those that LIMIT asks for.
fn arrange<'a, I: Iterator<Item = Element<'a>>>(
    db: &Db<'_>,
    stored: impl Fn(Range<usize>) -> I,
    len: usize,
    options: &Options<'_>,
) -> Result<Vec<Element<'a>>, CommandError> {
    let (window, descending) = (options.window(len), options.descending);
    let elements = stored(0..len);
    let directed = |order: Ordering| if descending { order.reverse() } else { order };
    Ok(match (options.order, options.by) {
        (Order::Stored, _) if descending => {
            let mut kept: Vec<_> = stored(len - window.end..len - window.start).collect();
            kept.reverse();
            kept
        }
        (Order::Stored, _) => stored(window).collect(),
        (Order::Bytes, Pattern::Element) => {
            sorted(elements.map(|it| ((), it)).collect(), window, |a, b| directed(a.1.cmp(&b.1)))
        }
        (Order::Bytes, by) => {
            let weigh = |it: &[u8]| by.with_value(db, it, |weight| weight.map(<[u8]>::to_vec));
            let weighed = elements.enumerate().map(|(index, it)| ((weigh(&it), index), it));
            sorted(weighed.collect(), window, |((a, first), _), ((b, second), _)| {
                directed(a.cmp(b)).then(first.cmp(second))
            })
        }
        (Order::Numbers, by) => {
            let weighed = elements.map(|it| Some((by.with_value(db, &it, number)?, it)));
            let not_numbers =
                CommandError::new("ERR One or more scores can't be converted into double");
            sorted(weighed.collect::<Option<_>>().ok_or(not_numbers)?, window, |a, b| {
                directed(a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)))
            })
        }
    })
}

/// A weight as a number. A missing one is zero, and adding zero makes -0 equal to it.
fn number(weight: Option<&[u8]>) -> Option<f64> {
    Some(weight.map_or(Some(0.0), parse_f64)? + 0.0)
}

/// The elements that sort into `window`. Those after it are never put in order.
fn sorted<'a, W>(
    mut weighed: Vec<(W, Element<'a>)>,
    window: Range<usize>,
    compare: impl Fn(&(W, Element<'a>), &(W, Element<'a>)) -> Ordering,
) -> Vec<Element<'a>> {
    if window.end < weighed.len() {
        weighed.select_nth_unstable_by(window.end, &compare);
        weighed.truncate(window.end);
    }
    weighed.sort_unstable_by(compare);
    weighed.drain(window).map(|(_, element)| element).collect()
}
