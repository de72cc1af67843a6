//! Redis's RDB container.
//!
//! ```text
//! "REDIS0011" or "VALKEY080" | (opcode and its operands, or a record)* | 0xff | CRC-64: u64 LE
//! ```

mod read;
mod version;
mod write;

pub(crate) use read::{read, read_attributes};
pub(crate) use write::write;

const HASH_TEMPLATE: u8 = 0xf2;
const KEY_METADATA: u8 = 0xf3;
const SLOT_SIZES: u8 = 0xf4;
pub(crate) const LIBRARY: u8 = 0xf5;
const LIBRARY_PREVIEW: u8 = 0xf6;
const MODULE_DATA: u8 = 0xf7;
const IDLE_SECONDS: u8 = 0xf8;
const FREQUENCY: u8 = 0xf9;
const ATTRIBUTE: u8 = 0xfa;
const DATABASE_SIZES: u8 = 0xfb;
const DEADLINE_SECONDS: u8 = 0xfd;
const DATABASE: u8 = 0xfe;
const END: u8 = 0xff;
