//! Search over the shards of a cluster. The engine says what to ask of each shard and merges the
//! answers; its host finds the shards, and makes sure that between them they have every key.
//!
//! ```text
//! FT._PART protocol count pattern... FT.SEARCH index ...     one shard's part of a query
//! FT._HERE FT.CREATE index ...                               a change to this shard alone
//! TS._PART TS.MRANGE ...                                     one shard's time series that match
//! ```

use std::mem;

use redkite_commands::{Acl, Args, CommandError, Flag, LabelQuery, Outcome, Spec};
use redkite_protocol::{Frame, OwnedRequest, Reply, Request, Version};
use redkite_search::{Content, Documents, Error, Question, Surroundings};

use super::long::LongAnswer;
use super::query::start;
use super::settings::settings;
use super::{define, refused, words};
use crate::acl::key_rights;
use crate::context::{Command, Context};
use crate::state::search::{Parked, Purpose, Terms};
use crate::users::rights::{KeyRight, KeyRights};
use crate::{Core, Errand};

pub(super) const COMMANDS: &[Command] = &[PART, HERE];

const MERGED: &[(&str, Question)] = &[
    ("FT.SEARCH", Question::Search),
    ("FT.AGGREGATE", Question::Aggregate),
    ("FT.HYBRID", Question::Hybrid),
    ("FT.TAGVALS", Question::TagValues),
];

const PART: Command = Command {
    spec: Spec::new(
        "ft._part",
        -6,
        "protocol count [pattern ...] command name argument [argument ...]",
        "Gives another node this shard's part of a query.",
    )
    .flags(&[Flag::Admin, Flag::ReadOnly, Flag::NoScript])
    .acl(&[Acl::Search]),
    run: part,
};

pub(crate) fn part(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    // The caller says which keys the query may read, so it must be able to read them all.
    if key_rights(cx.core, args.request(), KeyRight::Read).is_some() {
        return Err(define::NO_RIGHT);
    }
    let version = args.one_of(&[("2", Version::Resp2), ("3", Version::Resp3)])?;
    let count = args.integer_in(0..=i64::MAX)? as usize;
    let (patterns, question) = (args.take(count)?, args.one_of(MERGED)?);
    let request = args.request().skip(args.position());
    args.bytes()?;
    let rights = KeyRights::of(patterns.map(<[u8]>::to_vec).collect());
    let settings = settings(&cx.core.config);
    start(cx, Terms { question, settings, rights, part: Some(version) }, request, out)
}

const HERE: Command = Command {
    spec: Spec::new(
        "ft._here",
        -3,
        "command argument [argument ...]",
        "Changes the indexes of this shard alone, for another node.",
    )
    .flags(&[Flag::Admin, Flag::Write, Flag::NoScript])
    .acl(&[Acl::Search]),
    run: here,
};

fn here(cx: &mut Context<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    let request = args.request().skip(1);
    let is_meant = |it: &&Command| {
        request[0].eq_ignore_ascii_case(it.spec.name.as_bytes()) && it.spec.accepts(request.len())
    };
    let mut commands = define::COMMANDS.iter().chain(words::COMMANDS);
    let command = commands
        .find(is_meant)
        .filter(|it| it.spec.has(Flag::Write))
        .ok_or(CommandError::SYNTAX)?;
    let has_shards = mem::take(&mut cx.core.search.has_shards);
    let outcome = (command.run)(cx, Args::new(request, 1), out);
    cx.core.search.has_shards = has_shards;
    outcome
}

pub(crate) const REFRESH_CLUSTER: Command = Command {
    spec: Spec::new(
        "timeseries.refreshcluster",
        -1,
        "",
        "Makes this node's queries of time series by label cover every shard.",
    )
    .flags(&[Flag::ReadOnly, Flag::NoScript])
    .acl(&[Acl::TimeSeries, Acl::Dangerous]),
    run: |cx, _, out| {
        cx.core.search.spreads_labels = cx.core.search.has_shards;
        out.ok();
        Ok(())
    },
};

struct NoDocuments;

