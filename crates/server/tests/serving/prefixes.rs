//! MEMORY PREFIXES.

use anyhow::Result;
use redkite_harness::{Server, Value};

use crate::support::{ask, program};

#[test]
fn rows_are_folded_summed_and_largest_first() -> Result<()> {
    let server = Server::start(&program(), &[])?;
    let mut client = server.connect()?;
    assert_eq!(ask(&mut client, "MEMORY PREFIXES")?, "[]");
    for request in [
        "HSET cart:17 tea 1",
        "HSET cart:18 tea 2",
        "RPUSH cart:19 tea",
        "SET cart:20 tea EX 1000",
        "SET user:1:name ada",
        "SELECT 3",
        &format!("SET page:home {}", "x".repeat(5000)),
        "SELECT 0",
    ] {
        client.ok(request.split(' '))?;
    }
    let mut bytes = 0;
    for id in 17..=20 {
        bytes += ask(&mut client, &format!("MEMORY USAGE cart:{id}"))?.parse::<u64>()?;
    }
    let types = r#"["hash", "list", "string"]"#;
    assert_eq!(
        ask(&mut client, "MEMORY PREFIXES DB 0 COUNT 1")?,
        format!(
            r#"[["prefix", "cart:*", "keys", 4, "bytes", {bytes}, "types", {types}, "ttl-share", "0.25"]]"#
        )
    );
    for (options, expected) in [
        ("COUNT 9", &["page:home", "cart:*", "user:*:name"][..]),
        ("DEPTH 1", &["page:*", "cart:*", "user:*"]),
        ("MATCH user:* DELIMITERS e DEPTH 1", &["use*"]),
    ] {
        let rows = client.ok(format!("MEMORY PREFIXES {options}").split(' '))?;
        let prefixes = rows.items().iter().map(|row| Value::text(&row.items()[1]));
        assert_eq!(prefixes.collect::<Result<Vec<_>>>()?, expected, "{options}");
    }
    for bad in ["COUNT 0", "DEPTH 17", "DB 16", "MATCH", "ALL"] {
        assert!(
            ask(&mut client, &format!("MEMORY PREFIXES {bad}"))?.starts_with("(error) ERR"),
            "{bad}"
        );
    }
    Ok(())
}

#[test]
fn requests_take_turns_and_one_that_leaves_holds_up_no_other() -> Result<()> {
    let server = Server::start(&program(), &["--enable-debug-command", "yes"])?;
    server.connect()?.ok(["DEBUG", "POPULATE", "20000"])?;
    let mut clients = [server.connect()?, server.connect()?, server.connect()?];
    clients.iter_mut().try_for_each(|client| client.send(["MEMORY", "PREFIXES"]))?;
    let [leaver, stayers @ ..] = clients;
    drop(leaver);
    for mut client in stayers {
        let rows = client.read()?.to_string();
        assert!(rows.starts_with(r#"[["prefix", "key:*", "keys", 20000,"#), "{rows}");
    }
    Ok(())
}
