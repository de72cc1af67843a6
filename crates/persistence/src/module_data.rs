//! What a module keeps in an RDB apart from keys.
//!
//! On its way through a [`Sink`](crate::Sink) or a [`Snapshot`](crate::Snapshot), and in our own
//! container, it is an attribute, so that whatever copies attributes keeps it. The name is
//! `module-data:` and the type's, and the value is what RDB has after the opcode.

use crate::error::Result;
use crate::value::module::{self, DOUBLE, END, FLOAT, SIGNED, STRING, UNSIGNED};
use crate::wire::{Input, Output};

const PREFIX: &str = "module-data:";
/// The types whose data is kept, all of the module that Redis calls `search`.
const KEPT: [&str; 2] = ["ft_index0", "scdtype00"];
pub(crate) const MODULE: &str = "search";

/// One item of a [`ModuleData`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ModuleItem {
    /// A number, which may be a signed one.
    Unsigned(u64),
    /// A double, or a float that has been widened.
    Double(f64),
    /// A string.
    String(Vec<u8>),
}

/// The data of one of a module's types.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModuleData {
    /// The type's name, of nine letters.
    pub name: String,
    /// The version of its layout.
    pub version: u64,
    /// The first says whether Redis saved it before the keys or after them.
    pub items: Vec<ModuleItem>,
}

impl ModuleData {
    /// From its parts.
    pub fn new(name: String, version: u64, items: Vec<ModuleItem>) -> Self {
        Self { name, version, items }
    }

    /// The name and the value of the attribute that carries it.
    pub fn to_attribute(&self) -> (Vec<u8>, Vec<u8>) {
        let mut out = Output::in_memory(false);
        out.length(module::id(&self.name, self.version));
        for item in &self.items {
            match item {
                ModuleItem::Unsigned(number) => out.module_unsigned(*number),
                ModuleItem::Double(number) => out.module_double(*number),
                ModuleItem::String(string) => out.module_string(string),
            }
        }
        out.length(END);
        (format!("{PREFIX}{}", self.name).into(), out.into_bytes())
    }

    /// What an attribute carries, if it is of this kind.
    pub fn from_attribute(name: &[u8], value: &[u8]) -> Option<Self> {
        Self::is_carried_by(name).then(|| Self::read(&mut Input::from_slice(value)).ok())?
    }

    pub(crate) fn is_carried_by(attribute: &[u8]) -> bool {
        attribute.starts_with(PREFIX.as_bytes())
    }

    pub(crate) fn read(input: &mut Input<'_>) -> Result<Self> {
        let (id, mut items) = (input.length()?, Vec::new());
        let name = module::name(id);
        loop {
            let item = match input.length()? {
                END => return Ok(Self { name, version: module::version(id), items }),
                SIGNED | UNSIGNED => ModuleItem::Unsigned(input.length()?),
                FLOAT => ModuleItem::Double(f32::from_le_bytes(input.array()?).into()),
                DOUBLE => ModuleItem::Double(f64::from_le_bytes(input.array()?)),
                STRING => ModuleItem::String(input.owned_string()?),
                _ => return Err(input.damaged("unknown item in a module's data")),
            };
            items.extend(KEPT.contains(&&*name).then_some(item));
        }
    }

    /// Gives it to `sink`, unless it is of no use here or lists nothing.
    pub(crate) fn deliver(&self, sink: &mut dyn crate::Sink) {
        if !KEPT.contains(&&*self.name) {
            tracing::warn!("Ignoring the state of module {}, which belongs to no key", self.name);
        } else if self.items.len() > 2 {
            let (name, value) = self.to_attribute();
            sink.attribute(&name, &value);
        }
    }
}
