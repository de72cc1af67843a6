//! Why an engine cannot start.

/// Why an engine cannot start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// `rename-command`, or a host's subcommand, names a command that does not exist.
    #[error("there is no command named '{0}'")]
    UnknownCommand(String),
    /// `rename-command`, or a host's command, takes a name that is in use.
    #[error("there is already a command named '{0}'")]
    DuplicateCommand(String),
    /// A user's rules are wrong. The text says where and how.
    #[error("{0}")]
    Users(String),
}
