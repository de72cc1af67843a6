//! JSON as text and as CBOR. What is read is written and read again unchanged.

#![no_main]

use libfuzzer_sys::fuzz_target;
use redkite_json::{Document, Precision};

fuzz_target!(|input: &[u8]| {
    let rounded = [Precision::F16, Precision::F32].map(|to| Document::parse_rounding(input, to));
    for document in
        [Document::parse(input), Document::from_cbor(input)].iter().chain(&rounded).flatten()
    {
        let (text, mut cbor) = (document.to_string(), Vec::new());
        document.root().write_cbor(&mut cbor);
        assert_eq!(Document::from_cbor(&cbor).expect("what was written").to_string(), text);
        let reread = Document::parse(text.as_bytes()).expect("what was printed");
        assert!(document.root().has_rounded_array() || reread == *document);
    }
});
