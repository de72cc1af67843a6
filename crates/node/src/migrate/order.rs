//! MIGRATE's arguments.

use std::time::Duration;

use redkite_commands::{Access, Args, CommandError};
use redkite_engine::config::Config;
use redkite_protocol::Request;

use crate::Destination;

const KEY_AT: usize = 3;
const OPTIONS_AT: usize = 6;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);

/// What to move, where, and how.
pub(crate) struct Order<'a> {
    pub target: Destination,
    pub db: i64,
    /// The arguments of AUTH, if it is needed.
    pub credentials: Vec<&'a [u8]>,
    pub keys: Vec<&'a [u8]>,
    pub copies: bool,
    pub replaces: bool,
    pub compresses: bool,
}

impl<'a> Order<'a> {
    pub fn parse(mut args: Args<'a>, config: &Config) -> Result<Self, CommandError> {
        let (host, port, key) = (args.bytes()?, args.next::<i64>(), args.key()?);
        // A fault in the options is reported before one in these.
        let (db, timeout) = (args.next::<i64>(), args.next::<i64>());
        let (mut copies, mut replaces) = (false, false);
        let (mut credentials, mut keys) = (Vec::new(), vec![key]);
        while let Some(keyword) = args.keyword() {
            match &*keyword {
                b"COPY" => copies = true,
                b"REPLACE" => replaces = true,
                b"AUTH" => credentials = args.take(1)?.collect(),
                b"AUTH2" => credentials = args.take(2)?.collect(),
                b"KEYS" if key.is_empty() => keys = args.rest().collect(),
                b"KEYS" => {
                    return Err(CommandError::new(
                        "ERR When using MIGRATE KEYS option, the key argument must be set to the \
                         empty string",
                    ));
                }
                _ => return Err(CommandError::SYNTAX),
            }
        }
        let target = Destination {
            host: String::from_utf8_lossy(host).into_owned(),
            // As in Redis, a bad port is a failure to connect, and only if there is a key to move.
            port: port.ok().and_then(|port| port.try_into().ok()).unwrap_or(0),
            tls: config.tls_cluster,
            timeout: match timeout? {
                ..=0 => DEFAULT_TIMEOUT,
                millis => Duration::from_millis(millis.min(i32::MAX.into()) as u64),
            },
        };
        let compresses = config.rdbcompression;
        Ok(Self { target, db: db?, credentials, keys, copies, replaces, compresses })
    }
}

/// A password or a key may itself be "KEYS", so the options are walked in order.
pub(crate) fn find_keys(request: Request<'_>, found: &mut dyn FnMut(usize, Access)) {
    let (mut at, mut keys) = (OPTIONS_AT, KEY_AT..KEY_AT + 1);
    while let Some(option) = request.get(at) {
        let is = |name: &str| option.eq_ignore_ascii_case(name.as_bytes());
        if is("KEYS") {
            keys = if request[KEY_AT].is_empty() { at + 1..request.len() } else { 0..0 };
            break;
        }
        at += 1 + usize::from(is("AUTH")) + 2 * usize::from(is("AUTH2"));
    }
    keys.for_each(|at| found(at, Access::RW_ACCESS_DELETE));
}
