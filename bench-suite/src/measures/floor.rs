//! What parsing and answering cost with no data behind them, on each driver.

use crate::case::Cases;
use crate::floor;
use crate::options::Contender;
use crate::process::Cores;
use crate::report::Metric;
use crate::workload::{GET, SET, Workload};

pub fn cases(cases: &mut Cases) {
    let trials = [
        ("get", GET, 1_280_000, 32, 50),
        ("set", SET, 1_280_000, 32, 50),
        ("get-unpipelined", GET, 120_000, 1, 50),
        ("get-unpipelined-500", GET, 120_000, 1, 500),
    ];
    for (name, command, requests, pipeline, clients) in trials {
        cases.add(name, move |case| {
            let floor = Contender { name: "floor".into(), program: std::env::current_exe()? };
            let requests = case.scaled(requests);
            let workload = Workload { requests, pipeline, clients, ..Workload::new(command) };
            for (backend, metric) in [("auto", "server CPU"), ("mio", "server CPU on epoll")] {
                let running =
                    floor.start(Cores::Server, &[floor::ARGUMENT, "--io-backend", backend])?;
                case.alternate(&mut [running], 3, |case, running| {
                    let cost = workload.run(running, Cores::Client)?;
                    case.record(&running.name, Metric::lower(metric, "us"), cost.cpu);
                    Ok(())
                })?;
            }
            Ok(())
        });
    }
}
