//! GETLEASE and SETLEASE.

use redkite_engine::{ClientId, Host};

use crate::rig::{Rig, START_MS, SettableClock, config, status};

const BUSY: &str = "*2 $4 busy $-1";

fn token(reply: &str) -> String {
    reply.strip_prefix("*2 $4 fill $16 ").unwrap_or_else(|| panic!("no lease: {reply}")).into()
}

fn lease(rig: &mut Rig<impl Host>, client: ClientId) -> String {
    token(&rig.ask(client, "GETLEASE k 1000"))
}

#[test]
fn one_client_fills_and_the_waiters_get_its_value() {
    let mut rig = Rig::new(&[]);
    let (filler, others) = (rig.connect(), [(); 50].map(|()| rig.connect()));
    rig.effects();
    let token = lease(&mut rig, filler);
    assert_eq!(rig.ask(filler, "GETLEASE k 1000"), BUSY);
    assert_eq!(rig.ask(filler, "SETLEASE k 0123456789abcdef v"), ":0");
    others.iter().for_each(|&other| assert_eq!(rig.ask(other, "GETLEASE k 1000 WAIT 500"), ""));

    assert_eq!(rig.ask(filler, &format!("SETLEASE k {token} v EX 60")), ":1");
    others.iter().for_each(|&other| assert_eq!(rig.read(other), "*2 $3 hit $1 v"));
    assert_eq!(rig.ask(filler, &format!("SETLEASE k {token} again")), ":0");
    assert_eq!(rig.effects(), format!("SELECT 0 SET k v PXAT {}", START_MS + 60_000));
    assert_eq!([rig.info("leased_keys"), rig.info("mem_leases")], ["0", "0"]);
}

#[test]
fn whatever_means_to_write_the_key_cancels_the_token() {
    for (requests, is_cancelled) in [
        (&["DEL other k"][..], true),
        (&["UNLINK k"], true),
        (&["GETDEL k"], true),
        (&["SET k v XX"], true),
        (&["PEXPIRE k 0"], true),
        (&["SET k v PX 1"], true),
        (&["MULTI", "DEL k", "EXEC"], true),
        (&["EVAL \"return redis.call('DEL', 'k')\" 0"], true),
        (&["SELECT 1", "SET k v PX 1", "MOVE k 0"], true),
        (&["FLUSHDB"], true),
        (&["SWAPDB 0 1"], true),
        (&["GET k", "EXISTS k", "DEL other", "COPY k other"], false),
        (&["SELECT 1", "DEL k", "FLUSHDB"], false),
    ] {
        let mut rig = Rig::new(&[]);
        let (filler, writer) = (rig.connect(), rig.connect());
        let token = lease(&mut rig, filler);
        requests.iter().for_each(|request| _ = rig.ask(writer, request));
        rig.pass(10);
        let stored = rig.ask(filler, &format!("SETLEASE k {token} stale"));
        assert_eq!(stored, if is_cancelled { ":0" } else { ":1" }, "{requests:?}");
    }
}

#[test]
fn an_expired_value_can_be_leased_at_once() {
    let mut rig = Rig::new(&[]);
    let client = rig.connect();
    rig.ask(client, "GETLEASE other 9000");
    rig.ask(client, "SET k old PX 5");
    rig.engine.host.advance(std::time::Duration::from_millis(10));
    let token = lease(&mut rig, client);
    assert_eq!(rig.ask(client, &format!("SETLEASE k {token} new")), ":1");
}

#[test]
fn a_lease_passes_down_the_line_of_those_who_still_wait() {
    let mut rig = Rig::new(&[]);
    let [last, second, leaver, hasty, filler] = [(); 5].map(|()| rig.connect());
    let first_token = lease(&mut rig, filler);
    rig.ask(hasty, "GETLEASE k 1000 WAIT 10");
    for waiter in [leaver, second, last] {
        rig.ask(waiter, "GETLEASE k 1000 WAIT 5000");
    }
    rig.engine.disconnect(leaver);
    rig.pass(999);
    assert_eq!([hasty, second].map(|it| rig.read(it)), [BUSY, ""]);

    rig.pass(1);
    assert_ne!(token(&rig.read(second)), first_token);
    assert_eq!(rig.read(last), "");
    assert_eq!(rig.ask(filler, &format!("SETLEASE k {first_token} late")), ":0");
    rig.ask(second, "DEL k");
    let last_token = token(&rig.read(last));
    assert_eq!(rig.ask(last, &format!("SETLEASE k {last_token} v")), ":1");
}

#[test]
fn a_lease_lasts_its_time_whatever_the_clock_says() {
    let mut rig = Rig::hosted(config(&[]), SettableClock::default());
    let (filler, waiter) = (rig.connect(), rig.connect());
    lease(&mut rig, filler);
    rig.pass_and_jump(999, 3_600_000);
    assert_eq!(rig.ask(waiter, "GETLEASE k 1000 WAIT 0"), "");
    rig.pass_and_jump(1, -7_200_000);
    token(&rig.read(waiter));
}

#[test]
fn a_change_of_role_cancels_leases_and_waits() {
    let mut rig = Rig::new(&[]);
    let (filler, waiter) = (rig.connect(), rig.connect());
    let token = lease(&mut rig, filler);
    rig.ask(waiter, "GETLEASE k 1000 WAIT 500");
    rig.engine.core.set_status(status(|it| it.replica = true));
    assert!(rig.read(waiter).starts_with("-UNBLOCKED"));
    assert!(rig.ask(waiter, "GETLEASE k 1000").starts_with("-READONLY"));
    rig.engine.core.set_status(status(|_| {}));
    assert_eq!(rig.ask(filler, &format!("SETLEASE k {token} v")), ":0");
}

#[test]
fn leases_are_bounded_and_counted_as_memory() {
    let mut rig = Rig::new(&[("max-leases", "2")]);
    let client = rig.connect();
    let before = rig.engine.core.used_memory();
    token(&rig.ask(client, &format!("GETLEASE {} 10", "k".repeat(10_000))));
    assert!(rig.engine.core.used_memory() > before + 10_000);
    lease(&mut rig, client);
    assert!(rig.ask(client, "GETLEASE third 10").contains("max-leases"));
    rig.pass(10);
    token(&rig.ask(client, "GETLEASE third 10"));
}

#[test]
fn bad_requests_take_no_lease() {
    let mut rig = Rig::new(&[]);
    let client = rig.connect();
    rig.ask(client, "RPUSH list a");
    rig.ask(client, "ACL SETUSER reader on nopass +@all %R~*");
    for (request, error) in [
        ("GETLEASE k 0", "-ERR lease is not positive"),
        ("GETLEASE k 9223372036854775807", "-ERR lease is not positive"),
        ("GETLEASE k 10 WAIT", "-ERR syntax error"),
        ("GETLEASE k 10 WAIT -1", "-ERR timeout is negative"),
        ("GETLEASE k 10 SOON", "-ERR syntax error"),
        ("GETLEASE list 10", "-WRONGTYPE"),
        ("SETLEASE k t v EX 0", "-ERR invalid expire time"),
        ("SETLEASE k t v EX 9223372036854775807", "-ERR invalid expire time"),
        ("SETLEASE k t v EX 1 PX 1", "-ERR syntax error"),
        ("AUTH reader x", "+OK"),
        ("GETLEASE k 10", "-NOPERM"),
    ] {
        let reply = rig.ask(client, request);
        assert!(reply.starts_with(error), "{request}: {reply}");
    }
    assert_eq!(rig.info("leased_keys"), "0");
}
