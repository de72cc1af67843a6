//! The sketches and arrays beside Redis's, at the same settings and so the same accuracy.

use anyhow::Result;

use crate::case::{Case, Cases};
use crate::process::Cores;
use crate::report::Metric;
use crate::workload::Workload;

struct Trial {
    name: &'static str,
    /// Arrays need no module, but only a Redis with vector sets is recent enough to have them.
    module: &'static str,
    create: &'static str,
    commands: [&'static str; 2],
    /// A question that both servers must answer alike afterwards.
    check: &'static str,
}

const TRIALS: &[Trial] = &[
    Trial {
        name: "cuckoo",
        module: "bf",
        create: "CF.RESERVE k 4000000",
        commands: ["CF.ADDNX k item:__rand_int__", "CF.EXISTS k item:__rand_int__"],
        check: "CF.MEXISTS k item:000000000001 item:000000000002 other",
    },
    Trial {
        name: "count-min",
        module: "bf",
        create: "CMS.INITBYPROB k 0.00002 0.01",
        commands: ["CMS.INCRBY k item:__rand_int__ 1", "CMS.QUERY k item:__rand_int__"],
        check: "CMS.INFO k",
    },
    Trial {
        name: "top-k",
        module: "bf",
        create: "TOPK.RESERVE k 100 20000 5 0.9",
        commands: ["TOPK.ADD k item:__rand_int__", "TOPK.QUERY k item:__rand_int__"],
        check: "TOPK.INFO k",
    },
    Trial {
        name: "t-digest",
        module: "bf",
        create: "TDIGEST.CREATE k",
        commands: ["TDIGEST.ADD k 0.__rand_int__", "TDIGEST.QUANTILE k 0.99"],
        check: "TDIGEST.MAX k",
    },
    Trial {
        name: "array",
        module: "vectorset",
        create: "ARSET k 0 0",
        commands: ["ARINSERT k reading:__rand_int__", "ARGET k __rand_int__"],
        check: "ARCOUNT k",
    },
];

pub fn cases(cases: &mut Cases) {
    for trial in TRIALS {
        cases.add(trial.name, |case| measure(case, trial));
    }
}

fn measure(case: &mut Case<'_>, trial: &Trial) -> Result<()> {
    let mut servers = case.start_with_module(trial.module, Cores::Server, &[])?;
    let requests = case.scaled(640_000);
    case.alternate(&mut servers, 3, |case, running| {
        running.client.ok(["DEL", "k"])?;
        running.client.ok(trial.create.split(' '))?;
        for command in trial.commands {
            let workload = Workload { keys: requests, requests, ..Workload::new(command) };
            let name = command.split(' ').next().unwrap_or_default();
            let cpu = workload.run(running, Cores::Client)?.cpu;
            case.record(&running.name, Metric::lower(format!("{name} CPU"), "us").times(1.0), cpu);
        }
        let bytes = running.client.ok(["MEMORY", "USAGE", "k", "SAMPLES", "0"])?.integer()? as f64;
        case.record(&running.name, Metric::lower("memory", "KB").times(1.0), bytes / 1024.0);
        case.agree_on(running, &trial.check.split(' ').collect::<Vec<_>>())
    })
}
