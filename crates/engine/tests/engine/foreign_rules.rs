//! ACL rules and functions that Redis or Valkey write. The verdicts on databases are Valkey 9.1's.

use crate::rig::Rig;

#[test]
fn a_rule_may_name_what_only_redis_or_valkey_has() {
    let mut rig = Rig::new(&[]);
    let client = rig.connect();
    let rules = "+@all -module|load -cluster|links +commandlog|get -ft.dropindex -@timeseries";
    assert_eq!(rig.ask(client, &format!("ACL SETUSER app on alldbs {rules}")), "+OK");
    assert!(rig.ask(client, "ACL LIST").contains(&format!("resetchannels {rules} ")));
    for slip in ["-flushal", "-module|lode", "-@dangerus"] {
        assert!(rig.ask(client, &format!("ACL SETUSER app {slip}")).contains("Unknown command"));
    }
}

#[test]
fn a_user_is_kept_to_its_databases() {
    let mut rig = Rig::new(&[]);
    let (admin, client) = (rig.connect(), rig.connect());
    rig.ask(admin, "ACL SETUSER app on nopass ~* +@all db=7 DB=2,1 (+get ~open alldbs)");
    assert!(rig.ask(admin, "ACL LIST").contains("~* resetchannels db=1,2 +@all (~open"));
    rig.ask(client, "AUTH app x");
    for (request, is_allowed) in [
        ("PING", true),
        ("GET open", true),
        ("GET k", false),
        ("DBSIZE", false),
        ("SELECT 7", false),
        ("SELECT 1", true),
        ("SET k v", true),
        ("MOVE k 5", false),
        ("COPY k j DB 5", false),
        ("COPY k j DB 2", true),
        ("SWAPDB 1 5", false),
        ("EVAL \"return redis.call('SELECT', 0)\" 0", false),
        ("FLUSHALL", false),
        ("FLUSHDB", true),
    ] {
        let reply = rig.ask(client, request);
        assert_eq!(
            !reply.to_lowercase().contains("no permissions"),
            is_allowed,
            "{request}: {reply}"
        );
    }
    for bad in ["db=", "db=x", "db=1,", "db=-1"] {
        assert!(rig.ask(admin, &format!("ACL SETUSER app {bad}")).starts_with("-ERR"), "{bad}");
    }
}

#[test]
fn a_library_may_call_the_api_server() {
    let mut rig = Rig::new(&[]);
    let client = rig.connect();
    let register =
        "server.register_function('hit', function() return server.call('INCR', 'n') end)";
    assert_eq!(rig.ask(client, &format!(r##"FUNCTION LOAD "#!lua name=v\n{register}""##)), "$1 v");
    assert_eq!(rig.ask(client, "FCALL hit 0"), ":1");
}
