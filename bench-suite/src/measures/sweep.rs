//! Memory for each type of collection, across the counts and lengths at which encodings change.

use crate::case::Cases;
use crate::footprint::{Footprint, Noise};
use crate::load::Pipeline;
use crate::process::Cores;
use crate::report::Metric;

const TYPES: [&str; 5] = ["hash", "set", "zset", "list", "stream"];
/// Redis converts at 128 or 512 members, and we convert a collection of long ones at 64.
const COUNTS: [usize; 4] = [1, 8, 80, 600];
/// Redis converts at 64 bytes, and our pages hold up to 255.
const LENGTHS: [usize; 3] = [20, 90, 600];
/// About how much is stored at each point.
const BYTES: usize = 32 << 20;

pub fn cases(cases: &mut Cases) {
    for kind in TYPES {
        for (count, len) in COUNTS.into_iter().flat_map(|count| LENGTHS.map(|len| (count, len))) {
            cases.add(format!("{kind}-{count}x{len}b").leak(), move |case| {
                let write = |out: &mut Pipeline, key: &[u8], noise: &mut Noise| {
                    fill(out, kind, key, (0..count).map(|_| noise.about(len)).collect());
                };
                let keys = BYTES / (count * (len + 20) + 150);
                let footprint = Footprint { keys, replacements: 2, write: &write };
                let (shown, detail) =
                    (|it: Metric| it.times(1.0), |it: Metric| it.times(1.0).detail());
                case.each_fresh(Cores::All, &[], 1, |case, running| {
                    footprint.measure(case, running, [&shown, &detail, &detail])
                })
            });
        }
    }
}

/// What goes before the nth member: its field name or its score.
type Label = fn(usize) -> String;

fn fill(out: &mut Pipeline, kind: &str, key: &[u8], members: Vec<Vec<u8>>) {
    let (command, label): (_, Option<Label>) = match kind {
        "hash" => ("HSET", Some(|n| format!("field{n}"))),
        "zset" => ("ZADD", Some(|n| (n * 7919 % 1000).to_string())),
        "set" => ("SADD", None),
        "list" => ("RPUSH", None),
        _ => {
            let add = |body: &Vec<u8>| out.push_bytes(&[b"XADD", key, b"*", b"body", body]);
            return members.iter().for_each(add);
        }
    };
    let mut words = vec![command.into(), key.to_vec()];
    for (n, member) in members.into_iter().enumerate() {
        words.extend(label.map(|label| label(n).into_bytes()));
        words.push(member);
    }
    out.push_bytes(&words.iter().map(Vec::as_slice).collect::<Vec<_>>());
}
