//! Waiters that stand in line: callers of one command on one key, for all of whom the first
//! speaks. A line has one alarm, so a job that falls due wakes one worker and not a thousand.

use std::collections::{BTreeMap, BTreeSet};

use crate::client::waiting::LineId;

#[derive(Default)]
struct Line {
    len: usize,
    alarm: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Lines {
    lines: BTreeMap<LineId, Line>,
    alarms: BTreeSet<(i64, LineId)>,
}

impl Lines {
    /// Adds a waiter. It has just seen the key, so its `alarm` replaces the line's.
    pub fn join(&mut self, id: LineId, alarm: Option<i64>) {
        let line = self.lines.entry(id.clone()).or_default();
        line.len += 1;
        if line.alarm != alarm {
            if let Some(old) = std::mem::replace(&mut line.alarm, alarm) {
                self.alarms.remove(&(old, id.clone()));
            }
            self.alarms.extend(alarm.map(|time| (time, id)));
        }
    }

    pub fn leave(&mut self, id: LineId) {
        let Some(line) = self.lines.get_mut(&id) else { return };
        line.len -= 1;
        if line.len == 0
            && let Some(Line { alarm: Some(time), .. }) = self.lines.remove(&id)
        {
            self.alarms.remove(&(time, id));
        }
    }

    pub fn len(&self, id: &LineId) -> usize {
        self.lines.get(id).map_or(0, |line| line.len)
    }

    pub fn next_alarm(&self) -> Option<i64> {
        self.alarms.first().map(|&(time, _)| time)
    }

    /// Turns off the earliest alarm, if it is due, and says whose it was.
    pub fn ring(&mut self, now: i64) -> Option<LineId> {
        self.next_alarm().filter(|&time| time <= now)?;
        let (_, id) = self.alarms.pop_first()?;
        self.lines.get_mut(&id)?.alarm = None;
        Some(id)
    }
}
