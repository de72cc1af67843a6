//! Against a scripted gateway, for what only some versions of etcd do.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use super::*;

/// Gives each answer to one request, and returns the requests.
fn gateway(answers: Vec<Value>) -> (Etcd, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let urls = vec![listener.local_addr().unwrap().to_string()];
    let login = Some(("user".into(), "password".into()));
    let mut etcd = Etcd::new(&EtcdSettings { urls, login, ..EtcdSettings::default() }).unwrap();
    etcd.timeout = Duration::from_secs(60);
    let serve = move |answer: Value| {
        let (mut socket, mut request) = (listener.accept().unwrap().0, String::new());
        let is_whole = |text: &str| {
            let body = text.split_once("\r\n\r\n").map_or("", |(_, body)| body);
            serde_json::from_str::<Value>(body).is_ok()
        };
        while !is_whole(&request) {
            let mut chunk = [0; 4096];
            let len = socket.read(&mut chunk).unwrap();
            assert!(len > 0, "the request ended early: {request}");
            request += str::from_utf8(&chunk[..len]).unwrap();
        }
        writeln!(socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{answer}").unwrap();
        request
    };
    (etcd, thread::spawn(move || answers.into_iter().map(serve).collect()))
}

fn token(token: &str) -> Value {
    json!({ "header": {}, "token": token })
}

#[test]
fn a_watch_that_is_denied_logs_in_again() {
    let reason = "rpc error: code = PermissionDenied desc = etcdserver: permission denied";
    let denied =
        json!({ "result": { "created": true, "canceled": true, "cancel_reason": reason } });
    let created = json!({ "result": { "created": true } });
    let (mut etcd, requests) = gateway(vec![token("expired"), denied, token("fresh"), created]);
    let mut watch = || etcd.watch("/p/", &mut 1, Duration::from_secs(60), |_| true);
    assert!(watch().is_err() && watch().is_ok());
    assert!(requests.join().unwrap()[3].contains("authorization: fresh"));
}

#[test]
fn a_transaction_that_changes_nothing_still_needs_a_quorum() {
    let done = json!({ "header": { "revision": "9" }, "succeeded": true });
    let (mut etcd, requests) = gateway(vec![token("any"), done]);
    assert_eq!(etcd.transact(&[Condition::Exists("k".into())], &[]), Ok(Some(9)));
    let request = &requests.join().unwrap()[1];
    assert!(request.contains("request_range") && !request.contains("serializable"));
}
