//! The commands that read an index.

use std::time::Duration;

use redkite_commands::{Args, CommandError, Expiring, Outcome, Spec};
use redkite_protocol::{Reply, Request};
use redkite_search::{Cursor, Error, Question, Surroundings};

use super::documents::Stored;
use super::settings::settings;
use super::{reads, refused};
use crate::Core;
use crate::acl::{key_rights, user_name};
use crate::context::{Command, Context};
use crate::state::search::Terms;
use crate::users::rights::KeyRight;

pub(super) const COMMANDS: &[Command] = &[
    SEARCH,
    AGGREGATE,
    HYBRID,
    PROFILE,
    EXPLAIN,
    EXPLAINCLI,
    TAGVALS,
    SPELLCHECK,
    CURSOR_READ,
    CURSOR_DEL,
];

/// A query that would hold this thread for longer moves to another.
const PATIENCE: Duration = Duration::from_micros(750);
/// The steps of expiry before a query, which may otherwise match a hash by a field that is gone.
const EXPIRY_STEPS: usize = 500;

const SEARCH: Command = Command {
    spec: reads(Spec::new(
        "ft.search",
        -3,
        "name query [NOCONTENT] [VERBATIM] [NOSTOPWORDS] [WITHSCORES] [WITHPAYLOADS] [WITHSORTKEYS] \
         [INKEYS count key [key ...]] [INFIELDS count field [field ...]] \
         [RETURN count field [field ...]] [SUMMARIZE] [HIGHLIGHT] [SLOP slop] [INORDER] \
         [LANGUAGE language] [SCORER scorer] [EXPLAINSCORE] [SORTBY field [ASC | DESC]] \
         [LIMIT offset count] [TIMEOUT milliseconds] [PARAMS count name value [name value ...]] \
         [DIALECT dialect]",
        "Finds the documents that match a query.",
    )),
    run: |cx, args, out| ask(cx, Question::Search, args, out),
};

const AGGREGATE: Command = Command {
    spec: reads(Spec::new(
        "ft.aggregate",
        -3,
        "name query [VERBATIM] [ADDSCORES] [step ...] [WITHCURSOR [COUNT count] [MAXIDLE milliseconds]] \
         [TIMEOUT milliseconds] [PARAMS count name value [name value ...]] [DIALECT dialect]",
        "Loads, transforms, groups and sorts the matches of a query.",
    )),
    run: |cx, args, out| ask(cx, Question::Aggregate, args, out),
};

const HYBRID: Command = Command {
    spec: reads(Spec::new(
        "ft.hybrid",
        -7,
        "name SEARCH query VSIM field vector [option ...] [PARAMS count name value [name value ...]]",
        "Fuses a text search and a vector search into one ranking.",
    )),
    run: |cx, args, out| ask(cx, Question::Hybrid, args, out),
};

const PROFILE: Command = Command {
    spec: reads(Spec::new(
        "ft.profile",
        -5,
        "name <SEARCH | AGGREGATE | HYBRID> [LIMITED] QUERY query [option ...]",
        "Runs a query, and says how long it took.",
    )),
    run: |cx, args, out| ask(cx, Question::Profile, args, out),
};

const EXPLAIN: Command = Command {
    spec: reads(Spec::new(
        "ft.explain",
        -3,
        "name query [DIALECT dialect]",
        "Shows how a query is read.",
    )),
    run: |cx, args, out| ask(cx, Question::Explain, args, out),
};

const EXPLAINCLI: Command = Command {
    spec: reads(Spec::new(
        "ft.explaincli",
        -3,
        "name query [DIALECT dialect]",
        "Shows how a query is read, line by line.",
    )),
    run: |cx, args, out| ask(cx, Question::ExplainLines, args, out),
};

const TAGVALS: Command = Command {
    spec: reads(Spec::new("ft.tagvals", 3, "name field", "Lists the distinct tags of a field.")),
    run: |cx, args, out| ask(cx, Question::TagValues, args, out),
};

const SPELLCHECK: Command = Command {
    spec: reads(Spec::new(
        "ft.spellcheck",
        -3,
        "name query [DISTANCE distance] [TERMS <INCLUDE | EXCLUDE> dictionary] [DIALECT dialect]",
        "Suggests corrections for the words of a query that no document has.",
    )),
    run: |cx, args, out| ask(cx, Question::SpellCheck, args, out),
};

