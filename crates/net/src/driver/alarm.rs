//! Ends the poll's sleep on time.
//!
//! A poll with a timeout makes the kernel start and cancel a timer each time that it sleeps, which
//! a lightly loaded server does for every request. The deadline seldom moves, so on Linux one timer
//! stays set across many polls, and they need no timeout.

pub use platform::Alarm;

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::os::fd::{AsRawFd, OwnedFd, RawFd};
    use std::time::{Duration, Instant};

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create,
        timerfd_settime,
    };

    /// How late the timer may ring after a long delay, so that jitter in a deadline does not reset it.
    const SLACK: Duration = Duration::from_micros(500);

    pub struct Alarm {
        timer: OwnedFd,
        rings_at: Instant,
    }

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
            Ok(Self { timer, rings_at: Instant::now() })
        }

        /// What the poll must watch.
        pub fn descriptor(&self) -> Option<RawFd> {
            Some(self.timer.as_raw_fd())
        }

        /// The timeout to poll with, so as to wake within `delay`.
        #[inline]
        pub fn timeout(&mut self, delay: Duration) -> Option<Duration> {
            if delay.is_zero() {
                return Some(delay);
            }
            let now = Instant::now();
            if self.rings_at <= now || self.rings_at > now + delay + SLACK.min(delay / 8) {
                if self.set(delay).is_none() {
                    return Some(delay);
                }
                self.rings_at = now + delay;
            }
            None
        }

        fn set(&self, delay: Duration) -> Option<Itimerspec> {
            let once =
                Itimerspec { it_interval: Default::default(), it_value: delay.try_into().ok()? };
            timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once).ok()
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::os::fd::RawFd;
    use std::time::Duration;

    pub struct Alarm;

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub fn descriptor(&self) -> Option<RawFd> {
            None
        }

        pub fn timeout(&mut self, delay: Duration) -> Option<Duration> {
            Some(delay)
        }
    }
}
