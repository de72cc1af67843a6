//! The commands that make, change and describe indexes.

use redkite_commands::{Acl, Args, CommandError, Outcome, Spec};
use redkite_protocol::{OwnedRequest, Reply};
use redkite_search::Catalog;

use super::{grows, reads, refused, writes};
use crate::Core;
use crate::acl::key_rights;
use crate::context::{Command, Context};
use crate::users::rights::KeyRight;

pub(super) const COMMANDS: &[Command] = &[
    CREATE,
    CREATE_IF_NEW,
    ALTER,
    ALTER_IF_NEW,
    DROPINDEX,
    DROPINDEX_IF_THERE,
    DROP,
    DROP_IF_THERE,
    ALIASADD,
    ALIASADD_IF_NEW,
    ALIASUPDATE,
    ALIASDEL,
    ALIASDEL_IF_THERE,
    INFO,
    LIST,
];

pub(super) const NO_RIGHT: CommandError =
    CommandError::new("NOPERM No permissions to access a key");

/// Makes a change to the catalog, and passes the command on to the log and the replicas.
pub(super) fn change<T>(
    core: &mut Core,
    args: &Args<'_>,
    change: impl FnOnce(&mut Catalog, i64) -> redkite_search::Result<T>,
) -> Result<T, CommandError> {
    let changed = change(&mut core.search.catalog, core.time.millis).map_err(refused)?;
    if core.status.loading {
        core.search.catalog.await_fills();
    }
    let dirty = core.store.begin_command();
    core.store.add_dirty(1);
    core.store.end_command(0, args.request(), dirty);
    core.refresh_journal();
    Ok(changed)
}

const CREATE_SYNTAX: &str = "name [ON <HASH | JSON>] [PREFIX count prefix [prefix ...]] \
    [FILTER expression] [LANGUAGE language] [LANGUAGE_FIELD field] [SCORE score] [SCORE_FIELD field] \
    [PAYLOAD_FIELD field] [TEMPORARY seconds] [NOOFFSETS] [NOHL] [NOFIELDS] [NOFREQS] \
    [STOPWORDS count [word ...]] [SKIPINITIALSCAN] SCHEMA field [field ...]";

const CREATE: Command = Command {
    spec: grows(Spec::new(
        "ft.create",
        -2,
        CREATE_SYNTAX,
        "Makes an index of hashes or JSON documents.",
    )),
    run: |cx, args, out| create(cx, args, false, out),
};

// Redis sends the forms that start with an underscore to its replicas and its log.
const CREATE_IF_NEW: Command = Command {
    spec: grows(Spec::new(
        "ft._createifnx",
        -2,
        CREATE_SYNTAX,
        "Makes an index, unless it exists.",
    )),
    run: |cx, args, out| create(cx, args, true, out),
};

fn create(cx: &mut Context<'_>, mut args: Args<'_>, may_exist: bool, out: &mut Reply) -> Outcome {
    let name = args.bytes()?;
    let client = cx.core.client_mut();
    if client.db != 0 && !client.peer.role.is_replayed() {
        return Err(CommandError::new("Cannot create index on db != 0"));
    }
    // An index's counts would tell of keys that its maker may not read.
    for right in [KeyRight::Read, KeyRight::Write] {
        let Some(rights) = key_rights(cx.core, args.request(), right) else { continue };
        let (prefixes, deletes) = Catalog::reach(args.request().skip(2)).map_err(refused)?;
        let is_needed = deletes || matches!(right, KeyRight::Read);
        if is_needed && !prefixes.iter().all(|prefix| rights.cover_all_of(prefix)) {
            return Err(NO_RIGHT);
        }
    }
    if cx.core.spreads_change(&args, out)? {
        return Ok(());
    }
    if !may_exist || !cx.core.search.catalog.contains(name) {
        change(cx.core, &args, |catalog, now| catalog.create(name, args.request().skip(2), now))?;
        cx.fill_indexes();
    }
    out.ok();
    Ok(())
}

const ALTER_SYNTAX: &str = "name [SKIPINITIALSCAN] SCHEMA ADD field [field ...]";

const ALTER: Command = Command {
    spec: grows(Spec::new("ft.alter", -5, ALTER_SYNTAX, "Adds fields to an index.")),
    run: |cx, args, out| alter(cx, args, false, out),
};

const ALTER_IF_NEW: Command = Command {
    spec: grows(Spec::new(
        "ft._alterifnx",
        -5,
        ALTER_SYNTAX,
        "Adds fields to an index, unless it has them.",
    )),
    run: |cx, args, out| alter(cx, args, true, out),
};

fn alter(cx: &mut Context<'_>, mut args: Args<'_>, may_exist: bool, out: &mut Reply) -> Outcome {
    if cx.core.spreads_change(&args, out)? {
        return Ok(());
    }
    let (name, fields) = (args.bytes()?, args.request().skip(2));
    change(cx.core, &args, |catalog, now| catalog.alter(name, fields, may_exist, now))?;
    cx.fill_indexes();
    out.ok();
    Ok(())
}

const fn drops(name: &'static str, syntax: &'static str, summary: &'static str) -> Spec {
    writes(Spec::new(name, -2, syntax, summary)).acl(&[Acl::Dangerous])
}

const DROPINDEX: Command = Command {
    spec: drops("ft.dropindex", "name [DD]", "Deletes an index, and with DD its documents."),
    run: |cx, args, out| drop_command(cx, args, false, false, out),
};

const DROPINDEX_IF_THERE: Command = Command {
    spec: drops("ft._dropindexifx", "name [DD]", "Deletes an index, if it exists."),
    run: |cx, args, out| drop_command(cx, args, false, true, out),
};

