//! The pub/sub commands.

use redkite_commands::{Access, Args, CommandError, Flag, Keys, Outcome, Spec, glob};
use redkite_protocol::Reply;

use super::confirm;
use crate::ClientId;
use crate::client::subscriptions::Scope;
use crate::context::{Command, Context};
use crate::registry::Registry;

pub(crate) const COMMANDS: &[Command] = &[
    SUBSCRIBE,
    PSUBSCRIBE,
    SSUBSCRIBE,
    UNSUBSCRIBE,
    PUNSUBSCRIBE,
    SUNSUBSCRIBE,
    PUBLISH,
    SPUBLISH,
    CHANNELS,
    SHARDCHANNELS,
    NUMSUB,
    SHARDNUMSUB,
    NUMPAT,
];

const fn of_pubsub(spec: Spec) -> Spec {
    spec.flags(&[Flag::PubSub, Flag::Loading, Flag::Stale])
}

const SHARD_CHANNELS: &[Keys] = &[Keys::from(1, Access::NOT_KEY)];

const SUBSCRIBE: Command = Command {
    spec: of_pubsub(Spec::new("subscribe", -2, "channel [channel ...]", "Listens to channels."))
        .flags(&[Flag::NoScript, Flag::DenyOom]),
    run: |cx, args, out| subscribe(cx, Scope::Channel, "subscribe", args, out),
};

const PSUBSCRIBE: Command = Command {
    spec: of_pubsub(Spec::new(
        "psubscribe",
        -2,
        "pattern [pattern ...]",
        "Listens to the channels that match patterns.",
    ))
    .flags(&[Flag::NoScript, Flag::DenyOom]),
    run: |cx, args, out| subscribe(cx, Scope::Pattern, "psubscribe", args, out),
};

const SSUBSCRIBE: Command = Command {
    spec: of_pubsub(Spec::new(
        "ssubscribe",
        -2,
        "shardchannel [shardchannel ...]",
        "Listens to shard channels.",
    ))
    .flags(&[Flag::NoScript, Flag::DenyOom])
    .keys(SHARD_CHANNELS),
    run: |cx, args, out| subscribe(cx, Scope::Shard, "ssubscribe", args, out),
};

fn subscribe(
    cx: &mut Context<'_>,
    scope: Scope,
    verb: &str,
    mut args: Args<'_>,
    out: &mut Reply,
) -> Outcome {
    for name in args.rest() {
        confirm(out, verb, Some(name), cx.core.set_subscribed(cx.core.caller, scope, name, true));
    }
    Ok(())
}

const UNSUBSCRIBE: Command = Command {
    spec: of_pubsub(Spec::new(
        "unsubscribe",
        -1,
        "[channel [channel ...]]",
        "Stops listening to some channels, or to all.",
    ))
    .flags(&[Flag::NoScript]),
    run: |cx, args, out| unsubscribe(cx, Scope::Channel, "unsubscribe", args, out),
};

const PUNSUBSCRIBE: Command = Command {
    spec: of_pubsub(Spec::new(
        "punsubscribe",
        -1,
        "[pattern [pattern ...]]",
        "Stops listening to some patterns, or to all.",
    ))
    .flags(&[Flag::NoScript]),
    run: |cx, args, out| unsubscribe(cx, Scope::Pattern, "punsubscribe", args, out),
};

const SUNSUBSCRIBE: Command = Command {
    spec: of_pubsub(Spec::new(
        "sunsubscribe",
        -1,
        "[shardchannel [shardchannel ...]]",
        "Stops listening to some shard channels, or to all.",
    ))
    .flags(&[Flag::NoScript])
    .keys(SHARD_CHANNELS),
    run: |cx, args, out| unsubscribe(cx, Scope::Shard, "sunsubscribe", args, out),
};

