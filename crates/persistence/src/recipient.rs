//! What another server can hold of our data.

use redkite_keyspace::Extension;

use crate::value::COMMON_VERSION;
use crate::value::codecs::{Codec, Holders};
use crate::wire::Input;

/// A Redis or Valkey server that is to be given data. The default has no module, and reads the
/// RDB that both share.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recipient {
    /// The names in its MODULE LIST.
    pub modules: Vec<String>,
    /// The newest of Redis's versions of RDB that it reads.
    pub rdb_version: u16,
}

impl Default for Recipient {
    fn default() -> Self {
        Self { modules: Vec::new(), rdb_version: COMMON_VERSION }
    }
}

impl Recipient {
    /// If `command` is of a type that it cannot hold, what that type is called.
    pub fn lacks_command(&self, command: &[u8]) -> Option<&'static str> {
        self.lacks(codec_for(command)?)
    }

    /// Whether `command` is of a type beyond the core ones, for [`lacks_command`] to judge.
    ///
    /// [`lacks_command`]: Self::lacks_command
    pub fn is_typed_command(command: &[u8]) -> bool {
        codec_for(command).is_some()
    }

    /// If a DUMP payload is of a type that it cannot hold, what that type is called.
    pub fn lacks_payload(&self, payload: &[u8]) -> Option<&'static str> {
        let (&tag, value) = payload.split_first()?;
        self.lacks(Codec::find(&mut Input::from_slice(value), tag).ok()?.0)
    }

    pub(crate) fn lacks_value(&self, value: &Extension) -> Option<&'static str> {
        self.lacks(Codec::of(value)?)
    }

    fn lacks(&self, codec: &Codec) -> Option<&'static str> {
        let holds = match codec.holders {
            Holders::Nobody => false,
            Holders::WithModule(name) => self.modules.iter().any(|module| module == name),
            Holders::RedisFrom(version) => self.rdb_version >= version,
        };
        (!holds).then_some(codec.noun)
    }
}

fn codec_for(command: &[u8]) -> Option<&'static Codec> {
    let starts = |prefix: &&str| {
        command.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()))
    };
    Codec::all().iter().find(|codec| codec.commands.iter().any(starts))
}
