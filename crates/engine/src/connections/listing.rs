//! A client's line in CLIENT LIST. Some client libraries reject a field that they do not know.

use crate::Core;
use crate::client::subscriptions::Scope;
use crate::client::{Client, ClientState, Modes, Role};

impl Core {
    pub(crate) fn describe_client(&self, client: &Client) -> String {
        let Client { peer, name, db, traffic, out, library_name, library_version, .. } = client;
        let seconds_since = |then: i64| (self.time.millis - then).max(0) / 1000;
        let subscribed = |scope| client.subscriptions.count(scope);
        let in_multi = client.modes.contains(Modes::MULTI);
        let command = client.last_command.map(|id| self.table.get(id).spec.name);
        let tail = out.as_contiguous().map_or(0, <[u8]>::len);
        format!(
            "id={id} addr={addr} laddr={laddr} fd={fd} name={name} age={age} idle={idle} \
             flags={flags} db={db} sub={sub} psub={psub} ssub={ssub} multi={multi} watch={watch} \
             qbuf={qbuf} qbuf-free={qbuf_free} argv-mem={argv_mem} multi-mem={multi_mem} \
             rbs={rbs} rbp={tail} obl={tail} oll={oll} omem={omem} tot-mem={tot_mem} \
             events={events} cmd={command} user={user} redir={redir} resp={resp} \
             lib-name={library_name} lib-ver={library_version} io-thread=0 tot-net-in={net_in} \
             tot-net-out={net_out} tot-cmds={commands}",
            id = client.id.number(),
            addr = peer.addr,
            laddr = peer.local_addr,
            fd = peer.fd,
            age = seconds_since(client.created),
            idle = seconds_since(client.last_active),
            flags = flags(client),
            sub = subscribed(Scope::Channel),
            psub = subscribed(Scope::Pattern),
            ssub = subscribed(Scope::Shard),
            multi = if in_multi { client.transaction.len() as i64 } else { -1 },
            watch = client.watched.len(),
            qbuf = traffic.buffered,
            qbuf_free = traffic.buffer_capacity.saturating_sub(traffic.buffered),
            argv_mem = client.waiting.as_ref().map_or(0, |waiting| waiting.bytes()),
            multi_mem = client.transaction.bytes,
            rbs = out.heap_bytes() - (out.len() - tail),
            oll = out.sealed_chunks() + usize::from(traffic.unsent > 0),
            omem = client.unsent_len() - tail,
            tot_mem = client.bytes(),
            events = if client.unsent_len() == 0 { "r" } else { "rw" },
            command = command.unwrap_or("NULL"),
            user = self.users.name(client.user),
            redir = client.tracking_redirect(),
            resp = if out.is_resp3() { 3 } else { 2 },
            net_in = traffic.bytes_in,
            net_out = traffic.bytes_out,
            commands = traffic.commands,
        )
    }
}

fn flags(client: &Client) -> String {
    let has = |mode| client.modes.contains(mode);
    let letters = [
        (has(Modes::MONITOR), 'O'),
        (client.peer.role == Role::Replica, 'S'),
        (client.peer.role == Role::Primary, 'M'),
        (has(Modes::SUBSCRIBED), 'P'),
        (has(Modes::MULTI), 'x'),
        (client.state == ClientState::Waiting, 'b'),
        (has(Modes::TRACKING), 't'),
        (client.tracking.is_redirect_broken, 'R'),
        (client.tracking.is_broadcast(), 'B'),
        (client.watched.is_touched, 'd'),
        (client.state == ClientState::Closing, 'c'),
        (client.peer.unix, 'U'),
        (has(Modes::READONLY), 'r'),
        (has(Modes::NO_EVICT), 'e'),
        (has(Modes::NO_TOUCH), 'T'),
    ];
    let flags: String =
        letters.into_iter().filter_map(|(is_set, it)| is_set.then_some(it)).collect();
    if flags.is_empty() { "N".into() } else { flags }
}
