//! The types of the settings that are one of a few words.

use redkite_eviction::Policy;

use super::syntax::{Choice, Syntax, choice, not_one_of, shown, utf8};

impl Syntax<Policy> for Choice {
    const CHOICES: &'static [&'static str] = &{
        let mut names = [""; Policy::ALL.len()];
        let mut index = 0;
        while index < names.len() {
            names[index] = Policy::ALL[index].name();
            index += 1;
        }
        names
    };

    fn parse(&self, text: &[u8], _: Option<&Policy>) -> Result<Policy, String> {
        utf8(text)?.parse().map_err(|_| not_one_of(<Self as Syntax<Policy>>::CHOICES))
    }

    fn show(&self, policy: &Policy) -> Vec<u8> {
        shown(policy)
    }
}

choice! {
    /// When the append-only log is forced to disk.
    AppendFsync { EverySec = "everysec", Always = "always", No = "no" }
}

choice! {
    /// A release of Redis. The later is the greater.
    #[derive(PartialOrd, Ord)]
    RedisRelease {
        V6_2 = "6.2",
        V7_0 = "7.0",
        V7_2 = "7.2",
        V7_4 = "7.4",
        V8_0 = "8.0",
        V8_2 = "8.2",
        V8_4 = "8.4",
        V8_6 = "8.6",
        V8_8 = "8.8",
    }
}

choice! {
    /// Whether values are compressed in memory.
    ValueCompression { Yes = "yes", No = "no", Forced = "forced" }
}

choice! {
    /// The least important messages to log.
    LogLevel {
        Debug = "debug",
        Verbose = "verbose",
        Notice = "notice",
        Warning = "warning",
        Nothing = "nothing",
    }
}

choice! {
    /// Who watches over the process.
    Supervised { Systemd = "systemd", Auto = "auto", No = "no", Upstart = "upstart" }
}

choice! {
    /// How the log's lines are written. `legacy` is Valkey's name for `plain`.
    LogFormat { Plain = "plain", Legacy = "legacy", Logfmt = "logfmt", Json = "json" }
}

choice! {
    /// Who may use a dangerous feature.
    Access { No = "no", Yes = "yes", Local = "local" }
}

impl Access {
    /// Whether a client may, given whether it is on this machine.
    pub fn allows(self, is_local: bool) -> bool {
        self == Self::Yes || (self == Self::Local && is_local)
    }
}

choice! {
    /// The channels that a new user may use.
    ChannelDefault { AllChannels = "allchannels", ResetChannels = "resetchannels" }
}

choice! {
    /// Whether TLS clients must show a certificate.
    TlsAuthClients { No = "no", Yes = "yes", Optional = "optional" }
}

choice! {
    /// The field of a TLS client's certificate that names its user.
    TlsClientUser { CommonName = "CN", Off = "off" }
}

choice! {
    /// The system's interface to sockets.
    IoBackend { Auto = "auto", Mio = "mio", Uring = "uring" }
}

choice! {
    /// How cluster redirects name a node.
    EndpointType { Ip = "ip", Hostname = "hostname", Unknown = "unknown-endpoint" }
}
