//! SLOWLOG: the latest commands that took longer than `slowlog-log-slower-than`.

use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::{OwnedRequest, Reply, Request};

use super::redact::redacted;
use crate::Core;
use crate::config::Config;
use crate::context::{Command, Context};
use crate::state::slowlog::Slow;
use crate::table::Entry;

impl Core {
    pub(super) fn log_if_slow(&mut self, entry: Entry, request: Request<'_>, micros: i64) {
        let threshold = self.config.slowlog_log_slower_than;
        if threshold < 0 || micros < threshold || entry.spec.has(Flag::SkipSlowlog) {
            return;
        }
        let client = &self.clients[self.caller];
        self.slowlog.entries.push_front(Slow {
            id: self.slowlog.next_id,
            time: self.time.seconds(),
            micros,
            arguments: abridged(entry, request, &self.config),
            addr: client.peer.addr.clone(),
            client_name: client.name.clone(),
        });
        self.slowlog.next_id += 1;
        self.slowlog.trim(self.config.slowlog_max_len);
    }
}

fn abridged(entry: Entry, request: Request<'_>, config: &Config) -> OwnedRequest {
    let (most, longest) = (config.slowlog_entry_max_argc, config.slowlog_entry_max_string_len);
    let shown = if request.len() > most { most - 1 } else { request.len() };
    let mut arguments = OwnedRequest::default();
    for argument in redacted(entry, request).take(shown) {
        match argument.split_at_checked(longest) {
            Some((start, rest @ [_, ..])) => {
                arguments
                    .push([start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat());
            }
            _ => arguments.push(argument),
        }
    }
    if shown < request.len() {
        arguments.push(format!("... ({} more arguments)", request.len() - shown));
    }
    arguments
}

const FLAGS: &[Flag] = &[Flag::Admin, Flag::Loading, Flag::Stale];

pub(super) const GET: Command = Command {
    spec: Spec::new("slowlog|get", -2, "[count]", "Gives the latest slow commands; -1 gives all.")
        .flags(FLAGS)
        .tips(&["request_policy:all_nodes", "nondeterministic_output"]),
    run: get,
};

fn get(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let too_low = CommandError::new("ERR count should be greater than or equal to -1");
    let count = match args.len() {
        0 => 10,
        1 => usize::try_from(args.integer_in_or(-1..=i64::MAX, too_low)?).unwrap_or(usize::MAX),
        _ => return Err(CommandError::subcommand_syntax("slowlog", &args.request()[1])),
    };
    let entries = cx.core.slowlog.entries.iter().take(count);
    out.array(entries.len());
    for slow in entries {
        out.array(6);
        [slow.id, slow.time, slow.micros].into_iter().for_each(|number| out.integer(number));
        out.array(slow.arguments.as_request().len());
        slow.arguments.as_request().iter().for_each(|argument| out.bulk(argument));
        out.bulk(slow.addr.as_bytes());
        out.bulk(slow.client_name.as_bytes());
    }
    Ok(())
}

pub(super) const LEN: Command = Command {
    spec: Spec::new("slowlog|len", 2, "", "Counts the slow commands that are kept.")
        .flags(FLAGS)
        .tips(&["request_policy:all_nodes", "response_policy:agg_sum", "nondeterministic_output"]),
    run: |cx, _, out| {
        out.count(cx.core.slowlog.entries.len());
        Ok(())
    },
};

pub(super) const RESET: Command = Command {
    spec: Spec::new("slowlog|reset", 2, "", "Forgets the slow commands.")
        .flags(FLAGS)
        .tips(&["request_policy:all_nodes", "response_policy:all_succeeded"]),
    run: |cx, _, out| {
        cx.core.slowlog.trim(0);
        out.ok();
        Ok(())
    },
};
