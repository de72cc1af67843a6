//! Search with real threads and a real replica.

use anyhow::Result;
use redkite_harness::Server;

use crate::replication::replica_of;
use crate::support::{ask, check, program};

#[test]
fn a_replica_answers_as_its_primary_and_long_queries_keep_their_order() -> Result<()> {
    let primary = Server::start(&program(), &[])?;
    let mut writer = primary.connect()?;
    check(&mut writer, &[("FT.CREATE before SCHEMA t TEXT", "+OK")])?;
    writer.pipeline(
        (0..3000).map(|n| ["HSET".into(), format!("d:{n}"), "t".into(), format!("kite {n}")]),
    )?;
    let (_replica, mut reader) = replica_of(&primary, &[])?;
    check(
        &mut writer,
        &[
            ("FT.CREATE gone PREFIX 1 d:29 SCHEMA t TEXT", "+OK"),
            ("FT.DROPINDEX gone DD", "+OK"),
            ("FT.ALIASADD i before", "+OK"),
            ("WAIT 1 0", "1"),
        ],
    )?;
    let long = "FT.SEARCH i kite SORTBY t DESC LIMIT 0 1 NOCONTENT TIMEOUT 0";
    for client in [&mut writer, &mut reader] {
        let replies = client.pipeline([long, "PING"].map(|command| command.split(' ')))?;
        assert_eq!(format!("{} {}", replies[0], replies[1]), r#"[2889, "d:999"] +PONG"#);
        assert_ne!(client.info("search_total_long_queries")?, "0");
        assert_eq!(ask(client, "FT._LIST")?, "[+before]");
    }
    Ok(())
}
