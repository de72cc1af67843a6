//! Claims and leases as a replica and a restart see them.

use anyhow::Result;
use redkite_harness::Server;

use crate::support::{ask, check, program, wait_for_info};

#[test]
fn their_writes_are_kept_and_copied_and_their_tokens_are_not() -> Result<()> {
    let mut primary = Server::start(&program(), &["--appendonly", "yes"])?;
    let replica =
        Server::start(&program(), &["--replicaof", "127.0.0.1", &primary.port().to_string()])?;
    let (mut client, mut reader) = (primary.connect()?, replica.connect()?);
    wait_for_info(&mut reader, "master_link_status", "up")?;
    let mut token = |key| client.ok(["GETLEASE", key, "600000"])?.items()[1].text();
    let (filled, unused) = (token("filled")?, token("unused")?);
    let steps = [
        ("ZADD jobs 1 taken 2 leased", "2"),
        ("ZCLAIM jobs", r#"["taken"]"#),
        ("BZCLAIM jobs 0 LEASE 600000", r#"["leased"]"#),
        (&format!("SETLEASE filled {filled} v EX 600"), "1"),
        ("WAIT 1 0", "1"),
    ];
    check(&mut client, &steps)?;
    let reads = ["ZRANGE jobs 0 -1 WITHSCORES", "GET filled", "PEXPIRETIME filled"];
    let expected = reads.map(|read| ask(&mut client, read).unwrap());

    reader.ok(["REPLICAOF", "NO", "ONE"])?;
    primary.restart()?;
    for mut client in [reader, primary.connect()?] {
        assert_eq!(reads.map(|read| ask(&mut client, read).unwrap()), expected);
        check(&mut client, &[(&format!("SETLEASE unused {unused} stale"), "0")])?;
    }
    Ok(())
}
