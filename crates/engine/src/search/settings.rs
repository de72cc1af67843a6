//! The settings of search, and FT.CONFIG, which gives them their older names.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::{OwnedRequest, Reply, glob};
use redkite_search::Settings;

use crate::config::Config;
use crate::configure;
use crate::context::{Command, Context};

pub(super) const COMMANDS: &[Command] = &[GET, SET];

type Read = fn(&Settings) -> u64;

/// Each older name, with the setting and its value.
const NAMES: &[(&str, &str, Read)] = &[
    ("MINPREFIX", "search-min-prefix", |it| it.min_prefix as u64),
    ("MAXSEARCHRESULTS", "search-max-search-results", |it| it.max_search_results as u64),
    ("MAXAGGREGATERESULTS", "search-max-aggregate-results", |it| it.max_aggregate_results as u64),
    ("MAXEXPANSIONS", "search-max-prefix-expansions", |it| it.max_expansions as u64),
    ("MAXPREFIXEXPANSIONS", "search-max-prefix-expansions", |it| it.max_expansions as u64),
    ("TIMEOUT", "search-timeout", |it| it.timeout),
    ("CURSOR_MAX_IDLE", "search-cursor-max-idle", |it| it.cursor_max_idle),
    ("DEFAULT_DIALECT", "search-default-dialect", |it| it.dialect.into()),
];

pub(crate) fn settings(config: &Config) -> Settings {
    let mut settings = Settings::default();
    settings.dialect = config.search_default_dialect;
    settings.timeout = config.search_timeout;
    settings.min_prefix = config.search_min_prefix;
    settings.max_expansions = config.search_max_prefix_expansions;
    settings.max_search_results = config.search_max_search_results;
    settings.max_aggregate_results = config.search_max_aggregate_results;
    settings.cursor_max_idle = config.search_cursor_max_idle;
    settings.max_bytes = config.max_reply_size;
    settings
}

const fn for_operators(spec: Spec) -> Spec {
    spec.flags(&[Flag::Admin, Flag::NoScript]).acl(&[Acl::Search])
}

const GET: Command = Command {
    spec: for_operators(Spec::new(
        "ft.config|get",
        3,
        "option",
        "Gives settings of search by their older names.",
    )),
    run: |cx, mut args, out| {
        let (pattern, settings) = (args.bytes()?, settings(&cx.core.config));
        let found =
            NAMES.iter().filter(|(name, ..)| glob::matches_ignoring_case(pattern, name.as_bytes()));
        let count = found.clone().count();
        if out.is_resp3() {
            out.map(count)
        } else {
            out.array(count)
        }
        for (name, _, read) in found {
            if !out.is_resp3() {
                out.array(2);
            }
            out.simple(name);
            out.bulk_integer(read(&settings) as i64);
        }
        Ok(())
    },
};

const SET: Command = Command {
    spec: for_operators(Spec::new(
        "ft.config|set",
        4,
        "option value",
        "Changes a setting of search by its older name.",
    )),
    run: set,
};

fn set(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (name, value) = (args.bytes()?, args.bytes()?);
    let found = NAMES.iter().find(|(known, ..)| name.eq_ignore_ascii_case(known.as_bytes()));
    let (_, setting, _) = found.ok_or(CommandError::new("Invalid option"))?;
    let request = OwnedRequest::from_iter([&b"CONFIG"[..], b"SET", setting.as_bytes(), value]);
    configure::set(cx, Args::new(request.as_request(), 2), out)
}
