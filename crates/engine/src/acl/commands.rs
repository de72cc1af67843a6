//! AUTH and ACL.

use rand::TryRngCore;
use rand::rngs::OsRng;
use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::Reply;

use super::{authenticate, load_file, settle};
use crate::context::{Command, Context};
use crate::table::Unresolved;
use crate::users::Users;
use crate::users::denial::Reason;
use crate::users::file::has_file;
use crate::users::password::hex;
use crate::users::selector::Selector;
use crate::users::user::{DEFAULT, User, Vocabulary, check_name};

pub(crate) const COMMANDS: &[Command] =
    &[AUTH, CAT, DELUSER, DRYRUN, GENPASS, GETUSER, LIST, LOAD, LOG, SAVE, SETUSER, USERS, WHOAMI];

const ANYONE: &[Flag] = &[Flag::NoScript, Flag::Loading, Flag::Stale];
const ADMIN: &[Flag] = &[Flag::Admin, Flag::NoScript, Flag::Loading, Flag::Stale];
const ON_ALL_NODES: &[&str] = &["request_policy:all_nodes", "response_policy:all_succeeded"];

fn error(message: impl std::fmt::Display) -> CommandError {
    CommandError::formatted(format_args!("ERR {message}"))
}

/// The argument of a subcommand that takes at most one.
fn sole_argument(mut args: Args<'_>) -> Result<Option<&[u8]>, CommandError> {
    match args.len() {
        0 | 1 => Ok(args.optional_bytes()),
        _ => Err(CommandError::subcommand_syntax("acl", &args.request()[1])),
    }
}

const AUTH: Command = Command {
    spec: Spec::new("auth", -2, "[username] password", "Logs the connection in.")
        .flags(ANYONE)
        .flags(&[Flag::Fast, Flag::NoAuth, Flag::AllowBusy])
        .acl(&[Acl::Connection]),
    run: auth,
};

