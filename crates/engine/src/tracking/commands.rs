//! CLIENT TRACKING and its relatives.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use redkite_commands::{Args, CommandError, Outcome, Spec};
use redkite_protocol::Reply;

use crate::client::Modes;
use crate::client::tracking::{Options, Style};
use crate::connections::connection::{ON_OFF, about_clients};
use crate::context::{Command, Context};
use crate::registry::{NAME_OVERHEAD, Name};
use crate::{ClientId, Core};

pub(crate) const COMMANDS: &[Command] = &[TRACKING, CACHING, GETREDIR, TRACKINGINFO];

const TRACKING: Command = Command {
    spec: about_clients(Spec::new(
        "client|tracking",
        -3,
        "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] \
         [OPTOUT] [NOLOOP]",
        "Asks to be told when keys that this connection may have cached change.",
    )),
    run: |cx, mut args, out| {
        let switch = args.one_of(ON_OFF);
        if switch.is_err() {
            args.bytes()?;
        }
        let wish = Wish::parse(cx.core, args)?;
        if switch? {
            start(cx.core, wish)?
        } else {
            cx.core.stop_tracking(cx.core.caller)
        }
        out.ok();
        Ok(())
    },
};

#[derive(Default)]
struct Wish<'a> {
    redirect: Option<ClientId>,
    prefixes: Vec<&'a [u8]>,
    broadcast: bool,
    opt_in: bool,
    opt_out: bool,
    no_loop: bool,
}

impl<'a> Wish<'a> {
    fn parse(core: &Core, mut args: Args<'a>) -> Result<Self, CommandError> {
        let mut wish = Self::default();
        while let Some(option) = args.keyword() {
            match &*option {
                b"REDIRECT" if wish.redirect.is_some() && !args.is_empty() => {
                    return Err(CommandError::new(
                        "ERR A client can only redirect to a single other client",
                    ));
                }
                b"REDIRECT" => {
                    let target = core.clients.by_number(args.next()?).ok_or(CommandError::new(
                        "ERR The client ID you want redirect to does not exist",
                    ))?;
                    wish.redirect = Some(target.id);
                }
                b"PREFIX" => wish.prefixes.push(args.bytes()?),
                b"BCAST" => wish.broadcast = true,
                b"OPTIN" => wish.opt_in = true,
                b"OPTOUT" => wish.opt_out = true,
                b"NOLOOP" => wish.no_loop = true,
                _ => return Err(CommandError::SYNTAX),
            }
        }
        Ok(wish)
    }

    fn style(&self, present: Option<Style>) -> Result<Style, CommandError> {
        let refusal = if !self.broadcast && !self.prefixes.is_empty() {
            "ERR PREFIX option requires BCAST mode to be enabled"
        } else if present.is_some_and(|style| (style == Style::Broadcast) != self.broadcast) {
            "ERR You can't switch BCAST mode on/off before disabling tracking for this client, \
             and then re-enabling it with a different mode."
        } else {
            match (self.broadcast, self.opt_in, self.opt_out, present) {
                (true, false, false, _) => return Ok(Style::Broadcast),
                (true, ..) => "ERR OPTIN and OPTOUT are not compatible with BCAST",
                (_, true, true, _) => "ERR You can't specify both OPTIN mode and OPTOUT mode",
                (_, true, _, Some(Style::OptOut)) | (_, _, true, Some(Style::OptIn)) => {
                    "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this \
                     client, and then re-enabling it with a different mode."
                }
                (_, true, ..) => return Ok(Style::OptIn),
                (_, _, true, _) => return Ok(Style::OptOut),
                _ => return Ok(Style::Reads),
            }
        };
        Err(CommandError::new(refusal))
    }
}

fn start(core: &mut Core, mut wish: Wish<'_>) -> Outcome {
    let client = &mut core.clients[core.caller];
    let was_tracking = client.modes.contains(Modes::TRACKING);
    let options = &mut client.tracking;
    let style = wish.style(was_tracking.then_some(options.style))?;
    check_overlaps(&options.prefixes, &wish.prefixes)?;
    if wish.broadcast && wish.prefixes.is_empty() {
        wish.prefixes.push(b"");
    }
    for prefix in wish.prefixes {
        if options.prefixes.insert(prefix.into()) {
            options.bytes += 2 * prefix.len() + NAME_OVERHEAD;
            core.tracking.prefixes.insert(prefix, core.caller);
        }
    }
    (options.style, options.redirect) = (style, wish.redirect);
    (options.skips_own_writes, options.is_redirect_broken) = (wish.no_loop, false);
    client.modes.insert(Modes::TRACKING);
    core.tracking.clients += usize::from(!was_tracking);
    core.refresh();
    Ok(())
}

