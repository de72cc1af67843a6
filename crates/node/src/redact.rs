//! `hide-user-data-from-log`: keeping keys and arguments out of the reasons that are logged.

use redkite_engine::config::Config;
use redkite_persistence::Error;
use redkite_replication::LinkError;

use crate::NodeError;

/// `reason`, if need be without its end. Errors quote whatever they repeat of a user's data.
pub(crate) fn reason(config: &Config, reason: &str) -> String {
    let quote = [" \"", " '"].into_iter().filter_map(|mark| reason.find(mark)).min();
    match quote.filter(|_| config.hide_user_data_from_log) {
        Some(start) => format!("{} *redacted*", &reason[..start]),
        None => reason.to_owned(),
    }
}

pub(crate) fn load_error(config: &Config, mut error: NodeError) -> NodeError {
    match &mut error {
        NodeError::Replay { reply, .. } => *reply = reason(config, reply),
        NodeError::File(failure) => {
            if let Error::Unsupported { what, .. } = &mut failure.error {
                *what = reason(config, what);
            }
        }
        _ => {}
    }
    error
}

pub(crate) fn link_error(config: &Config, mut error: LinkError) -> LinkError {
    if let (LinkError::Apply { command, .. }, true) = (&mut error, config.hide_user_data_from_log) {
        command.truncate(command.find(' ').unwrap_or(command.len()));
    }
    error
}
