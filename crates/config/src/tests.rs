use std::io;
use std::path::Path;

use super::*;

const INCLUDED: &str = "maxclients 7\nsave 5 5\n";

fn loader() -> Loader<impl Files> {
    Loader::new(|path: &Path| match path.to_str() {
        Some("more.conf") => Ok(INCLUDED.into()),
        Some("loop.conf") => Ok("include loop.conf".into()),
        _ => Err(io::ErrorKind::NotFound.into()),
    })
}

fn load(text: impl AsRef<[u8]>) -> Result<Config, String> {
    let mut loader = loader();
    loader.text("redis.conf", text.as_ref()).map_err(|error| error.to_string())?;
    Ok(loader.finish())
}

fn shown(config: &Config, name: &str) -> String {
    String::from_utf8(config.get(name).unwrap()).unwrap()
}

fn rewritten(config: &Config, old: &str) -> String {
    String::from_utf8(config.rewrite(old.as_bytes())).unwrap()
}

fn change(pairs: &[(&str, &str)]) -> Result<Config, String> {
    let pairs = pairs.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes()));
    Config::default().with_changes(pairs, true).map_err(|error| error.to_string())
}

#[test]
fn every_name_is_distinct_and_every_value_reads_back() {
    let defaults = Config::default();
    for setting in Setting::all() {
        for name in setting.names() {
            assert!(std::ptr::eq(Setting::find(name.as_bytes()).unwrap(), setting), "{name}");
            let mut config = defaults.clone();
            config.set(&name, setting.get(&defaults)).unwrap();
            assert_eq!(setting.get(&config), setting.get(&defaults), "{name}");
        }
    }
}

