//! Resident bytes for each key of one shape: fresh, after a restart, and after being replaced.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use rand::{Rng, RngCore, SeedableRng, rngs::SmallRng};

use crate::case::{Case, Running};
use crate::load::{Pipeline, load};
use crate::process;
use crate::report::Metric;

const SETTLING: Duration = Duration::from_millis(250);
/// A prime, so that stepping by it meets every key once, in an order unrelated to the first.
const STRIDE: usize = 1_000_003;

/// Random bytes, the same for every server. No compression helps with them.
pub struct Noise(SmallRng);

impl Noise {
    pub fn new() -> Self {
        Self(SmallRng::seed_from_u64(1))
    }

    /// Between three and five quarters of `len` bytes.
    pub fn about(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; self.0.random_range(len - len / 4..=len + len / 4)];
        self.0.fill_bytes(&mut bytes);
        bytes
    }

    pub fn number(&mut self) -> Vec<u8> {
        self.0.random_range(1_700_000_000_u32..1_800_000_000).to_string().into()
    }
}

pub struct Footprint<'a> {
    pub keys: usize,
    /// How many times every key is replaced, after the restart.
    pub replacements: usize,
    /// Pushes the commands that build the value of a key.
    pub write: &'a dyn Fn(&mut Pipeline, &[u8], &mut Noise),
}

impl Footprint<'_> {
    /// Records the three figures, with `finish` applied to the metric of each in turn.
    pub fn measure(
        &self,
        case: &mut Case<'_>,
        running: &mut Running,
        finish: [&dyn Fn(Metric) -> Metric; 3],
    ) -> Result<()> {
        let (keys, mut noise) = (case.scaled(self.keys), Noise::new());
        let key = |n: usize| format!("item:{n:09}").into_bytes();
        let empty = settled_resident(case, running)?;
        let record = |case: &mut Case<'_>, running: &mut Running, stage: usize| {
            let each = (settled_resident(case, running)? - empty) / keys as f64;
            let name = ["fresh", "after a restart", "after replacement"][stage];
            case.record(&running.name, finish[stage](Metric::lower(name, "bytes a key")), each);
            case.agree_on(running, &["DBSIZE"])
        };
        load(&mut running.client, 0..keys, |out, n| (self.write)(out, &key(n), &mut noise))?;
        record(case, running, 0)?;

        running.client.ok(["SAVE"])?;
        running.server.kill()?;
        running.server.restart()?;
        running.client = running.server.connect()?;
        record(case, running, 1)?;

        load(&mut running.client, 0..keys * self.replacements, |out, n| {
            let key = key(n * STRIDE % keys);
            out.push_bytes(&[b"DEL", &key]);
            (self.write)(out, &key, &mut noise);
        })?;
        record(case, running, 2)
    }
}

/// The peers' allocator takes ten seconds to give back what is free, so every server is asked to.
pub fn settled_resident(case: &Case<'_>, running: &mut Running) -> Result<f64> {
    thread::sleep(case.shortened(SETTLING));
    running.client.ok(["MEMORY", "PURGE"])?;
    process::resident(running.server.pid())
}
