//! `compat jsonpath FILE`: runs `cts.json`, the public compliance suite of RFC 9535.
//!
//! Redis's JSONPath is older than the RFC. Each case must come out as it does on Redis, or else as
//! the RFC says. `REDKITE_MODULES` must hold Redis's JSON module.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use pico_args::Arguments;
use redkite_harness::{Client, Peer, Server, Value};
use serde_json::Value as Json;

use super::Subject;

pub fn run(subject: &Subject, args: Arguments) -> Result<()> {
    let [file] = &crate::operands(args)?[..] else { bail!("name the suite's cts.json") };
    let text = fs::read_to_string(file).with_context(|| file.clone())?;
    let suite: Json = serde_json::from_str(&text).with_context(|| file.clone())?;
    let cases = suite["tests"].as_array().context("the file has no `tests`")?;
    let redis = Server::start_with_modules(&Peer::Redis.server()?, &[])?;
    let server = Server::start(&subject.program, &[])?;
    let (mut redis, mut server) = (redis.connect()?, server.connect()?);
    ensure!(redis.has_module("ReJSON")?, "REDKITE_MODULES has no module ReJSON");

    let (mut like_redis, mut standard, mut failed) = (0, 0, 0);
    for case in cases {
        let (found, expected) = (select(&mut server, case)?, select(&mut redis, case)?);
        let orders = case["results"].as_array().map_or(&[][..], |orders| orders);
        let is_standard =
            case.get("results").map_or(found == case["result"], |_| orders.contains(&found));
        like_redis += usize::from(found == expected);
        standard += usize::from(is_standard);
        if found != expected && !is_standard {
            println!("{}: {} gave {found}, and Redis {expected}", case["name"], case["selector"]);
            failed += 1;
        }
    }
    println!(
        "of {} cases, {like_redis} are as in Redis, and {standard} as in the RFC",
        cases.len()
    );
    ensure!(failed == 0, "{failed} cases follow neither");
    Ok(())
}

/// The matches, or null for a refusal.
fn select(client: &mut Client, case: &Json) -> Result<Json> {
    client.ok(["JSON.SET", "document", "$", &case["document"].to_string()])?;
    let selector = case["selector"].as_str().context("a case has no `selector`")?;
    Ok(match client.call(["JSON.GET", "document", selector])? {
        Value::Bulk(text) => serde_json::from_slice(&text)?,
        _ => Json::Null,
    })
}