#[test]
fn a_file_has_units_quotes_old_names_and_repeated_directives() {
    let config = load(
        "# it's a comment\nmaxmemory 2GB\nrequirepass \"a b\\x00\"\nslaveof primary 6380\n\
         hash-max-ziplist-value 1k\nsave 900 1\nsave 60 100\nbind 127.0.0.1 -::1\n\
         client-output-buffer-limit pubsub 1mb 0 0\nrename-command KEYS ''\nuser app on >pw\n",
    )
    .unwrap();
    assert_eq!((config.maxmemory, config.hash_max_listpack_value), (2 << 30, 1000));
    assert_eq!(config.requirepass, b"a b\0");
    assert_eq!(shown(&config, "replicaof"), "primary 6380");
    assert_eq!(shown(&config, "save"), "900 1 60 100");
    assert_eq!(
        shown(&config, "client-output-buffer-limit"),
        "normal 0 0 0 slave 268435456 67108864 60 pubsub 1048576 0 0"
    );
    assert_eq!(config.renamed_commands[0].from, b"KEYS");
    assert_eq!(config.users[0].rules, [&b"on"[..], b">pw"]);
    assert!(!format!("{config:?}").contains("a b"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = load("# note\nport 7000\nappendonly yes\n").unwrap();
    for text in [
        "\u{feff}# note\r\nport 7000\r\nappendonly yes",
        "# note\rport 7000\rappendonly yes\r",
        "\n\t# note\n  PORT\t7000  \n\n\nAppendOnly YES\n",
    ] {
        assert_eq!(load(text).unwrap(), clean, "{text:?}");
    }
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    for (line, cause) in [
        ("maxmemroy 1gb", "unknown directive 'maxmemroy'; did you mean 'maxmemory'?"),
        ("requirepass=hunter2", "unknown directive 'requirepass='; did you mean 'requirepass'?"),
        ("port 70000", "port: argument must be between 0 and 65535 inclusive (got '70000')"),
        ("maxmemory 1.5gb", "maxmemory: argument must be a memory value (got '1.5gb')"),
        ("bind ::1 # v6", "bind: wrong number of arguments; a comment needs a line of its own"),
        ("requirepass two words", "requirepass: wrong number of arguments"),
        ("dir \"open", "unbalanced quotes"),
        ("p\0o\0r\0t\0", "the file is not UTF-8 text"),
        (
            "loadmodule /lib/rejson.so x",
            "loadmodule: not supported: this module is built in, and takes no arguments",
        ),
        ("loadmodule a.so", "loadmodule: not supported: modules cannot be loaded"),
        ("socket-mark-id 1", "socket-mark-id: not supported: sockets are not marked (got '1')"),
        ("include absent.conf", "cannot include 'absent.conf': entity not found"),
    ] {
        let error = load(format!("port 1\n{line}")).unwrap_err();
        assert_eq!(error, format!("redis.conf, line 2: {cause}"));
    }
    assert!(load("include loop.conf").unwrap_err().contains("does a file include itself?"));
}

#[test]
fn a_setting_with_no_effect_is_kept_and_noted_once() {
    let config = load("activerehashing yes\nactiverehashing no").unwrap();
    assert_eq!(shown(&config, "activerehashing"), "no");
    assert_eq!(config.notices().count(), 1);
}

#[test]
fn the_command_line_overrides_the_file() {
    let mut loader = loader();
    loader.text("redis.conf", b"port 1\nsave 1 1").unwrap();
    let arguments =
        ["--port", "2", "--save", "3", "4", "--requirepass", "--odd", "--hz=20", "--timeout 9"];
    loader.arguments(&arguments).unwrap();
    let config = loader.finish();
    assert_eq!((config.port, config.hz, config.timeout), (2, 20, 9));
    assert_eq!((shown(&config, "save"), &config.requirepass[..]), ("3 4".into(), &b"--odd"[..]));

    for arguments in [&["--save", ""][..], &["--save"], &["--save", "--port", "1"]] {
        let mut loader = self::loader();
        loader.arguments(arguments).unwrap();
        assert_eq!(loader.finish().save, []);
    }
}

#[test]
fn config_set_refuses_as_redis_does() {
    for (name, value, reason) in [
        ("maxmemory", "5%", "argument must be a memory value"),
        ("maxmemory-clients", "101%", "percentage argument must be less or equal to 100"),
        ("hz", "x", "argument couldn't be parsed into an integer"),
        ("appendonly", "1", "argument must be 'yes' or 'no'"),
        ("databases", "1", "can't set immutable config"),
        ("dir", "/tmp", "can't set protected config"),
        ("save", "1", "Invalid save parameters"),
    ] {
        let expected =
            format!("CONFIG SET failed (possibly related to argument '{name}') - {reason}");
        assert_eq!(change(&[(name, value)]).unwrap_err(), expected);
    }
    assert!(change(&[("metrics-port", "0")]).is_ok(), "its present value is no change");
    assert!(change(&[("hz", "1"), ("HZ", "2")]).unwrap_err().ends_with("duplicate parameter"));
}

#[test]
fn values_read_back_as_in_redis() {
    for (name, value, expected) in [
        ("notify-keyspace-events", "Egx", "gxE"),
        ("notify-keyspace-events", "KA", "AK"),
        ("notify-keyspace-events", "g$lshzxetnmocaKESTIV", "g$lshzxetanocKEmSTIV"),
        ("hz", "0", "1"),
        ("shutdown-on-sigint", "force NOSAVE", "nosave force"),
    ] {
        assert_eq!(shown(&change(&[(name, value)]).unwrap(), name), expected);
    }
}

#[test]
fn config_get_lists_each_match_once() {
    let found = Config::default().matching([&b"HZ"[..], b"h?", b"key-load-*", b"*lua-time*"]);
    assert_eq!(found, [("HZ".into(), b"10".into()), ("lua-time-limit".into(), b"5000".into())]);
}

#[test]
fn a_rewrite_keeps_comments_and_changes_only_what_it_must() {
    let old = "# memory\r\nmaxmemory 1gb\r\n\r\n# saving\r\nsave 900 1\r\nsave 60 5\r\n";
    let mut config = load(old).unwrap();
    assert_eq!(rewritten(&config, old), old);

    config.set("save", "10 2").unwrap();
    config.set("requirepass", "a\"\nport 1").unwrap();
    let new = rewritten(&config, old);
    assert_eq!(
        new,
        "# memory\r\nmaxmemory 1gb\r\n\r\n# saving\r\nsave 10 2\r\n\
         # Generated by CONFIG REWRITE\r\nrequirepass \"a\\\"\\nport 1\"\r\n"
    );
    assert_eq!(load(&new).unwrap(), config);
    assert_eq!(rewritten(&config, &new), new);
}

#[test]
fn a_rewrite_wins_over_an_included_file() {
    let old = "maxclients 1\ninclude more.conf\n";
    let mut config = load(old).unwrap();
    config.set("maxclients", "10000").unwrap();
    config.set("save", "1 2").unwrap();
    let new = rewritten(&config, old);
    assert_eq!(load(&new).unwrap(), config);
    assert_eq!(rewritten(&config, &new), new);
}

#[test]
fn a_rewrite_reads_back_whatever_text_a_setting_takes() {
    let mut config = Config::default();
    config.set("bind", "a #b").unwrap();
    assert_eq!(rewritten(&config, ""), "# Generated by CONFIG REWRITE\nbind \"a #b\"\n");

    for text in ["a #b", "#a", "#a 1", " # ", "a\t#b", "a  'b\" ", "\u{feff}a\r\n#b", "\\", ""] {
        let mut config = Config::default();
        let taken = Setting::all().filter(|setting| config.set(setting.name(), text).is_ok());
        assert_ne!(taken.count(), 0);
        let again = load(rewritten(&config, "")).unwrap();
        for setting in Setting::all() {
            assert_eq!(setting.get(&again), setting.get(&config), "{}: {text:?}", setting.key);
        }
    }
}
