//! The FILTER of VSIM. What parses can be evaluated, and an error's position is in the text.

#![no_main]

use libfuzzer_sys::fuzz_target;
use redkite_vectors::Error;
use redkite_vectors::set::Filter;

fuzz_target!(|input: &[u8]| match Filter::parse(input) {
    Ok(filter) => _ = filter.passes(br#"{"n":2,"s":"hi","l":[1,"a",[]],"t":true,"z":null}"#),
    Err(error) => assert!(matches!(error, Error::Filter { position } if position <= input.len())),
});