/// Overlapping prefixes would tell a client of one change twice.
fn check_overlaps(existing: &BTreeSet<Name>, wanted: &[&[u8]]) -> Outcome {
    let refuse = |prefix, relation: &str, other| {
        Err(CommandError::formatted(format_args!(
            "ERR Prefix '{}' overlaps with {relation} prefix '{}'. Prefixes for a single client \
             must not overlap.",
            String::from_utf8_lossy(prefix),
            String::from_utf8_lossy(other)
        )))
    };
    let mut earlier = BTreeSet::new();
    for &prefix in wanted {
        if let Some(other) = overlap(existing, prefix) {
            return refuse(prefix, "an existing", other);
        }
        if let Some(other) = overlap(&earlier, prefix) {
            let other = wanted.iter().find(|&&wanted| wanted == other).unwrap_or(&prefix);
            return refuse(other, "another provided", prefix);
        }
        earlier.insert(Name::from(prefix));
    }
    Ok(())
}

/// Among prefixes that do not overlap each other, only a neighbour in order can overlap `prefix`.
fn overlap<'a>(prefixes: &'a BTreeSet<Name>, prefix: &[u8]) -> Option<&'a [u8]> {
    let before = prefixes.range::<[u8], _>((Unbounded, Included(prefix))).next_back();
    let after = prefixes.range::<[u8], _>((Included(prefix), Unbounded)).next();
    let before = before.filter(|before| prefix.starts_with(before));
    before.or(after.filter(|after| after.starts_with(prefix))).map(|name| &**name)
}

const CACHING: Command = Command {
    spec: about_clients(Spec::new(
        "client|caching",
        3,
        "<YES | NO>",
        "Says whether to track the next command's keys, in OPTIN or OPTOUT mode.",
    )),
    run: caching,
};

fn caching(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let client = cx.core.client_mut();
    if !client.modes.contains(Modes::TRACKING) {
        return Err(CommandError::new(
            "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN \
             or OPTOUT mode enabled",
        ));
    }
    let (style, refusal) = args.one_of(&[
        (
            "YES",
            (
                Style::OptIn,
                "ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.",
            ),
        ),
        (
            "NO",
            (
                Style::OptOut,
                "ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.",
            ),
        ),
    ])?;
    if client.tracking.style != style {
        return Err(CommandError::new(refusal));
    }
    client.modes.insert(Modes::CACHING);
    out.ok();
    Ok(())
}

const GETREDIR: Command = Command {
    spec: about_clients(Spec::new(
        "client|getredir",
        2,
        "",
        "Gives the connection that gets this one's invalidations.",
    )),
    run: |cx, _, out| {
        out.integer(cx.core.client_mut().tracking_redirect());
        Ok(())
    },
};

const TRACKINGINFO: Command = Command {
    spec: about_clients(Spec::new(
        "client|trackinginfo",
        2,
        "",
        "Describes this connection's tracking.",
    )),
    run: tracking_info,
};

fn tracking_info(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    let client = cx.core.client_mut();
    let Options { style, prefixes, skips_own_writes, is_redirect_broken, .. } = &client.tracking;
    let has_spoken = client.modes.contains(Modes::CACHING);
    let flags = [
        (true, if client.modes.contains(Modes::TRACKING) { "on" } else { "off" }),
        (*style == Style::Broadcast, "bcast"),
        (*style == Style::OptIn, "optin"),
        (*style == Style::OptIn && has_spoken, "caching-yes"),
        (*style == Style::OptOut, "optout"),
        (*style == Style::OptOut && has_spoken, "caching-no"),
        (*skips_own_writes, "noloop"),
        (*is_redirect_broken, "broken_redirect"),
    ];
    let flags = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag));
    out.map(3);
    out.bulk(b"flags");
    out.set(flags.clone().count());
    flags.for_each(|flag| out.bulk(flag.as_bytes()));
    out.bulk(b"redirect");
    out.integer(client.tracking_redirect());
    out.bulk(b"prefixes");
    out.array(prefixes.len());
    prefixes.iter().for_each(|prefix| out.bulk(prefix));
    Ok(())
}
