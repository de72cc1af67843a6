//! `tls-ciphers` and `tls-ciphersuites`: OpenSSL's names, applied to the suites that rustls has.
//!
//! A cipher list is read from left to right. A term selects the suites that bear all of its names,
//! joined by `+`. It appends them; after `-` it removes them, after `!` it removes them for good,
//! and after `+` it moves them to the end.

use anyhow::{Result, ensure};
use rustls::CipherSuite::{self, *};

/// The names that every one of [`SUITES`] bears.
const COMMON: &str = "ALL DEFAULT HIGH PROFILE=SYSTEM TLSv1.2 ECDH ECDHE EECDH kECDHE kEECDH";

/// The TLS 1.2 suites in OpenSSL's order, each with its own name first.
#[rustfmt::skip]
const SUITES: [(CipherSuite, &str); 6] = [
    (TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384 ECDSA aECDSA AES AES256 AESGCM FIPS"),
    (TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384 aRSA AES AES256 AESGCM FIPS"),
    (TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305 ECDSA aECDSA CHACHA20"),
    (TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305 aRSA CHACHA20"),
    (TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256 ECDSA aECDSA AES AES128 AESGCM FIPS"),
    (TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256 aRSA AES AES128 AESGCM FIPS"),
];

/// Parts of the names of OpenSSL's other suites, which tell a list of those from a mistake.
const OTHER_SUITES: [&str; 8] = ["AES", "ARIA", "CAMELLIA", "CHACHA", "DH", "MEDIUM", "RSA", "SHA"];

const TLS13_SUITES: [(CipherSuite, &str); 3] = [
    (TLS13_AES_256_GCM_SHA384, "TLS_AES_256_GCM_SHA384"),
    (TLS13_CHACHA20_POLY1305_SHA256, "TLS_CHACHA20_POLY1305_SHA256"),
    (TLS13_AES_128_GCM_SHA256, "TLS_AES_128_GCM_SHA256"),
];

/// The TLS 1.2 suites that `list` allows, best first. There are none if it names only others.
pub fn tls12_suites(list: &str) -> Result<Vec<CipherSuite>> {
    let list = if list.is_empty() { "DEFAULT" } else { list };
    // As in OpenSSL, a removed suite keeps a place, from which it may be appended again.
    let mut order = SUITES.map(|suite| (suite, State::Unlisted));
    // A command, which starts with `@`, needs no separator before it.
    for term in list.replace('@', ":@").split([':', ',', ';', ' ']) {
        let names = term.trim_start_matches(['!', '-', '+']);
        let is_selected = |&((suite, own), _): &Entry| {
            let bears = |name| own.split(' ').chain(COMMON.split(' ')).any(|it| it == name);
            names.split('+').all(bears) || suite.as_str() == Some(names)
        };
        match term.chars().next() {
            _ if term == "@STRENGTH" => order.sort_by_key(|((_, own), _)| own.contains("AES128")),
            Some('!') => change(&mut order, is_selected, State::Banned),
            Some('-') => {
                let is_removed = |entry: &Entry| entry.1 == State::Listed && is_selected(entry);
                order.sort_by_key(|entry| !is_removed(entry));
                change(&mut order, is_removed, State::Unlisted);
            }
            Some('+') => order.sort_by_key(|entry| entry.1 == State::Listed && is_selected(entry)),
            _ => {
                let is_added = |entry: &Entry| entry.1 == State::Unlisted && is_selected(entry);
                order.sort_by_key(is_added);
                change(&mut order, is_added, State::Listed);
            }
        }
    }
    let listed = order.iter().filter(|(_, state)| *state == State::Listed);
    let suites: Vec<_> = listed.map(|((suite, _), _)| *suite).collect();
    ensure!(
        !suites.is_empty() || OTHER_SUITES.iter().any(|part| list.contains(part)),
        "tls-ciphers selects no cipher suite"
    );
    Ok(suites)
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unlisted,
    Listed,
    Banned,
}

type Entry = ((CipherSuite, &'static str), State);

fn change(order: &mut [Entry], is_selected: impl Fn(&Entry) -> bool, state: State) {
    order.iter_mut().filter(|entry| is_selected(entry)).for_each(|entry| entry.1 = state);
}

/// The TLS 1.3 suites that `list` names. As in OpenSSL, a name that is not known is passed over.
pub fn tls13_suites(list: &str) -> Result<Vec<CipherSuite>> {
    if list.is_empty() {
        return Ok(TLS13_SUITES.map(|(suite, _)| suite).into());
    }
    let find = |name: &str| TLS13_SUITES.iter().find(|(_, own)| *own == name.trim());
    let suites: Vec<_> = list.split(':').filter_map(find).map(|(suite, _)| *suite).collect();
    let known = TLS13_SUITES.map(|(_, name)| name).join(", ");
    ensure!(!suites.is_empty(), "tls-ciphersuites must name one of {known}");
    Ok(suites)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `openssl ciphers LIST` of OpenSSL 3.0 gives of our suites, as their places in `SUITES`.
    const RECORDED: &[(&str, &str)] = &[
        ("DEFAULT:!MEDIUM", "012345"),
        ("HIGH:!aNULL:!MD5:!RC4:!3DES", "012345"),
        ("ALL:!SHA1:!SHA256:!SHA384:!RSA:!kRSA", "012345"),
        ("DEFAULT:-AES128-SHA256", "012345"),
        ("DEFAULT@SECLEVEL=2", "012345"),
        ("DEFAULT:@SECLEVEL=2", "012345"),
        ("EECDH+AESGCM:EDH+AESGCM", "0145"),
        ("ECDHE+CHACHA20:ECDHE+AESGCM:!aECDSA", "315"),
        ("AES128+EECDH:AES256+EECDH", "4501"),
        ("AES128:AES256:@STRENGTH", "0145"),
        ("ECDH+AESGCM,ECDH+AES256 DH+AES", "0145"),
        ("HIGH:+AES256", "234501"),
        ("HIGH:-AES:AES128", "2345"),
        ("HIGH:!AES:AES128", "23"),
        ("AES128:CHACHA20:-aRSA:ALL", "425301"),
        ("TLSv1.2+FIPS:kRSA+FIPS:!eNULL", "0145"),
        (
            "ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES256-GCM-SHA384:DHE-RSA-AES128-GCM-SHA256",
            "50",
        ),
        ("TLS_AES_256_GCM_SHA384:ECDHE-RSA-AES256-GCM-SHA384", "1"),
        ("AES256-SHA256", ""),
        ("DHE+AESGCM", ""),
        ("RSA", ""),
    ];

    #[test]
    fn a_cipher_list_selects_what_it_does_in_openssl() {
        for (list, expected) in RECORDED {
            let place = |suite| SUITES.iter().position(|it| it.0 == suite).unwrap().to_string();
            let places: String = tls12_suites(list).unwrap().into_iter().map(place).collect();
            assert_eq!(places, *expected, "{list}");
        }
    }

    #[test]
    fn a_list_that_names_nothing_is_a_mistake() {
        assert!(tls12_suites("nonsense").is_err() && tls13_suites("nonsense").is_err());
        let with_ccm = tls13_suites("TLS_AES_128_CCM_SHA256:TLS_AES_128_GCM_SHA256").unwrap();
        assert_eq!(with_ccm, [TLS13_AES_128_GCM_SHA256]);
    }
}
