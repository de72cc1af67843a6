//! A path, and perhaps after a line break a document. What a path selects is where it says it is.

#![no_main]

use libfuzzer_sys::fuzz_target;
use redkite_json::{Document, Path};

const DOCUMENT: &str = r#"{"a":[1,2.5,"s",null,[true],{"a":{"b":-1}}],"b":"^s","c":{}}"#;

fuzz_target!(|input: &str| {
    let (path, text) = input.split_once('\n').unwrap_or((input, DOCUMENT));
    let (Ok(path), Ok(mut document)) = (Path::parse(path), Document::parse(text.as_bytes())) else {
        return;
    };
    let Ok(values) = path.select(document.root()) else { return };
    let locations = path.locate(document.root()).expect("the same walk");
    assert!(locations.iter().map(|at| document.get(at)).eq(values.into_iter().map(Some)));
    document.remove(locations);
    assert_eq!(Document::parse(document.to_string().as_bytes()), Ok(document));
});
