//! Memory for the values that applications store. Lengths vary by a quarter either way.

use std::thread;
use std::time::Duration;

use crate::case::Cases;
use crate::footprint::{Footprint, Noise};
use crate::load::Pipeline;
use crate::process::{self, Cores, MIB};
use crate::report::Metric;

type Write = fn(&mut Pipeline, &[u8], &mut Noise);

/// Name, keys, target.
const SHAPES: [(&str, usize, f64, Write); 5] = [
    ("hash-with-one-long-field", 300_000, 1.3, |out, key, noise| {
        let (created, seen, body) = (noise.number(), noise.number(), noise.about(200));
        out.push_bytes(&[b"HSET", key, b"created", &created, b"seen", &seen, b"body", &body]);
    }),
    ("spring-session", 60_000, 1.1, |out, key, noise| {
        for (field, len) in [
            ("creationTime", 82),
            ("lastAccessedTime", 82),
            ("maxInactiveInterval", 82),
            ("sessionAttr:csrf", 200),
            ("sessionAttr:SPRING_SECURITY_CONTEXT", 1200),
        ] {
            out.push_bytes(&[b"HSET", key, field.as_bytes(), &noise.about(len)]);
        }
    }),
    ("set-with-one-long-member", 500_000, 1.3, |out, key, noise| {
        out.push_bytes(&[b"SADD", key, &noise.about(90)]);
    }),
    ("string-300b-with-ttl", 300_000, 1.15, |out, key, noise| {
        out.push_bytes(&[b"SETEX", key, b"3600", &noise.about(300)]);
    }),
    ("string-1100b-with-ttl", 120_000, 1.05, |out, key, noise| {
        out.push_bytes(&[b"SETEX", key, b"3600", &noise.about(1100)]);
    }),
];

pub fn cases(cases: &mut Cases) {
    for (name, keys, target, write) in SHAPES {
        cases.add(name, move |case| {
            let footprint = Footprint { keys, replacements: 3, write: &write };
            let aim = |metric: Metric| metric.times(target);
            case.each_fresh(Cores::All, &[], 1, |case, running| {
                footprint.measure(case, running, [&aim; 3])
            })
        });
    }
    cases.add("string-1kb-overwritten-once", |case| {
        let write: Write = |out, key, noise| out.push_bytes(&[b"SET", key, &noise.about(1024)]);
        let footprint = Footprint { keys: 200_000, replacements: 1, write: &write };
        case.each_fresh(Cores::All, &[], 1, |case, running| {
            footprint.measure(case, running, [&|metric| metric.times(1.0); 3])?;
            running.client.ok(["FLUSHALL"])?;
            thread::sleep(case.shortened(Duration::from_secs(2)));
            let left = process::resident(running.server.pid())? / MIB;
            case.record(&running.name, Metric::lower("2 s after FLUSHALL", "MiB"), left);
            Ok(())
        })
    });
}
