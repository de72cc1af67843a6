//! Compiled code, and the function that a library registers it as.

use crate::ScriptFlags;
use crate::handle::Handle;

/// A function inside an interpreter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Compiled {
    pub handle: Handle,
    /// The line that all its source is on, if there is one.
    pub only_line: Option<u32>,
}

/// A function that a library registered.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) description: Option<Vec<u8>>,
    pub(crate) flags: ScriptFlags,
    pub(crate) code: Compiled,
}

impl Function {
    /// Its name, as registered. Calls may use any letter case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its description, if it has one.
    pub fn description(&self) -> Option<&[u8]> {
        self.description.as_deref()
    }

    /// What it declares.
    pub fn flags(&self) -> ScriptFlags {
        self.flags
    }

    pub(crate) fn key(&self) -> Vec<u8> {
        self.name.as_bytes().to_ascii_lowercase()
    }
}

/// Checks the name of a library or a function. Redis words the error the same for both.
pub(crate) fn valid_name(name: &[u8]) -> Result<String, &'static str> {
    if name.is_empty() || !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err("Library names can only contain letters, numbers, or underscores(_) and must \
                    be at least one character long");
    }
    Ok(String::from_utf8_lossy(name).into_owned())
}
