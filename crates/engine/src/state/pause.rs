//! Whether clients are paused, and until when.

/// While any pause lasts the data stands still: no key expires and none is evicted.
#[derive(Default)]
pub(crate) struct Pause {
    /// When CLIENT PAUSE ends.
    pub until: Option<i64>,
    /// Whether it stops reads too.
    pub stops_all: bool,
    pub is_held_by_host: bool,
}

impl Pause {
    pub fn stops_writes(&self) -> bool {
        self.until.is_some() || self.is_held_by_host
    }
}
