//! Replies that wait for the disk or for replicas.

use redkite_engine::{ClientId, ClientState, Peer};
use redkite_protocol::split_words;

use crate::rig::{ALWAYS, Rig};

const SYNC_THREAD: usize = 1;
const ACK_ONE: &[(&str, &str)] = &[("min-replicas-to-ack", "1"), ("repl-diskless-sync-delay", "0")];

impl Rig {
    fn join(&mut self) -> ClientId {
        self.node.engine.core.connect(Peer::default())
    }

    /// Runs a command and one turn of a server's loop.
    fn send(&mut self, client: ClientId, command: &str) {
        assert!(
            self.node.engine.call(client, split_words(command.as_bytes()).unwrap().as_request())
        );
        self.turn();
    }

    fn turn(&mut self) {
        self.node.tick().unwrap();
        self.node.release_replies();
    }

    fn received(&mut self, client: ClientId) -> String {
        let bytes = self.node.engine.core.output(client).take_bytes();
        String::from_utf8_lossy(&bytes).replace("\r\n", " ").trim_end().to_owned()
    }

    fn ask(&mut self, client: ClientId, command: &str) -> String {
        self.send(client, command);
        self.received(client)
    }

    fn finish_sync(&mut self) {
        assert!(self.node.run_background_job(SYNC_THREAD));
        self.turn();
    }

    fn is_killed(&self, client: ClientId) -> bool {
        self.node.engine.core.state(client) == ClientState::Killed
    }

    /// A client that has had a full sync, and confirms only when told to.
    fn attach_replica(&mut self) -> ClientId {
        let (replica, online) = (self.join(), self.replicas_online());
        assert_eq!(self.ask(replica, "PING"), "+PONG");
        assert_eq!(self.ask(replica, "REPLCONF capa psync2"), "+OK");
        self.send(replica, "PSYNC ? -1");
        while self.replicas_online() == online {
            self.pass(0);
            self.received(replica);
            std::thread::yield_now();
        }
        replica
    }

    fn replicas_online(&mut self) -> usize {
        self.node.engine.info(&["replication"]).matches("state=online").count()
    }

    fn offset(&mut self) -> String {
        let info = self.node.engine.info(&["replication"]);
        info.lines().find_map(|line| line.strip_prefix("master_repl_offset:")).unwrap().to_owned()
    }

    fn confirm_all(&mut self, replica: ClientId) {
        let offset = self.offset();
        self.send(replica, &format!("REPLCONF ACK {offset}"));
    }
}

#[test]
fn the_owner_serves_while_the_disk_syncs_and_shows_nothing_unsynced() {
    let mut rig = Rig::new(ALWAYS);
    let [writer, reader, pinger, subscriber] = [(); 4].map(|()| rig.join());
    rig.ask(subscriber, "CONFIG SET notify-keyspace-events KA");
    rig.ask(subscriber, "SUBSCRIBE __keyspace@0__:k");

    assert_eq!(rig.ask(writer, "SET k 1"), "");
    assert_eq!(rig.ask(writer, "PING"), "", "it must not overtake the earlier reply");
    assert_eq!(rig.ask(reader, "GET k"), "");
    assert_eq!(rig.ask(pinger, "PING"), "+PONG");
    assert_eq!(rig.ask(writer, "SET k 2"), "");
    assert_eq!(rig.received(subscriber), "");

    rig.finish_sync();
    assert_eq!([rig.received(writer), rig.received(reader)], ["+OK +PONG", "$1 1"]);
    assert_eq!(rig.received(subscriber).matches("set").count(), 1);
    rig.turn();
    rig.finish_sync();
    assert_eq!(rig.received(writer), "+OK");
    rig.after_power_cut().check("GET k", "$1 2");
    assert_eq!(rig.ask(reader, "GET k"), "$1 2");
}

#[test]
fn output_that_was_released_and_not_sent_stays_ahead_of_what_is_held() {
    let mut rig = Rig::new(ALWAYS);
    let client = rig.join();
    ["ECHO a", "INCR n", "ECHO b"].into_iter().for_each(|command| rig.send(client, command));
    assert_eq!(rig.node.engine.core.output(client).len(), "$1\r\na\r\n".len());
    rig.send(client, "QUIT");
    assert!(rig.node.engine.core.holds_output(client));
    rig.finish_sync();
    assert_eq!(rig.received(client), "$1 a :1 $1 b +OK");
}

