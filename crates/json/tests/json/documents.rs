//! Parsing, printing, limits and sizes.

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_json::{Document, Error, Location, MAX_DEPTH, Path, Precision};
use redkite_pages::Structure;

fn parse(text: &str) -> Document {
    Document::parse(text.as_bytes()).unwrap()
}

fn locate(document: &Document, path: &str) -> Vec<Location> {
    Path::parse(path).unwrap().locate(document.root()).unwrap()
}

#[test]
fn every_form_of_float_prints_in_its_shortest_digits() {
    let mut rng = SmallRng::seed_from_u64(1);
    let decimals = (0..20_000).map(|_| {
        let digits = rng.random::<i64>() >> rng.random_range(10..64);
        format!("{digits}e-{}", rng.random_range(0..14)).parse().unwrap()
    });
    for number in decimals.chain([0.0, -0.0, 1e-4, 1e8, f64::MAX, 5e-324, f64::from(0.1_f32)]) {
        let text = ryu::Buffer::new().format(number).to_owned();
        let document = parse(&text);
        assert_eq!(document.root().as_f64().map(f64::to_bits), Some(number.to_bits()));
        assert_eq!(document.to_string(), text);
    }
}

#[test]
fn a_repeated_name_keeps_its_first_place_and_its_last_value() {
    for (count, last) in
        [(2, "7".into()), (900, "7".into()), (2, format!("[{}0]", "0,".repeat(5000)))]
    {
        let middle: String = (0..count).map(|n| format!(r#","m{n}":{n}"#)).collect();
        let document = parse(&format!(r#"[{{"a":[1]{middle},"a":{last}}}]"#));
        assert_eq!(document.to_string(), format!(r#"[{{"a":{last}{middle}}}]"#));
        let document = parse(&format!(r#"[{{"a":{last}{middle},"a":1}},2]"#));
        assert_eq!(document.to_string(), format!(r#"[{{"a":1{middle}}},2]"#));
    }
}

#[test]
fn a_huge_object_finds_each_member_and_gives_its_memory_back() {
    let members: Vec<_> = (0..12_000).map(|n| format!(r#""user:{n}":{n}"#)).collect();
    let mut document = parse(&format!("{{{}}}", members.join(",")));
    let object = document.root().as_object().unwrap();
    for n in (0..12_000).step_by(37) {
        assert_eq!(object.get(&format!("user:{n}")).unwrap().as_f64(), Some(n.into()));
    }
    assert_eq!(document.remove(locate(&document, "$[?(@ > 0)]")), 11_999);
    assert_eq!(document.to_string(), r#"{"user:0":0}"#);
    assert!(document.heap_bytes() <= 16);
}

#[test]
fn documents_of_one_schema_share_their_names_and_recurring_strings() {
    let text =
        r#"{"worldwide_gross":146083,"production_budget":8000000,"source":"Based on a book"}"#;
    assert!((0..50).any(|_| parse(text).root().stored_bytes() <= 20));
    assert_eq!(parse(text).to_string(), text);
}

#[test]
fn no_way_in_passes_the_depth_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Document::parse(nested(MAX_DEPTH + 1).as_bytes()).is_err());
    let cbor = |depth| [vec![0x81; depth], vec![0]].concat();
    assert!(Document::from_cbor(&cbor(MAX_DEPTH)).is_ok());
    assert_eq!(Document::from_cbor(&cbor(MAX_DEPTH + 1)), Err(Error::Cbor));

    let (deepest, root) = (parse(&nested(MAX_DEPTH)), Location::default());
    let mut document = parse(r#"{"a":[]}"#);
    let array = locate(&document, "$.a").remove(0);
    assert_eq!(document.replace(&array, deepest.clone()), Err(Error::TooDeep));
    assert_eq!(document.merge(&array, deepest.root()), Err(Error::TooDeep));
    assert_eq!(document.set_member(&root, "b", deepest), Err(Error::TooDeep));
    assert_eq!(document.splice(&array, 0..0, &[parse(&nested(126))]), Err(Error::TooDeep));
    assert_eq!(document.splice(&array, 0..0, &[parse(&nested(125))]), Ok(()));
}

#[test]
fn cbor_that_declares_more_than_it_holds_is_refused() {
    for start in [&[0x9b][..], &[0xbb], &[0x7b], &[0xd8, 85, 0x5b]] {
        assert_eq!(Document::from_cbor(&[start, &[0x7f; 8], &[0]].concat()), Err(Error::Cbor));
    }
    // An infinity, alone and in a typed array.
    assert_eq!(Document::from_cbor(&[0xf9, 0x7c, 0]), Err(Error::Cbor));
    assert_eq!(Document::from_cbor(&[0xd8, 84, 0x42, 0, 0x7c]), Err(Error::Cbor));
}

#[test]
fn a_rounded_array_has_the_bytes_and_digits_that_redis_gives_it() {
    let document = Document::parse_rounding(b"[0.1,0.123456789,1000.7,3e10]", Precision::BF16);
    let document = document.unwrap();
    assert_eq!(document.to_string(), "[0.1,0.1235,1000.0,30064771072.0]");
    let mut cbor = Vec::new();
    document.root().write_cbor(&mut cbor);
    assert_eq!(cbor, b"\xda\x00\x01\x00\x00H\xcd=\xfd=zD\xe0P");
    assert_eq!(Document::from_cbor(&cbor).unwrap().to_string(), document.to_string());
}