const DROP: Command = Command {
    spec: drops("ft.drop", "name [KEEPDOCS]", "Deletes an index and its documents."),
    run: |cx, args, out| drop_command(cx, args, true, false, out),
};

const DROP_IF_THERE: Command = Command {
    spec: drops(
        "ft._dropifx",
        "name [KEEPDOCS]",
        "Deletes an index and its documents, if it exists.",
    ),
    run: |cx, args, out| drop_command(cx, args, true, true, out),
};

fn drop_command(
    cx: &mut Context<'_>,
    mut args: Args<'_>,
    deletes_by_default: bool,
    may_be_absent: bool,
    out: &mut Reply,
) -> Outcome {
    let name = args.bytes()?;
    let keeps = args.eat("KEEPDOCS") || args.eat("_FORCEKEEPDOCS");
    let deletes = !keeps && (args.eat("DD") || deletes_by_default);
    // Some clients send an empty argument in place of none.
    args.eat("");
    args.finish()?;
    // Which keys the other shards would delete cannot be checked here.
    if deletes
        && cx.core.search.has_shards
        && key_rights(cx.core, args.request(), KeyRight::Write).is_some()
    {
        return Err(NO_RIGHT);
    }
    if cx.core.spreads_change(&args, out)? {
        return Ok(());
    }
    if deletes {
        cx.finish_fill(name);
        if let (Some(rights), Ok(reading)) = (
            key_rights(cx.core, args.request(), KeyRight::Write),
            cx.core.search.catalog.read(name),
        ) && !reading.index().keys().all(|key| rights.covers(key))
        {
            return Err(NO_RIGHT);
        }
    }
    if !may_be_absent || cx.core.search.catalog.contains(name) {
        cx.core.drop_index(name, deletes, cx.core.data_context().1)?;
    }
    out.ok();
    Ok(())
}

impl Core {
    /// The effects name each key, since a replica's index may still be filling.
    pub(super) fn drop_index(
        &mut self,
        name: &[u8],
        deletes: bool,
        context: redkite_commands::Context,
    ) -> Outcome {
        let index = self.search.catalog.remove(name).map_err(refused)?;
        let dirty = self.store.begin_command();
        self.store.add_dirty(1);
        let mut db = self.store.db(0, context);
        db.effect(|log| _ = log.command("FT.DROPINDEX").arg(name));
        for key in index.keys().filter(|_| deletes) {
            if db.delete(key) {
                db.effect(|log| _ = log.command("DEL").arg(key));
            }
        }
        drop(db);
        self.store.end_command(
            0,
            OwnedRequest::from_iter([b"FT.DROPINDEX", name]).as_request(),
            dirty,
        );
        self.search.discard(index);
        self.refresh_journal();
        Ok(())
    }
}

const ALIASADD: Command = Command {
    spec: grows(Spec::new("ft.aliasadd", 3, "alias name", "Gives an index another name.")),
    run: |cx, args, out| set_alias(cx, args, false, out),
};

const ALIASADD_IF_NEW: Command = Command {
    spec: grows(Spec::new(
        "ft._aliasaddifnx",
        3,
        "alias name",
        "Gives an index another name, unless it is in use.",
    )),
    run: |cx, args, out| {
        let (alias, name) = (&args.request()[1], &args.request()[2]);
        let add = |it: &mut Catalog, _| {
            if it.contains(alias) { Ok(()) } else { it.set_alias(alias, name, false) }
        };
        change(cx.core, &args, add).map(|()| out.ok())
    },
};

const ALIASUPDATE: Command = Command {
    spec: grows(Spec::new("ft.aliasupdate", 3, "alias name", "Points an alias at an index.")),
    run: |cx, args, out| set_alias(cx, args, true, out),
};

fn set_alias(
    cx: &mut Context<'_>,
    mut args: Args<'_>,
    may_exist: bool,
    out: &mut Reply,
) -> Outcome {
    if cx.core.spreads_change(&args, out)? {
        return Ok(());
    }
    let (alias, name) = (args.bytes()?, args.bytes()?);
    change(cx.core, &args, |catalog, _| catalog.set_alias(alias, name, may_exist))
        .map(|()| out.ok())
}

const ALIASDEL: Command = Command {
    spec: writes(Spec::new("ft.aliasdel", 2, "alias", "Deletes an alias.")),
    run: |cx, mut args, out| {
        if cx.core.spreads_change(&args, out)? {
            return Ok(());
        }
        let alias = args.bytes()?;
        change(cx.core, &args, |catalog, _| catalog.remove_alias(alias)).map(|()| out.ok())
    },
};

const ALIASDEL_IF_THERE: Command = Command {
    spec: writes(Spec::new("ft._aliasdelifx", 2, "alias", "Deletes an alias, if it exists.")),
    run: |cx, mut args, out| {
        let alias = args.bytes()?;
        change(cx.core, &args, |catalog, _| catalog.remove_alias(alias).or(Ok(())))
            .map(|()| out.ok())
    },
};

const INFO: Command = Command {
    spec: reads(Spec::new("ft.info", 2, "name", "Describes an index.")),
    run: |cx, mut args, out| {
        let (name, core) = (args.bytes()?, &mut *cx.core);
        let rights = key_rights(core, args.request(), KeyRight::Read);
        let may_read = |key: &[u8]| rights.as_ref().is_none_or(|rights| rights.covers(key));
        core.search.catalog.note_use(name, core.time.millis);
        core.search
            .catalog
            .write_info(name, core.store.keyspace[0].len(), Some(&may_read), out)
            .map_err(refused)
    },
};

const LIST: Command = Command {
    spec: reads(Spec::new("ft._list", 1, "", "Lists the indexes.")),
    run: |cx, _, out| {
        cx.core.search.catalog.write_names(out);
        Ok(())
    },
};
