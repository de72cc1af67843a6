use redkite_scripting::{Collision, Functions, Retention, Scripts, Sha};

use crate::Echo;

#[test]
fn only_the_least_recently_used_eval_script_is_evicted() {
    let mut scripts = Scripts::new(1);
    let sha = |n: u32| Sha::of(format!("return {n}").as_bytes());
    let add = |scripts: &mut Scripts, n: u32, retention| {
        scripts.load(format!("return {n}").as_bytes(), retention).unwrap();
        assert!(scripts.find(sha(n).as_bytes()).is_some());
    };
    add(&mut scripts, 0, Retention::Recent);
    add(&mut scripts, 0, Retention::Kept);
    for n in (1..=500).chain([1, 501]) {
        add(&mut scripts, n, Retention::Recent);
    }
    let missing: Vec<_> = (0..=501).filter(|&n| !scripts.contains(sha(n).as_bytes())).collect();
    assert_eq!((missing, scripts.evicted()), (vec![2], 1));
}

fn library(name: &str, function: &str) -> String {
    format!("#!lua name={name}\nredis.register_function('{function}', function() end)")
}

#[test]
fn a_failed_load_changes_nothing() {
    let (mut functions, mut host) = (Functions::new(1), Echo::with_ticks(3));
    functions.load([library("a", "f").as_bytes()], Collision::Refuse, &mut host).unwrap();
    for (second, expected) in [
        (library("c", "G"), "ERR Function G already exists"),
        (library("b", "h"), "ERR Library 'b' already exists"),
        (library("c", "h") + " while true do end", "ERR Error registering functions: ERR stopped"),
    ] {
        let first = library("b", "g");
        let loaded =
            functions.load([first.as_bytes(), second.as_bytes()], Collision::Flush, &mut host);
        assert_eq!(loaded.unwrap_err().to_string(), expected);
        assert_eq!(functions.libraries().map(|library| library.name()).collect::<Vec<_>>(), ["a"]);
        assert!(functions.find(b"F").is_some() && functions.find(b"g").is_none());
    }
}

#[test]
fn replacing_a_library_frees_the_old_one() {
    let (mut functions, mut host) = (Functions::new(1), Echo::with_ticks(u32::MAX));
    let source = "#!lua name=a\nlocal big = ('x'):rep(1e5) .. #{}\nlocal t = {big:byte(1, 7000)}\n\
                  redis.register_function('f', function() return t end)";
    for _ in 0..200 {
        functions.load([source.as_bytes()], Collision::Replace, &mut host).unwrap();
    }
    assert!(functions.interpreter_bytes() < 2 << 20, "{}", functions.interpreter_bytes());
}

#[test]
fn later_syntax_and_valkeys_name_for_the_api_are_accepted() {
    let source = r"goto done; ::done:: return server.call('ECHO', '\x41\z  \u{42}')";
    assert_eq!(crate::run(&mut Scripts::new(1), source, &[]), "$2\r\nAB\r\n");
}