const BAD_CURSOR: CommandError = CommandError::new("Bad cursor ID");

const CURSOR_READ: Command = Command {
    spec: reads(Spec::new(
        "ft.cursor|read",
        -4,
        "name cursor [COUNT count]",
        "Gives the next rows of an aggregation.",
    )),
    run: |cx, mut args, out| {
        let (name, id) = (args.bytes()?, args.next_or(BAD_CURSOR)?);
        let count = args.eat("COUNT").then(|| args.integer_in(0..=i64::MAX)).transpose()?;
        args.finish()?;
        let (user, now) = (user_name(cx.core), cx.core.time.millis);
        cx.core.search.catalog.note_use(name, now);
        cx.core
            .search
            .catalog
            .read_cursor(id, &user, count.map(|it| it as usize), now, out)
            .map_err(refused)
    },
};

const CURSOR_DEL: Command = Command {
    spec: reads(Spec::new("ft.cursor|del", 4, "name cursor", "Closes a cursor.")),
    run: |cx, mut args, out| {
        let (_, id, user) = (args.bytes()?, args.next_or(BAD_CURSOR)?, user_name(cx.core));
        cx.core.search.catalog.close_cursor(id, &user).map(|()| out.ok()).map_err(refused)
    },
};

fn ask(cx: &mut Context<'_>, question: Question, args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let (request, rights) =
        (args.request().skip(1), key_rights(core, args.request(), KeyRight::Read));
    let terms = Terms { question, settings: settings(&core.config), rights, part: None };
    if core.search.has_shards && !matches!(question, Question::Explain | Question::ExplainLines) {
        return core.spread_query(terms, request, out);
    }
    start(cx, terms, request, out)
}

/// Answers from this server's own keys. `request` starts at the index's name.
pub(super) fn start(
    cx: &mut Context<'_>,
    terms: Terms,
    request: Request<'_>,
    out: &mut Reply,
) -> Outcome {
    let core = &mut *cx.core;
    let (now, may_wait) = (core.time.millis, core.may_block());
    core.search.catalog.note_use(&request[0], now);
    core.expire_fields();
    if core.search.catalog.is_filling() && core.search.catalog.is_awaited(&request[0], now) {
        if may_wait {
            core.queue_query(terms, request, out);
            return Ok(());
        }
        cx.finish_fill(&request[0]);
    }
    let (mark, patience) =
        (out.mark(), (may_wait && cx.core.search.has_threads).then_some(PATIENCE));
    match cx.answer_here(&terms, request, patience, out) {
        Ok(None) => Ok(()),
        Ok(Some(cursor)) => {
            let user = user_name(cx.core);
            cx.core
                .search
                .catalog
                .open_cursor(&request[0], &user, cursor, now, out)
                .map_err(refused)
        }
        Err(Error::TooLong) => {
            out.rollback(mark);
            cx.core.queue_query(terms, request, out);
            Ok(())
        }
        Err(error) => Err(refused(error)),
    }
}

impl Context<'_> {
    pub(super) fn answer_here(
        &self,
        terms: &Terms,
        request: Request<'_>,
        patience: Option<Duration>,
        out: &mut Reply,
    ) -> Result<Option<Cursor>, Error> {
        let (now, started) = (self.core.time.millis, self.host.nanos());
        let documents = Stored { database: &self.core.store.keyspace[0], now };
        let elapsed = || Duration::from_nanos(self.host.nanos().saturating_sub(started));
        let mut around = Surroundings::new(&documents, now);
        (around.elapsed, around.patience) = (&elapsed, patience);
        terms.answer(self.core.search.catalog.read(&request[0])?, request, around, out)
    }
}

impl Core {
    fn expire_fields(&mut self) {
        let database = &self.store.keyspace[0];
        if database.hashes_with_timed_fields() > 0
            && self.expiring == Expiring::Remove
            && database.next_expiry().is_some_and(|next| next <= self.time.millis)
        {
            self.store.expire_due(self.time.millis, EXPIRY_STEPS);
            self.read_journal(None);
        }
    }
}