impl Documents for NoDocuments {
    fn visit(&self, _: &[u8], _: &mut dyn FnMut(Content<'_>, Option<i64>)) {}
}

impl Errand {
    /// What to send to each primary.
    pub fn request(&self) -> Request<'_> {
        self.request.as_request()
    }

    /// Whether it only reads. If not, it is also for the primaries that have no slots yet.
    pub fn is_query(&self) -> bool {
        !matches!(self.purpose, Purpose::Change)
    }

    /// Takes each shard's name and reply, or the error that is to be the client's.
    pub fn finish(self, replies: Result<Vec<(String, Frame)>, String>) -> LongAnswer {
        let mut reply = self.parked.blank_reply();
        let outcome = replies.map_err(Error::Refused).and_then(|replies| match &self.purpose {
            Purpose::Search(definition) => {
                let mut around = Surroundings::new(&NoDocuments, self.now);
                around.settings = self.parked.terms.settings;
                let (question, arguments) =
                    (self.parked.terms.question, self.parked.request.as_request().skip(1));
                definition.reading().merge(
                    question,
                    arguments,
                    &parts(replies)?,
                    &around,
                    &mut reply,
                )
            }
            Purpose::Labels => {
                let (parts, may_read) =
                    (parts(replies)?, |key: &[u8]| self.parked.terms.may_read(key));
                let merged = LabelQuery::parse(self.parked.request.as_request())
                    .and_then(|query| query.merge(&parts, &may_read, &mut reply));
                merged.map(|()| None).map_err(|error| Error::Refused(error.to_string()))
            }
            Purpose::Change => agree(replies, &mut reply).map(|()| None),
        });
        LongAnswer { parked: self.parked, ticket: self.ticket, reply, outcome }
    }
}

fn blame(shard: &str, reply: &Frame) -> Error {
    Error::Refused(match reply {
        Frame::Error(error) => format!("{} (on shard {shard})", String::from_utf8_lossy(error)),
        _ => format!("ERR Shard {shard} gave an unexpected reply"),
    })
}

fn parts(replies: Vec<(String, Frame)>) -> Result<Vec<Vec<u8>>, Error> {
    let part = |(shard, reply): (String, Frame)| match reply {
        Frame::Bulk(part) => Ok(part),
        other => Err(blame(&shard, &other)),
    };
    replies.into_iter().map(part).collect()
}

/// A change has been made if some shard made it and the rest had it already. So sending it again
/// repairs a shard that missed it.
fn agree(replies: Vec<(String, Frame)>, out: &mut Reply) -> Result<(), Error> {
    const HAD_IT: [&str; 5] = [
        "Index already exists",
        "Unknown Index name",
        "Duplicate field in schema",
        "Alias already exists",
        "Alias does not exist",
    ];
    let severity = |reply: &Frame| match reply {
        Frame::Simple(_) | Frame::Integer(_) => 1,
        Frame::Error(error) if HAD_IT.iter().any(|it| error.starts_with(it.as_bytes())) => 0,
        _ => 2,
    };
    match replies.iter().max_by_key(|(_, reply)| severity(reply)) {
        Some((_, Frame::Integer(count))) => out.integer(*count),
        Some((_, Frame::Simple(_))) => out.ok(),
        Some((_, reply @ Frame::Error(error))) if severity(reply) == 0 => out.error(error),
        Some((shard, reply)) => return Err(blame(shard, reply)),
        None => return Err(Error::Refused("CLUSTERDOWN The cluster has no primary".into())),
    }
    Ok(())
}

impl Core {
    /// Says that other servers hold some of the keys, and promises that the host will take each
    /// [`next_errand`](Self::next_errand).
    pub fn search_across_shards(&mut self) {
        self.search.has_shards = true;
    }

    /// The oldest command that waits to be sent to the shards. Its answer is for
    /// [`finish_long_query`](Self::finish_long_query).
    pub fn next_errand(&mut self) -> Option<Errand> {
        self.search.errands.pop_front()
    }

    /// Passes a change on to every shard, this one included, if there are others. The caller then
    /// writes no reply.
    pub(super) fn spreads_change(
        &mut self,
        args: &Args<'_>,
        out: &Reply,
    ) -> Result<bool, CommandError> {
        if !self.search.has_shards || self.client_mut().peer.role.is_replayed() {
            return Ok(false);
        }
        let entry = self.table.resolve(args.request()).map_err(|_| CommandError::SYNTAX)?;
        let mut request = OwnedRequest::from_iter(["FT._HERE", entry.spec.name]);
        request.extend(args.request().skip(1).iter());
        let parked = self.parked(self.plain_terms(None), args.request().skip(1), out);
        self.send_on_errand(parked, request, Purpose::Change).map(|()| true)
    }

    /// Asks every shard for the time series that match. The caller then writes no reply.
    #[inline(never)]
    pub(crate) fn spread_label_query(
        &mut self,
        command: &Spec,
        request: Request<'_>,
        out: &Reply,
    ) -> Outcome {
        let mut part = OwnedRequest::from_iter(["TS._PART", command.name]);
        part.extend(request.skip(1).iter());
        let query = part.as_request().skip(1);
        LabelQuery::parse(query)?;
        let terms = self.plain_terms(key_rights(self, request, KeyRight::Read));
        let parked = self.parked(terms, query, out);
        self.send_on_errand(parked, part, Purpose::Labels)
    }

    /// For an errand that queries no index.
    fn plain_terms(&self, rights: Option<KeyRights>) -> Terms {
        Terms { question: Question::Search, settings: settings(&self.config), rights, part: None }
    }

    /// `arguments` start at the index's name.
    pub(super) fn spread_query(
        &mut self,
        terms: Terms,
        arguments: Request<'_>,
        out: &Reply,
    ) -> Outcome {
        const UNMERGED: CommandError = CommandError::new(
            "ERR This command is not supported in a cluster, where it would cover only one shard",
        );
        let (name, _) = MERGED.iter().find(|it| it.1 == terms.question).ok_or(UNMERGED)?;
        let definition =
            self.search.catalog.read(&arguments[0]).map_err(refused)?.freeze_definition();
        let patterns =
            terms.rights.as_ref().map_or_else(|| vec![b"*".into()], |it| it.patterns().to_vec());
        let protocol = if out.is_resp3() { "3" } else { "2" };
        let mut request =
            OwnedRequest::from_iter(["FT._PART", protocol, &patterns.len().to_string()]);
        request.extend(patterns);
        request.extend([name.as_bytes()].into_iter().chain(arguments.iter()));
        let parked = self.parked(terms, arguments, out);
        self.send_on_errand(parked, request, Purpose::Search(definition.into()))
    }

    fn send_on_errand(
        &mut self,
        parked: Parked,
        request: OwnedRequest,
        purpose: Purpose,
    ) -> Outcome {
        if !self.may_block() {
            return Err(CommandError::new(
                "ERR A command that goes to every shard cannot be used inside MULTI or a script",
            ));
        }
        let (ticket, now) = (self.search.ticket_for(parked.client), self.time.millis);
        self.search.errands.push_back(Errand { parked, ticket, request, purpose, now });
        self.park(None);
        Ok(())
    }
}