#[test]
fn held_output_counts_toward_the_output_limit() {
    let mut rig = Rig::new(ALWAYS);
    let client = rig.join();
    rig.run(&["CONFIG SET client-output-buffer-limit 'normal 100kb 0 0'", "SETRANGE big 9999 x"]);
    rig.send(client, "INCR n");
    for _ in 0..12 {
        assert!(!rig.is_killed(client));
        rig.send(client, "GET big");
    }
    assert!(rig.is_killed(client));
}

#[test]
fn a_write_is_answered_once_enough_replicas_have_it() {
    let mut rig = Rig::new(ACK_ONE);
    let [writer, reader] = [(); 2].map(|()| rig.join());
    assert!(rig.ask(writer, "SET k 1").starts_with("-NOREPLICAS"));
    assert_eq!(rig.ask(reader, "GET k"), "$-1");

    let [first, second] = [(); 2].map(|()| rig.attach_replica());
    rig.ask(writer, "CONFIG SET min-replicas-to-ack 2");
    rig.send(writer, "SET k 1");
    let after_one = rig.offset();
    rig.send(reader, "GET k");
    rig.send(writer, "SET k 2");
    assert!(rig.received(first).contains("GETACK"));

    rig.confirm_all(first);
    assert_eq!([rig.received(writer), rig.received(reader)], ["", ""]);
    rig.send(second, &format!("REPLCONF ACK {after_one}"));
    assert_eq!([rig.received(writer), rig.received(reader)], ["+OK", "$1 1"]);
    rig.ask(reader, "CONFIG SET min-replicas-to-ack 1");
    assert_eq!(rig.received(writer), "+OK");
}

#[test]
fn after_a_timeout_nobody_learns_of_the_write_until_a_replica_has_it() {
    let mut rig = Rig::new(ACK_ONE);
    let (replica, [writer, reader, other]) = (rig.attach_replica(), [(); 3].map(|()| rig.join()));
    rig.send(writer, "SET old safe");
    rig.confirm_all(replica);
    assert_eq!(rig.received(writer), "+OK");

    rig.send(writer, "SET new doubtful");
    rig.send(reader, "GET new");
    rig.pass(4999);
    assert!(!rig.is_killed(writer));
    rig.pass(1);
    assert!(rig.is_killed(writer) && rig.is_killed(reader) && !rig.is_killed(other));

    let script = "EVAL \"return redis.call('GET', 'new')\" 0";
    for refused in ["SET k 1", "GET new", "MGET old new", "DBSIZE", "KEYS *", script] {
        assert!(rig.ask(other, refused).starts_with("-NOREPLICAS"), "{refused}");
    }
    assert_eq!(rig.ask(other, "GET old"), "$4 safe");

    let returned = rig.attach_replica();
    rig.confirm_all(returned);
    assert_eq!(rig.ask(other, "GET new"), "$8 doubtful");
    assert_eq!(rig.ask(other, "SET k 1"), "");
    rig.confirm_all(returned);
    assert_eq!(rig.received(other), "+OK");
}

#[test]
fn a_primary_that_is_deposed_closes_the_clients_that_wait() {
    let mut rig = Rig::new(ACK_ONE);
    let (_replica, [writer, operator]) = (rig.attach_replica(), [(); 2].map(|()| rig.join()));
    rig.send(writer, "SET k 1");
    let unused_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = unused_port.local_addr().unwrap().port();
    assert_eq!(rig.ask(operator, &format!("REPLICAOF 127.0.0.1 {port}")), "+OK");
    assert!(rig.is_killed(writer));
}

#[test]
fn a_blocked_client_is_served_only_when_the_push_is_safe() {
    let mut rig = Rig::new(ACK_ONE);
    let (replica, [waiter, pusher]) = (rig.attach_replica(), [(); 2].map(|()| rig.join()));
    rig.send(waiter, "BLPOP jobs 0");
    rig.send(pusher, "RPUSH jobs a");
    assert_eq!(rig.received(waiter), "");
    rig.confirm_all(replica);
    assert_eq!([rig.received(waiter), rig.received(pusher)], ["*2 $4 jobs $1 a", ":1"]);
}
