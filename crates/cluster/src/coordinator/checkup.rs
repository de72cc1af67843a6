//! Telling the operator of an etcd that would fail when it is needed.

use std::collections::BTreeSet;
use std::time::Duration;

use tracing::{debug, warn};

use crate::etcd::Etcd;
use crate::{EtcdError, Moment};

const PERIOD: Duration = Duration::from_secs(60);
/// How often failed changes are logged.
const REMINDER: Duration = Duration::from_secs(10);
const NO_SPACE: &str = "No failover or other change can be made until etcd is compacted and \
                        defragmented, and `etcdctl alarm disarm` is run";

#[derive(Default)]
pub(super) struct Checkup {
    next: Moment,
    next_complaint: Moment,
    doubted_versions: BTreeSet<String>,
}

impl Checkup {
    pub fn run_if_due(&mut self, etcd: &Etcd) {
        if Moment::now() < self.next {
            return;
        }
        self.next = Moment::now() + PERIOD;
        // On a copy, since a member that keeps its status from this user is no worse for that.
        let status = match etcd.clone().status() {
            Ok(status) => status,
            Err(error) => return debug!("etcd gave no status: {error}"),
        };
        if !is_trusted(&status.version) && self.doubted_versions.insert(status.version.clone()) {
            warn!(
                "etcd {} can end a live node's lease when its leader's disk stalls, which causes \
                 needless failovers. Use 3.4.31, 3.5.13 or later",
                status.version.escape_debug()
            );
        }
        for alarm in status.alarms {
            let advice = if alarm.contains("NOSPACE") { NO_SPACE } else { "Failovers may fail" };
            warn!("etcd reports: {}. {advice}", alarm.trim().escape_debug());
        }
    }

    /// Nobody waits for the steps of a failover, so only the log can say that they fail.
    pub fn note_failed_change(&mut self, error: &EtcdError) {
        if self.next_complaint <= Moment::now() {
            self.next_complaint = Moment::now() + REMINDER;
            match error.to_string() {
                text if text.contains("space exceeded") => warn!("{text} (NOSPACE). {NO_SPACE}"),
                text => warn!("A change to the cluster may not have been made: {text}"),
            }
        }
    }
}

fn is_trusted(version: &str) -> bool {
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|it| it.parse().ok()).collect();
    match numbers[..] {
        [3, 4, patch, ..] => patch >= 31,
        [3, 5, patch, ..] => patch >= 13,
        [major, minor, ..] => (major, minor) > (3, 5),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_versions_with_the_lease_fixes_are_trusted() {
        for version in ["3.4.31", "3.5.13", "3.6.0", "3.7.0-alpha.0", "4.0.0"] {
            assert!(is_trusted(version), "{version}");
        }
        for version in ["3.3.27", "3.4.23", "3.4.30", "3.5.12", "3.5.0-rc.1", ""] {
            assert!(!is_trusted(version), "{version}");
        }
    }
}
