//! Starting, stopping and the command line.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use redkite_harness::{Client, Server, free_port, wait_until};
use tempfile::TempDir;

use crate::support::{MODES, PATIENCE, check, program, read_until_closed};

/// Runs the program to its end, and returns its output, or its complaint as the error.
pub fn run(dir: &Path, args: &[&str]) -> Result<String, String> {
    let output = Command::new(program()).args(args).current_dir(dir).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn a_failure_to_start_names_its_cause() -> Result<()> {
    let (dir, taken) = (TempDir::new()?, TcpListener::bind("127.0.0.1:0")?);
    fs::write(dir.path().join("typo.conf"), "port 0\nmaxmemroy 1gb\n")?;
    let port = taken.local_addr()?.port().to_string();
    let in_use = format!("cannot listen on 127.0.0.1:{port}: Address already in use");
    for (args, cause) in [
        (&["typo.conf"][..], "line 2: unknown directive 'maxmemroy'; did you mean 'maxmemory'?"),
        (&["absent.conf"], "cannot read absent.conf"),
        (&["--port", &port], &in_use),
        (&["--port", &port, "--daemonize", "yes"], &in_use),
        (&["--port", "0"], "nowhere to listen"),
        (&["--port", "0", "--dir", "absent"], "absent: No such file"),
        (&["--port", "0", "--tls-port", &port], "TLS needs tls-cert-file"),
        (&["--port", "0", "--unixsocket", "typo.conf"], "cannot listen on typo.conf"),
    ] {
        let complaint = run(dir.path(), args).unwrap_err();
        assert!(complaint.contains(cause), "{args:?}: {complaint}");
    }
    Ok(())
}

#[test]
fn a_file_is_read_with_its_includes_and_rewritten() -> Result<()> {
    let dir = TempDir::new()?;
    fs::write(dir.path().join("main.conf"), "# Cache\nmaxmemory 1gb\ninclude *.part\n")?;
    fs::write(dir.path().join("more.part"), "hz 20\nactiverehashing no\n")?;
    let mut server = Server::start_in(dir, &program(), &["main.conf"])?;
    assert!(server.log_tail().contains("'activerehashing' has no effect"));
    let steps = [("CONFIG SET maxmemory 123456789", "+OK"), ("CONFIG REWRITE", "+OK")];
    check(&mut server.connect()?, &steps)?;
    let text = fs::read_to_string(server.dir().join("main.conf"))?;
    assert!(text.starts_with("# Cache\nmaxmemory 123456789\ninclude *.part\n"), "{text}");
    server.restart()?;
    let expected = r#"["maxmemory", "123456789", "hz", "20"]"#;
    check(&mut server.connect()?, &[("CONFIG GET maxmemory hz", expected)])
}

#[test]
fn sigterm_saves_and_cleans_up_and_the_tools_read_the_snapshot() -> Result<()> {
    for mode in MODES {
        let files = ["--pidfile", "pid", "--unixsocket", "socket"];
        let args = [&files[..], &["--save", "3600 1"], &mode].concat();
        let mut server = Server::start(&program(), &args)?;
        server.connect()?.ok(["SET", "k", "v"])?;
        assert_eq!(fs::read_to_string(server.dir().join("pid"))?, format!("{}\n", server.pid()));
        assert!(server.terminate()?.success());
        assert!(!server.dir().join("pid").exists() && !server.dir().join("socket").exists());

        run(server.dir(), &["convert", "dump.snap", "copy.rdb"]).unwrap();
        assert!(run(server.dir(), &["check", "copy.rdb"]).unwrap().contains("string"));
        assert!(run(server.dir(), &["check", "absent.rdb"]).unwrap_err().contains("absent.rdb"));
        server.restart()?;
        check(&mut server.connect()?, &[("GET k", r#""v""#)])?;
    }
    Ok(())
}

#[test]
fn restore_undoes_a_flush_at_the_time_that_check_prints() -> Result<()> {
    let dir = TempDir::new()?;
    let log =
        "#TS:100\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nv\r\n#TS:200\r\n*1\r\n$8\r\nflushall\r\n";
    fs::write(dir.path().join("appendonly.aof"), log)?;
    let tool = |line: &str| run(dir.path(), &line.split(' ').collect::<Vec<_>>());
    assert!(tool("check appendonly.aof").unwrap().contains("FLUSHALL at 1970-01-01T00:03:20.000Z"));
    for (time, keys) in [("1970-01-01T00:03:20.000Z", 1), ("200.5", 1), ("201", 0)] {
        let said = tool(&format!("restore --until {time} . at-{time}")).unwrap();
        assert!(said.starts_with(&format!("Wrote {keys} keys to at-{time}/dump.snap")), "{said}");
    }
    assert!(tool("restore --until 1800000000000 . new").unwrap_err().contains("in the future"));
    assert!(tool("restore --until noon . new").unwrap_err().contains("neither a UTC time"));
    Ok(())
}

#[test]
fn a_daemon_listens_by_the_time_that_its_parent_exits() -> Result<()> {
    let (dir, port) = (TempDir::new()?, free_port()?);
    let args = format!("--port {port} --daemonize yes --pidfile pid --logfile log");
    assert_eq!(run(dir.path(), &args.split(' ').collect::<Vec<_>>()).unwrap(), "");
    let mut client = Client::connect(port)?;
    client.send(["SHUTDOWN", "NOSAVE"])?;
    assert_eq!(read_until_closed(client.socket())?, "");
    wait_until("the pid file goes", PATIENCE, || Ok(!dir.path().join("pid").exists()))?;
    assert!(fs::read_to_string(dir.path().join("log"))?.contains("Listening on 127.0.0.1"));
    Ok(())
}

#[test]
fn systemd_hears_of_readiness_and_of_the_end() -> Result<()> {
    let dir = TempDir::new()?;
    let systemd = UnixDatagram::bind(dir.path().join("notify"))?;
    systemd.set_read_timeout(Some(PATIENCE))?;
    let script = format!("NOTIFY_SOCKET=$PWD/notify exec {:?} \"$@\"", program());
    fs::write(dir.path().join("start.sh"), script)?;
    let mut server = Server::start_in(dir, Path::new("sh"), &["start.sh", "--supervised", "auto"])?;
    let hear = || {
        let mut message = [0; 64];
        systemd.recv(&mut message).map(|len| message[..len].to_vec())
    };
    assert_eq!(hear()?, b"READY=1");
    server.terminate()?;
    assert_eq!(hear()?, b"STOPPING=1");
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn huge_pages_follow_their_setting() -> Result<()> {
    let may_use_them = |pid: u32| {
        fs::read_to_string(format!("/proc/{pid}/status")).map(|it| it.contains("THP_enabled:\t1"))
    };
    let server = Server::start(&program(), &[])?;
    let mut client = server.connect()?;
    for (setting, expected) in [("yes", false), ("no", may_use_them(std::process::id())?)] {
        client.ok(["CONFIG", "SET", "disable-thp", setting])?;
        // The change takes effect at the end of the turn that answered.
        client.ok(["PING"])?;
        assert_eq!(may_use_them(server.pid())?, expected, "disable-thp {setting}");
    }
    Ok(())
}

#[test]
fn the_images_entry_point_takes_redis_s_arguments_and_its_health_check_needs_no_password()
-> Result<()> {
    let folder = TempDir::new()?;
    let launcher = folder.path().join("launch");
    let script =
        format!("#!/bin/sh\nexec '{}' entrypoint redis-server \"$@\"\n", program().display());
    fs::write(&launcher, script)?;
    fs::set_permissions(&launcher, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    let mut server = Server::start(&launcher, &[])?;
    let (mut client, port) = (server.connect()?, server.port().to_string());
    assert_eq!(client.ok(["CONFIG", "GET", "protected-mode"])?.items()[1].bytes()?, b"no");

    client.ok(["CONFIG", "SET", "requirepass", "secret"])?;
    assert_eq!(run(folder.path(), &["ping", &port]), Ok(String::new()));
    server.kill()?;
    assert!(run(folder.path(), &["ping", &port]).unwrap_err().contains("no answer on port"));
    Ok(())
}