fn unsubscribe(
    cx: &mut Context<'_>,
    scope: Scope,
    verb: &str,
    mut args: Args<'_>,
    out: &mut Reply,
) -> Outcome {
    let core = &mut *cx.core;
    let all = if args.is_empty() { core.subscriptions_of(core.caller, scope) } else { Vec::new() };
    if args.is_empty() && all.is_empty() {
        confirm(out, verb, None, core.client_mut().subscriptions.confirmed_count(scope));
    }
    for name in args.rest().chain(all.iter().map(|name| &**name)) {
        confirm(out, verb, Some(name), core.set_subscribed(core.caller, scope, name, false));
    }
    Ok(())
}

const PUBLISH: Command = Command {
    spec: of_pubsub(Spec::new("publish", 3, "channel message", "Sends a message to a channel."))
        .flags(&[Flag::Fast, Flag::MayReplicate]),
    run: |cx, args, out| publish(cx, Scope::Channel, args, out),
};

const SPUBLISH: Command = Command {
    spec: of_pubsub(Spec::new(
        "spublish",
        3,
        "shardchannel message",
        "Sends a message to a shard channel.",
    ))
    .flags(&[Flag::Fast, Flag::MayReplicate])
    .keys(&[Keys::at(1, Access::NOT_KEY)]),
    run: |cx, args, out| publish(cx, Scope::Shard, args, out),
};

fn publish(cx: &mut Context<'_>, scope: Scope, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let (channel, message) = (args.bytes()?, args.bytes()?);
    out.count(core.pubsub.publish(&mut core.clients, core.time.millis, scope, channel, message));
    cx.host.published(core, args.request());
    Ok(())
}

const CHANNELS: Command = Command {
    spec: of_pubsub(Spec::new(
        "pubsub|channels",
        -2,
        "[pattern]",
        "Lists the channels that have subscribers.",
    )),
    run: |cx, args, out| channels(cx.core.pubsub.subscribers(Scope::Channel), args, out),
};

const SHARDCHANNELS: Command = Command {
    spec: of_pubsub(Spec::new(
        "pubsub|shardchannels",
        -2,
        "[pattern]",
        "Lists the shard channels that have subscribers.",
    )),
    run: |cx, args, out| channels(cx.core.pubsub.subscribers(Scope::Shard), args, out),
};

fn channels(subscribers: &Registry<ClientId>, args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 1 {
        return Err(CommandError::subcommand_syntax("pubsub", &args.request()[1]));
    }
    let matching = subscribers.iter().map(|(channel, _)| channel);
    let matching =
        matching.filter(|it| args.peek().is_none_or(|pattern| glob::matches(pattern, it)));
    let start = out.defer();
    let count = matching.map(|channel| out.bulk(channel)).count();
    out.finish_array(start, count);
    Ok(())
}

const NUMSUB: Command = Command {
    spec: of_pubsub(Spec::new(
        "pubsub|numsub",
        -2,
        "[channel [channel ...]]",
        "Counts the subscribers of channels.",
    )),
    run: |cx, args, out| numsub(cx.core.pubsub.subscribers(Scope::Channel), args, out),
};

const SHARDNUMSUB: Command = Command {
    spec: of_pubsub(Spec::new(
        "pubsub|shardnumsub",
        -2,
        "[shardchannel [shardchannel ...]]",
        "Counts the subscribers of shard channels.",
    )),
    run: |cx, args, out| numsub(cx.core.pubsub.subscribers(Scope::Shard), args, out),
};

fn numsub(subscribers: &Registry<ClientId>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    out.array(2 * args.len());
    for channel in args.rest() {
        out.bulk(channel);
        out.count(subscribers.get(channel).map_or(0, |members| members.len()));
    }
    Ok(())
}

const NUMPAT: Command = Command {
    spec: of_pubsub(Spec::new(
        "pubsub|numpat",
        2,
        "",
        "Counts the patterns that have subscribers.",
    )),
    run: |cx, _, out| {
        out.count(cx.core.pubsub.subscribers(Scope::Pattern).len());
        Ok(())
    },
};
