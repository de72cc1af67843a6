//! The bounds on what a path may cost.

use redkite_json::{Document, Error, MAX_DEPTH, Path};

fn count(path: &str, document: &Document) -> Result<usize, Error> {
    Ok(Path::parse(path)?.select(document.root())?.len())
}

#[test]
fn a_path_whose_work_explodes_is_refused() {
    let deep =
        Document::parse(("[".repeat(MAX_DEPTH) + &"]".repeat(MAX_DEPTH)).as_bytes()).unwrap();
    assert_eq!(count("$..*", &deep), Ok(MAX_DEPTH - 1));
    let filters = format!("${}{}", "..[?$".repeat(60), "]".repeat(60));
    for path in [format!("${}", "..*".repeat(12)), format!("${}", "[0,0]".repeat(99)), filters] {
        assert_eq!(count(&path, &deep), Err(Error::TooCostly), "{path}");
    }
    let long = Document::parse(format!(r#"["{}"]"#, "a".repeat(100_000)).as_bytes()).unwrap();
    assert_eq!(count("$[?(@ =~ '^a+$')]", &long), Ok(1));
    assert_eq!(count("$[?(@ =~ '(a{0,100}){100}b')]", &long), Err(Error::TooCostly));
    assert_eq!(count(&format!("$[{}0]", "0,".repeat(10_000)), &long), Err(Error::TooCostly));
}

#[test]
fn deep_nesting_is_a_syntax_error() {
    for opener in ["(", "@[?"] {
        let path = format!("$[?{}", opener.repeat(100_000));
        assert!(matches!(Path::parse(&path), Err(Error::Path { .. })));
    }
}
