//! Settings: their declarations, the `redis.conf` format and the command line.
//!
//! ```
//! use redkite_config::Config;
//!
//! let mut config = Config::default();
//! config.set("maxmemory", "1kb")?;
//! assert_eq!(config.maxmemory, 1024);
//! assert_eq!(config.get("lua-time-limit").unwrap(), b"5000");
//! # Ok::<(), redkite_config::SetError>(())
//! ```

#![forbid(unsafe_code)]

mod choices;
mod declare;
mod inert;
mod lines;
mod load;
mod reference;
mod rewrite;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeSet;
use std::fmt;

pub use choices::{
    Access, AppendFsync, ChannelDefault, EndpointType, IoBackend, LogFormat, LogLevel,
    RedisRelease, Supervised, TlsAuthClients, TlsClientUser, ValueCompression,
};
pub use declare::Setting;
pub use lines::lines;
pub use load::{Files, LoadError, Loader, RenamedCommand, UserLine};
use redkite_encodings::Limits;
use redkite_protocol::glob;
pub use reference::reference;
pub use settings::Config;
pub use values::{
    ClientMemory, KeyspaceEvents, OutputLimit, OutputLimits, Percentiles, Primary, SaveRule,
    SaveRules, ShutdownFlags,
};

/// Why a setting was not changed. The text is Redis's, to be sent after `ERR `.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetError {
    /// No setting has this name.
    #[error("Unknown option or number of arguments for CONFIG SET - '{0}'")]
    Unknown(String),
    /// The setting cannot take this value, or cannot change now.
    #[error("CONFIG SET failed (possibly related to argument '{name}') - {reason}")]
    Refused {
        /// The setting.
        name: String,
        /// The cause.
        reason: String,
    },
}

impl SetError {
    /// The error for a valid value that could not be put into effect, such as a port in use.
    pub fn refused(name: impl AsRef<[u8]>, reason: impl ToString) -> Self {
        let name = String::from_utf8_lossy(name.as_ref()).into_owned();
        Self::Refused { name, reason: reason.to_string() }
    }
}

fn find(name: &[u8]) -> Result<&'static Setting, SetError> {
    Setting::find(name).ok_or_else(|| SetError::Unknown(String::from_utf8_lossy(name).into_owned()))
}

impl Config {
    /// A setting's value as `CONFIG GET` shows it.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        Setting::find(name.as_ref()).map(|setting| setting.get(self))
    }

    /// Sets any setting from text, as a line of the file would.
    ///
    /// # Errors
    /// If the name is unknown or the value invalid.
    pub fn set(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<(), SetError> {
        let setting = find(name.as_ref())?;
        setting.set(self, value.as_ref()).map_err(|reason| SetError::refused(name, reason))
    }

    /// The settings after `CONFIG SET` of some names and values, by a client that `is_local` to
    /// this machine or not.
    ///
    /// # Errors
    /// If a name is unknown or repeated, its setting may not change now, or a value is invalid.
    pub fn with_changes<'a>(
        &self,
        changes: impl IntoIterator<Item = (&'a [u8], &'a [u8])>,
        is_local: bool,
    ) -> Result<Self, SetError> {
        let (mut seen, mut allowed) = (BTreeSet::new(), Vec::new());
        for (name, value) in changes {
            let setting = find(name)?;
            if setting.is_fixed && setting.get(self) != value {
                return Err(SetError::refused(name, "can't set immutable config"));
            } else if setting.is_protected && !self.enable_protected_configs.allows(is_local) {
                return Err(SetError::refused(name, "can't set protected config"));
            } else if !seen.insert(name.to_ascii_lowercase()) {
                return Err(SetError::refused(name, "duplicate parameter"));
            }
            allowed.push((name.to_ascii_lowercase(), value));
        }
        let mut changed = self.clone();
        allowed.into_iter().try_for_each(|(name, value)| changed.set(name, value))?;
        Ok(changed)
    }

    /// The names and values that `CONFIG GET` gives for some glob patterns.
    pub fn matching<'a>(
        &self,
        patterns: impl IntoIterator<Item = &'a [u8]>,
    ) -> Vec<(String, Vec<u8>)> {
        let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
        let names: Vec<_> = Setting::all()
            .flat_map(|setting| setting.names().map(move |name| (name, setting)))
            .collect();
        for pattern in patterns {
            for (name, setting) in &names {
                let is_shown = !setting.is_hidden || glob::is_literal(pattern);
                if is_shown
                    && glob::matches_ignoring_case(pattern, name.as_bytes())
                    && seen.insert(name)
                {
                    // An exact name comes back in the letter case that it was asked in.
                    let shown = if glob::is_literal(pattern) { pattern } else { name.as_bytes() };
                    found.push((String::from_utf8_lossy(shown).into_owned(), setting.get(self)));
                }
            }
        }
        found
    }

    /// Whether someone has named the snapshot's file, if only by the default name.
    pub fn is_dbfilename_chosen(&self) -> bool {
        let default = Setting::find(b"dbfilename").map(|setting| setting.default);
        self.is_dbfilename_given || Some(&*self.dbfilename) != default
    }

    /// The sizes at which values leave their compact encodings.
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.hash_entries = self.hash_max_listpack_entries;
        limits.hash_value = self.hash_max_listpack_value;
        limits.list_node = self.list_max_listpack_size;
        limits.intset_entries = self.set_max_intset_entries;
        limits.set_entries = self.set_max_listpack_entries;
        limits.set_value = self.set_max_listpack_value;
        limits.sorted_set_entries = self.zset_max_listpack_entries;
        limits.sorted_set_value = self.zset_max_listpack_value;
        limits.stream_node_entries = self.stream_node_max_entries;
        limits.stream_node_bytes = self.stream_node_max_bytes;
        limits.stream_idmp_seconds = self.stream_idmp_duration;
        limits.stream_idmp_entries = self.stream_idmp_maxsize;
        limits.hll_sparse_bytes = self.hll_sparse_max_bytes;
        limits.string_bytes = self.proto_max_bulk_len;
        limits
    }

    /// A line for the log about each setting that was given and has no effect.
    pub fn notices(&self) -> impl Iterator<Item = String> {
        Setting::all()
            .filter(|setting| self.inert.contains_key(setting.key))
            .map(|setting| format!("'{}' has no effect: {}", setting.name(), setting.doc))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let public = Setting::all().filter(|setting| !setting.is_secret);
        let entries = public.map(|setting| {
            (setting.name(), String::from_utf8_lossy(&setting.get(self)).into_owned())
        });
        formatter.debug_map().entries(entries).finish()
    }
}
