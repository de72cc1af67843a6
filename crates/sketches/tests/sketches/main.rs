//! The sketches against their promises, and HyperLogLog against Redis.

mod bloom;
mod hyperloglog;
mod promises;

fn item(number: u64) -> Vec<u8> {
    format!("item:{number}").into_bytes()
}
