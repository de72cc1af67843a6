//! What a panic on any thread means for the process.

use std::backtrace::Backtrace;
use std::cell::Cell;
use std::{panic, process, thread};

thread_local! {
    static IS_REPORTED: Cell<bool> = const { Cell::new(false) };
}

/// Makes every later panic write to the log and abort the process, which must not serve on with a
/// thread missing. The threads of a replication link are excepted: theirs fails only that link.
pub fn end_process_on_panic() {
    panic::set_hook(Box::new(|panic| {
        let (thread, backtrace) = (thread::current(), Backtrace::capture());
        let report = format!("Thread '{}' {panic}", thread.name().unwrap_or("unnamed"));
        tracing::error!("{report}");
        eprintln!("{report}\n{backtrace}");
        if !IS_REPORTED.get() {
            process::abort();
        }
    }));
}

/// Says that the owner notices if this thread ends early, and reports that as its job's failure.
pub(crate) fn fail_only_this_job() {
    IS_REPORTED.set(true);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_ends_the_process_unless_its_job_reports_it() {
        const IS_CHILD: &str = "REDKITE_TEST_PANICS";
        if std::env::var_os(IS_CHILD).is_some() {
            end_process_on_panic();
            let job = thread::spawn(|| {
                fail_only_this_job();
                panic!("in a job")
            });
            assert!(job.join().is_err());
            _ = thread::spawn(|| panic!("elsewhere")).join();
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let mut child = process::Command::new(std::env::current_exe().unwrap());
        child.args(["--nocapture", "a_panic_ends_the_process"]).current_dir(&folder);
        let output = child.env(IS_CHILD, "1").env("RUST_BACKTRACE", "0").output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(errors.contains("in a job") && errors.contains("elsewhere"), "{errors}");
        assert_eq!(output.status.code(), None, "a signal should have ended it");
    }
}