fn auth(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let name = match args.len() {
        1 if cx.core.users.named(DEFAULT).is_some_and(|user| user.is_passwordless) => {
            return Err(error(
                "AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        1 => DEFAULT,
        2 => args.bytes()?,
        _ => return Err(CommandError::SYNTAX),
    };
    authenticate(cx.core, name, args.bytes()?)?;
    out.ok();
    Ok(())
}

const CAT: Command = Command {
    spec: Spec::new("acl|cat", -2, "[category]", "Lists the categories, or the commands in one.")
        .flags(ANYONE),
    run: categories,
};

fn categories(cx: &mut Context<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    let names: Vec<_> = match sole_argument(args)? {
        None => Acl::ALL.iter().map(|category| category.name()).collect(),
        Some(name) => {
            let unknown =
                || error(format!("Unknown category '{:.128}'", String::from_utf8_lossy(name)));
            let category = Acl::from_name(name).ok_or_else(unknown)?;
            let specs = cx.core.table.entries().map(|entry| entry.spec);
            specs
                .filter(|spec| spec.categories().contains(category))
                .map(|spec| spec.name)
                .collect()
        }
    };
    bulks(names.into_iter(), out)
}

fn bulks(items: impl ExactSizeIterator<Item = impl AsRef<[u8]>>, out: &mut Reply) -> Outcome {
    out.array(items.len());
    items.for_each(|item| out.bulk(item.as_ref()));
    Ok(())
}

const SETUSER: Command = Command {
    spec: Spec::new(
        "acl|setuser",
        -3,
        "username [rule [rule ...]]",
        "Applies rules to a user, whom it creates if need be.",
    )
    .flags(ADMIN)
    .tips(ON_ALL_NODES),
    run: set_user,
};

fn set_user(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (core, name) = (&mut *cx.core, args.bytes()?);
    check_name(name).map_err(error)?;
    let vocabulary = Vocabulary::new(&core.config, &core.table);
    let user = core.users.named(name).cloned().unwrap_or_else(|| User::new(name, vocabulary));
    let user = user.with(args.rest(), vocabulary);
    let user = user.map_err(|bad| CommandError::formatted(bad.reply()))?;
    let is_kept = |old: &Selector| user.all_selectors().any(|new| new.has_channels_of(old));
    let loses_channels =
        core.users.named(name).is_some_and(|old| !old.all_selectors().all(is_kept));
    // A client notes only this much about its user, so most changes need no pass over the clients.
    let id = core.users.find(name);
    let standing =
        |users: &Users| (users.default_is_open(), id.map(|id| users.is_unrestricted(id)));
    let before = standing(&core.users);
    core.users.put(user);
    if loses_channels || standing(&core.users) != before {
        settle(core);
    }
    out.ok();
    Ok(())
}

const DELUSER: Command = Command {
    spec: Spec::new(
        "acl|deluser",
        -3,
        "username [username ...]",
        "Deletes users and disconnects their clients.",
    )
    .flags(ADMIN)
    .tips(ON_ALL_NODES),
    run: delete_users,
};

fn delete_users(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let names = args.rest();
    if names.clone().any(|name| name == DEFAULT) {
        return Err(error("The 'default' user cannot be removed"));
    }
    out.count(names.filter(|name| cx.core.users.remove(name)).count());
    settle(cx.core);
    Ok(())
}

const GETUSER: Command = Command {
    spec: Spec::new("acl|getuser", 3, "username", "Describes a user, field by field.").flags(ADMIN),
    run: get_user,
};

fn get_user(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let Some(user) = cx.core.users.named(args.bytes()?) else {
        out.null();
        return Ok(());
    };
    out.map(3 + fields_of(&user.root));
    out.bulk(b"flags");
    let flags = user.flags();
    out.set(flags.len());
    flags.iter().for_each(|flag| out.bulk(flag.as_bytes()));
    out.bulk(b"passwords");
    bulks(user.passwords.iter().map(|hash| hash.0), out)?;
    describe_selector(&user.root, out);
    out.bulk(b"selectors");
    out.array(user.selectors.len());
    for selector in &user.selectors {
        out.map(fields_of(selector));
        describe_selector(selector, out);
    }
    Ok(())
}

/// `databases` is left out unless it limits something, since Redis's clients do not expect it.
fn fields_of(selector: &Selector) -> usize {
    3 + usize::from(selector.database_rule().is_some())
}

fn describe_selector(selector: &Selector, out: &mut Reply) {
    for (field, rules) in [
        ("commands", selector.command_rules()),
        ("keys", &selector.key_rules()),
        ("channels", &selector.channel_rules()),
    ] {
        out.bulk(field.as_bytes());
        out.bulk(&rules.join(&b' '));
    }
    if let Some(rule) = selector.database_rule() {
        out.bulk(b"databases");
        out.bulk(&rule);
    }
}

const LIST: Command = Command {
    spec: Spec::new("acl|list", 2, "", "Describes every user as a line of an ACL file.")
        .flags(ADMIN),
    run: |cx, _, out| bulks(cx.core.users.iter().map(User::line), out),
};

const USERS: Command = Command {
    spec: Spec::new("acl|users", 2, "", "Lists the users' names.").flags(ADMIN),
    run: |cx, _, out| bulks(cx.core.users.iter().map(|user| &user.name), out),
};

const WHOAMI: Command = Command {
    spec: Spec::new("acl|whoami", 2, "", "Returns the name of the connection's user.")
        .flags(ANYONE),
    run: who_am_i,
};

fn who_am_i(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    let id = cx.core.client_mut().user;
    out.optional_bulk(cx.core.users.get(id).map(|user| &user.name[..]));
    Ok(())
}

const DRYRUN: Command = Command {
    spec: Spec::new(
        "acl|dryrun",
        -4,
        "username command [arg [arg ...]]",
        "Says whether a user may run a command, without running it.",
    )
    .flags(ADMIN),
    run: dry_run,
};

fn dry_run(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (name, request) = (args.bytes()?, args.request().skip(3));
    let not_found =
        |what, name| error(format!("{what} '{}' not found", String::from_utf8_lossy(name)));
    let user = cx.core.users.named(name).ok_or_else(|| not_found("User", name))?;
    let entry = cx.core.table.resolve(request).map_err(|unresolved| match unresolved {
        Unresolved::Arity(_) => unresolved.error(request),
        _ => not_found("Command", &request[0]),
    })?;
    let Err(denial) = user.check(entry, request, cx.core.clients[cx.core.caller].db) else {
        out.ok();
        return Ok(());
    };
    let verb: &[u8] = if denial.reason == Reason::Command { b"run" } else { b"access" };
    let (object, kind) = (denial.object(entry, request), denial.reason.name().as_bytes());
    out.bulk(
        &[b"User ", name, b" has no permissions to ", verb, b" the '", object, b"' ", kind]
            .concat(),
    );
    Ok(())
}

const GENPASS: Command = Command {
    spec: Spec::new("acl|genpass", -2, "[bits]", "Makes a random password.").flags(ANYONE),
    run: generate_password,
};

fn generate_password(_: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    sole_argument(args)?;
    let bits @ 1..=4096 = args.optional::<i64>()?.unwrap_or(256) else {
        return Err(error(
            "ACL GENPASS argument must be the number of bits for the output password, a positive \
             number up to 4096",
        ));
    };
    // The engine's own generator is seeded, and so no good for secrets.
    let mut bytes = vec![0; (bits as usize).div_ceil(8)];
    OsRng
        .try_fill_bytes(&mut bytes)
        .map_err(|why| error(format!("No source of randomness: {why}")))?;
    out.bulk(&hex(&bytes).as_bytes()[..(bits as usize).div_ceil(4)]);
    Ok(())
}

const LOG: Command = Command {
    spec: Spec::new("acl|log", -2, "[count | RESET]", "Lists recent refusals, or forgets them.")
        .flags(ADMIN),
    run: log,
};

fn log(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    sole_argument(args)?;
    if args.eat("RESET") {
        cx.core.users.log.clear();
        out.ok();
    } else {
        let count = args.optional::<i64>()?.unwrap_or(10).max(0);
        cx.core.users.log.reply(count as usize, cx.core.time.millis, out);
    }
    Ok(())
}

fn require_file(cx: &Context<'_>) -> Outcome {
    if has_file(&cx.core.config) {
        return Ok(());
    }
    Err(error(
        "This Redis instance is not configured to use an ACL file. You may want to specify users \
         via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis \
         configuration file set) in order to store users in the Redis configuration.",
    ))
}

const LOAD: Command = Command {
    spec: Spec::new("acl|load", 2, "", "Replaces the users with those in the ACL file.")
        .flags(ADMIN),
    run: load,
};

fn load(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    require_file(cx)?;
    load_file(cx.core, cx.host).map_err(|problems| {
        error(format!(
            "{problems} WARNING: ACL errors detected, no change to the previously active ACL rules \
             was performed"
        ))
    })?;
    out.ok();
    Ok(())
}

const SAVE: Command = Command {
    spec: Spec::new("acl|save", 2, "", "Writes the users to the ACL file.")
        .flags(ADMIN)
        .tips(ON_ALL_NODES),
    run: save,
};

fn save(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    require_file(cx)?;
    let text: Vec<u8> =
        cx.core.users.iter().flat_map(|user| [user.line(), vec![b'\n']]).flatten().collect();
    let path = &cx.core.config.aclfile;
    cx.host.write_file(path, &text).map_err(|why| {
        error(format!("There was an error trying to save the ACLs to '{}': {why}", path.display()))
    })?;
    out.ok();
    Ok(())
}
