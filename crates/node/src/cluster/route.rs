//! Deciding whether a request is served here.

use redkite_cluster::{Moment, Naming, Query, Route, key_slot};
use redkite_commands::{Access, Begin, CommandError, Find, Flag, Keys, Outcome, Spec};
use redkite_engine::Core;
use redkite_protocol::Request;

use super::{Cluster, settings};

const CROSS_SLOT: CommandError =
    CommandError::new("CROSSSLOT Keys in request don't hash to the same slot");

const DOWN: CommandError = CommandError::new("CLUSTERDOWN The cluster is down");

const DOWN_FOR_WRITES: CommandError =
    CommandError::new("CLUSTERDOWN The cluster is down and only accepts read commands");

const NO_REPLICAS: CommandError =
    CommandError::new("NOREPLICAS Not enough good replicas to write.");

const UNSERVED: CommandError = CommandError::new("CLUSTERDOWN Hash slot not served");

const TRY_AGAIN: CommandError =
    CommandError::new("TRYAGAIN Multiple keys request during rehashing of slot");

type Requests<'a, 'r> = &'a [(&'a Spec, Request<'r>)];

impl Cluster {
    #[inline]
    pub(crate) fn route(&mut self, core: &mut Core, requests: Requests<'_, '_>) -> Outcome {
        if let [(spec, request)] = requests
            && let [Keys { begin: Begin::Index(at), find: Find::Range { last: 0, .. }, .. }] =
                spec.keys
            && let Some(key) = request.get(*at)
            && self.gate.was_up_at(core.now())
            && self.map.is_settled_here(key_slot(key))
        {
            return Ok(());
        }
        self.route_any(core, requests)
    }

    #[inline(never)]
    fn route_any(&mut self, core: &mut Core, requests: Requests<'_, '_>) -> Outcome {
        if !self.gate.was_up_at(core.now()) {
            self.gate.check(core.now(), self.coordinator.as_ref(), Moment::now());
        }
        let (mut slot, mut is_mixed, mut has_keys) = (None, false, false);
        for_each_key(requests, |key, access| {
            let found = key_slot(key);
            is_mixed |= *slot.get_or_insert(found) != found;
            has_keys |= !access.contains(Access::NOT_KEY);
        });
        let any_has = |flag| requests.iter().any(|(spec, _)| spec.has(flag));
        let Some(slot) = slot else {
            // FLUSHALL and its kind must not be acknowledged by a primary that has been replaced.
            return if self.gate.has_lease() || !any_has(Flag::Write) { Ok(()) } else { Err(DOWN) };
        };
        if is_mixed {
            return Err(CROSS_SLOT);
        }
        // A script has routed its command alone, and now only compares its slot with the first's.
        let is_comparing = core.is_nested() && requests.len() > 1;
        if is_comparing || self.gate.is_up() && self.map.is_settled_here(slot) {
            return Ok(());
        }
        if self.map.owner(slot).is_none() && self.gate.has_lease() {
            return Err(UNSERVED);
        }

        let client = core.client_mut();
        let mut query = Query::new(slot);
        query.is_write = any_has(Flag::Write) || !has_keys && any_has(Flag::MayReplicate);
        query.is_asking = client.is_asking() || any_has(Flag::Asking);
        query.accepts_replica = client.is_readonly() || !has_keys;
        self.check_service(core, has_keys, query.is_write)?;
        if has_keys && self.map.is_open(slot) {
            if requests.iter().all(|(spec, _)| spec.name == "migrate") {
                return Ok(());
            }
            look_up_keys(core, requests, &mut query);
        }
        self.redirect(query, settings::caller_naming(core)).map_or(Ok(()), Err)
    }

    fn check_service(&self, core: &Core, has_keys: bool, is_write: bool) -> Outcome {
        let config = core.config();
        let is_current = self.gate.serves_reads && self.gate.is_in_touch();
        let serves_reads = is_current || config.cluster_allow_reads_when_down;
        match (self.gate.is_up(), has_keys) {
            (true, _) => Ok(()),
            _ if !self.gate.has_served() => Err(DOWN),
            _ if is_write && self.gate.has_lease() && self.gate.is_covered() => Err(NO_REPLICAS),
            (_, false) if config.cluster_allow_pubsubshard_when_down => Ok(()),
            (_, true) if serves_reads && is_write => Err(DOWN_FOR_WRITES),
            (_, true) if serves_reads => Ok(()),
            _ => Err(DOWN),
        }
    }

    fn redirect(&self, query: Query, naming: Naming<'_>) -> Option<CommandError> {
        let (code, node) = match self.map.route(query) {
            Route::Here => return None,
            Route::TryAgain => return Some(TRY_AGAIN),
            Route::Unserved => return Some(UNSERVED),
            Route::Moved(node) => ("MOVED", node),
            Route::Ask(node) => ("ASK", node),
        };
        let Some(member) = self.map.topology().get(node) else { return Some(UNSERVED) };
        let place = naming.redirect(&member.address);
        Some(CommandError::formatted(format_args!("{code} {} {place}", query.slot)))
    }

    /// Ends the waits on keys that cannot be served here any more.
    pub fn redirect_waits(&self, core: &mut Core) {
        let config = core.config().clone();
        core.fail_waits(|client, keys| {
            if !self.gate.is_up() {
                return Some(DOWN);
            }
            let mut query = Query::new(key_slot(keys.first()?));
            (query.is_asking, query.accepts_replica) = (true, client.is_readonly());
            // A client that waited on a primary may be waiting to pop.
            query.is_write = config.replicaof.is_none();
            self.redirect(query, settings::naming(&config, Some(client.peer())))
        });
    }
}

fn for_each_key<'r>(requests: Requests<'_, 'r>, mut visit: impl FnMut(&'r [u8], Access)) {
    for &(spec, request) in requests {
        spec.for_each_key(request, |at, access| visit(request.get(at).unwrap_or_default(), access));
    }
}

fn look_up_keys(core: &mut Core, requests: Requests<'_, '_>, query: &mut Query) {
    let (db, mut first) = (core.db(), None);
    for_each_key(requests, |key, access| {
        if !access.contains(Access::NOT_KEY) {
            let is_present = db.peek(key).is_some();
            query.has_present_key |= is_present;
            query.has_missing_key |= !is_present;
            query.has_many_keys |= *first.get_or_insert(key) != key;
        }
    });
}
