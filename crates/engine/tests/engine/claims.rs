//! ZCLAIM and BZCLAIM.

use std::time::Duration;

use crate::rig::{Rig, START_MS, SettableClock, config, status};

fn add(delay_ms: i64, job: &str) -> String {
    format!("ZADD q {} {job}", START_MS + delay_ms)
}

#[test]
fn due_members_are_removed_or_leased_and_logged_in_plain_commands() {
    let mut rig = Rig::new(&[]);
    let client = rig.connect();
    assert_eq!(rig.ask(client, "ZCLAIM q"), "*0");
    for (delay, job) in [(-5, "a"), (-9, "b"), (0, "c"), (1, "d")] {
        rig.ask(client, &add(delay, job));
    }
    rig.effects();
    assert_eq!(rig.ask(client, "ZCLAIM q"), "*1 $1 b");
    assert_eq!(rig.ask(client, "zclaim q lease 50 count 9"), "*2 $1 a $1 c");
    assert_eq!(rig.ask(client, "ZCLAIM q COUNT 9"), "*0");
    let end = START_MS + 50;
    assert_eq!(rig.effects(), format!("SELECT 0 ZREM q b ZADD q {end} a {end} c"));

    rig.ask(client, "ZREM q a");
    rig.pass(50);
    assert_eq!(rig.ask(client, "ZCLAIM q COUNT 9"), "*2 $1 d $1 c");
    assert_eq!(rig.ask(client, "EXISTS q"), ":0");
}

#[test]
fn bad_requests_change_nothing() {
    let mut rig = Rig::new(&[("max-reply-size", "1mb")]);
    let client = rig.connect();
    rig.ask(client, "SET text v");
    rig.ask(client, &add(0, &"j".repeat(2 << 20)));
    for (request, error) in [
        ("ZCLAIM q COUNT 0", "-ERR count should be"),
        ("ZCLAIM q COUNT", "-ERR syntax error"),
        ("ZCLAIM q LEASE 0", "-ERR lease is not positive"),
        ("ZCLAIM q LEASE 9223372036854775807", "-ERR lease is not positive"),
        ("ZCLAIM q NOW", "-ERR syntax error"),
        ("BZCLAIM q -1", "-ERR timeout is negative"),
        ("BZCLAIM q COUNT 1", "-ERR timeout is not a float"),
        ("ZCLAIM text", "-WRONGTYPE"),
        ("BZCLAIM text 0", "-WRONGTYPE"),
        ("ZCLAIM q", "-ERR reply exceeds"),
    ] {
        let reply = rig.ask(client, request);
        assert!(reply.starts_with(error), "{request}: {reply}");
    }
    assert_eq!(rig.ask(client, "ZCARD q"), ":1");
}

#[test]
fn waiters_wake_on_the_deadline_in_the_order_that_they_came() {
    let mut rig = Rig::new(&[("hz", "1")]);
    let [third, second, first, producer] = [(); 4].map(|()| rig.connect());
    for worker in [first, second, third] {
        assert_eq!(rig.ask(worker, "BZCLAIM q 0"), "");
    }
    rig.ask(producer, &add(900, "late"));
    assert_eq!(rig.engine.tick(), Duration::from_millis(900));
    rig.ask(producer, &add(300, "early"));
    assert_eq!(rig.engine.tick(), Duration::from_millis(300));

    rig.pass(299);
    assert_eq!(rig.read(first), "");
    rig.pass(1);
    assert_eq!([first, second].map(|it| rig.read(it)), ["*1 $5 early", ""]);
    rig.pass(600);
    assert_eq!([second, third].map(|it| rig.read(it)), ["*1 $4 late", ""]);
}

#[test]
fn a_newcomer_does_not_take_a_job_that_fell_due_between_ticks() {
    let mut rig = Rig::new(&[]);
    let [waiter, newcomer] = [(); 2].map(|()| rig.connect());
    rig.ask(waiter, &add(300, "job"));
    rig.ask(waiter, "BZCLAIM q 0");
    rig.engine.host.advance(Duration::from_millis(300));
    assert_eq!(rig.ask(newcomer, "BZCLAIM q 0"), "");
    assert_eq!(rig.read(waiter), "*1 $3 job");
}

#[test]
fn a_line_outlives_those_who_leave_it_or_time_out() {
    let mut rig = Rig::new(&[]);
    let [leaver, hasty, patient, popper, producer] = [(); 5].map(|()| rig.connect());
    rig.ask(producer, &add(500, "job"));
    rig.ask(leaver, "BZCLAIM q 0");
    rig.ask(hasty, "BZCLAIM q 0.1");
    rig.ask(patient, "BZCLAIM q 0 LEASE 100");
    rig.engine.disconnect(leaver);
    rig.pass(101);
    assert_eq!(rig.read(hasty), "*-1");
    rig.pass(399);
    assert_eq!(rig.read(patient), "*1 $3 job");

    // Another command's waiter, behind the line, is not held up by it.
    rig.ask(producer, "DEL q");
    rig.ask(patient, "BZCLAIM q 0");
    rig.ask(popper, "BZPOPMIN q 0");
    rig.ask(producer, "ZADD q inf never");
    assert_eq!([patient, popper].map(|it| rig.read(it)), ["", "*3 $1 q $5 never $3 inf"]);
}

#[test]
fn a_transaction_does_not_wait_and_a_new_replica_stops_waiting() {
    let mut rig = Rig::new(&[]);
    let worker = rig.connect();
    rig.ask(worker, "MULTI");
    rig.ask(worker, "BZCLAIM q 0");
    assert_eq!(rig.ask(worker, "EXEC"), "*1 *-1");

    rig.ask(worker, &add(100, "job"));
    rig.ask(worker, "BZCLAIM q 0");
    rig.engine.core.set_status(status(|it| it.replica = true));
    assert!(rig.read(worker).starts_with("-UNBLOCKED"));
    rig.pass(100);
    assert!(rig.ask(worker, "ZCLAIM q").starts_with("-READONLY"));
    assert_eq!(rig.ask(worker, "ZCARD q"), ":1");
}

#[test]
fn jobs_follow_the_wall_clock_when_it_jumps() {
    let mut rig = Rig::hosted(config(&[]), SettableClock::default());
    let worker = rig.connect();
    rig.ask(worker, &add(1000, "job"));
    rig.ask(worker, "BZCLAIM q 0");
    rig.pass_and_jump(1000, -60_000);
    assert_eq!(rig.read(worker), "");
    rig.pass_and_jump(0, 3_600_000);
    assert_eq!(rig.read(worker), "*1 $3 job");
}
