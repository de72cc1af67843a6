//! Resident memory under `maxmemory`, while many times that much is written.

use anyhow::{Result, bail};
use redkite_harness::Value;

use crate::case::{Case, Cases};
use crate::footprint::Noise;
use crate::load::{Pipeline, load, scatter, stream};
use crate::process::{self, Cores, MIB};
use crate::report::Metric;

/// The mean value size in each tenth of the run. A shift leaves an allocator with holes of the
/// wrong size.
const MEAN_SIZES: [usize; 10] = [300, 600, 1200, 2500, 5000, 9000, 4000, 1500, 700, 350];

pub fn cases(cases: &mut Cases) {
    cases.add("drifting-sizes", drifting_sizes);
    cases.add("drifting-shapes", drifting_shapes);
    cases.add("bitop-in-a-loop", bitop_in_a_loop);
}

type Write = fn(&mut Pipeline, &[u8], &mut Noise);

/// About how many bytes a key of each shape takes, and how to write one.
const SHAPES: [(usize, Write); 4] = [
    (100, |out, key, noise| out.push_bytes(&[b"SET", key, &noise.about(60)])),
    (2000, |out, key, noise| out.push_bytes(&[b"SET", key, &noise.about(2000)])),
    (700, |out, key, noise| {
        let (name, body) = (noise.about(30), noise.about(600));
        out.push_bytes(&[b"HSET", key, b"name", &name, b"seen", &noise.number(), b"body", &body]);
    }),
    (12_000, |out, key, noise| {
        (0..40).for_each(|_| out.push_bytes(&[b"RPUSH", key, &noise.about(300)]));
    }),
];

/// Redis now and then answers OOM although it has keys to evict.
fn is_refusal(reply: &Value) -> Result<bool> {
    match reply {
        Value::Error(text) if text.starts_with(b"OOM") => Ok(true),
        Value::Error(_) => bail!("a write gave {reply}"),
        _ => Ok(false),
    }
}

fn drifting_shapes(case: &mut Case<'_>) -> Result<()> {
    let limit = case.scaled(100 << 20).max(12 << 20);
    let settings = ["--maxmemory", &limit.to_string(), "--maxmemory-policy", "allkeys-lru"];
    case.each_fresh(Cores::All, &settings, 1, |case, running| {
        let mut noise = Noise::new();
        for (shape, (bytes, write)) in SHAPES.into_iter().enumerate() {
            let write = |out: &mut Pipeline, n| {
                write(out, format!("{shape}:{n:09}").as_bytes(), &mut noise)
            };
            stream(&mut running.client, 0..2 * limit / bytes, write, |it| {
                is_refusal(&it).map(drop)
            })?;
        }
        let peak = process::peak_resident(running.server.pid())? / MIB;
        case.record(&running.name, Metric::lower("peak resident memory", "MiB").times(1.5), peak);
        Ok(())
    })
}

/// Each command replaces a large value, faster than another thread could free the old ones.
fn bitop_in_a_loop(case: &mut Case<'_>) -> Result<()> {
    const PIECE: usize = 16 << 10;
    case.each_fresh(Cores::All, &["--maxmemory", "100mb"], 1, |case, running| {
        load(&mut running.client, 0..case.scaled(1000), |out, _| {
            out.push_bytes(&[b"APPEND", b"a", &[0x5a; PIECE]]);
        })?;
        load(&mut running.client, 0..300, |out, _| out.push(format_args!("BITOP NOT b a")))?;
        let peak = process::peak_resident(running.server.pid())? / MIB;
        case.record(&running.name, Metric::lower("peak resident memory", "MiB").times(0.9), peak);
        case.agree_on(running, &["BITCOUNT", "b"])
    })
}

fn drifting_sizes(case: &mut Case<'_>) -> Result<()> {
    let limit = case.scaled(500_000_000).max(12_000_000);
    let settings = ["--maxmemory", &limit.to_string(), "--maxmemory-policy", "allkeys-lru"];
    let filler = "x".repeat(20_000);
    case.each_fresh(Cores::All, &settings, 1, |case, running| {
        let (mut written, mut refused) = (0, 0);
        for mean in MEAN_SIZES {
            let keys = written..written + limit / mean;
            written = keys.end;
            let set = |out: &mut Pipeline, n| {
                out.push(format_args!(
                    "SET key:{n:09} {}",
                    &filler[..mean / 2 + scatter(n) % mean]
                ));
            };
            stream(&mut running.client, keys, set, |reply| {
                refused += i32::from(is_refusal(&reply)?);
                Ok(())
            })?;
        }
        let peak = process::peak_resident(running.server.pid())? / limit as f64;
        case.record(
            &running.name,
            Metric::lower("peak resident memory", "times the limit").at_most(1.15),
            peak,
        );
        case.record(
            &running.name,
            Metric::lower("refused", "writes").at_most(0.0),
            f64::from(refused),
        );
        // Eviction may still be going on in the background.
        running.client.ok(["CONFIG", "SET", "maxmemory", "0"])?;
        let kept = running.client.ok(["DBSIZE"])?.integer()?;
        let evicted: i64 = running.client.info("evicted_keys")?.parse()?;
        case.agree(
            &running.name,
            "keys kept, evicted or refused",
            kept + evicted + i64::from(refused),
        )
    })
}
