//! A cluster's nodes and slots, as CLUSTER NODES gives them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};
use redkite_cluster::SlotSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = parts.with_context(|| format!("'{text}' is not HOST:PORT"))?;
        Ok(Self { host: host.trim_matches(['[', ']']).into(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// One line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub id: String,
    pub address: Address,
    pub is_myself: bool,
    pub has_failed: bool,
    /// The id of the node that it replicates.
    pub primary: Option<String>,
    pub slots: SlotSet,
    /// A node shows this only on its own line.
    pub has_open_slot: bool,
}

/// Reads the reply of the node at `asked`, which may not know its own IP address.
pub fn parse(reply: &str, asked: &Address) -> Result<Vec<Line>> {
    let line = |text| parse_line(text, asked).with_context(|| format!("{asked} says {text:?}"));
    reply.lines().map(line).collect()
}

fn parse_line(text: &str, asked: &Address) -> Result<Line> {
    let fields: Vec<_> = text.split_whitespace().collect();
    let [id, address, flags, primary, _, _, _, _, slots @ ..] = &fields[..] else {
        bail!("a node's line has too few fields");
    };
    let has = |flag| flags.split(',').any(|it| it == flag);
    let mut address: Address = address.split(['@', ',']).next().unwrap_or_default().parse()?;
    if address.host.is_empty() && has("myself") {
        address.host.clone_from(&asked.host);
    }
    let run = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        anyhow::Ok(first.parse::<u16>()?..=last.parse()?)
    };
    let (open, settled): (Vec<&str>, _) = slots.iter().partition(|it| it.starts_with('['));
    let runs = settled.into_iter().map(run).collect::<Result<Vec<_>>>()?;
    Ok(Line {
        id: (*id).into(),
        address,
        is_myself: has("myself"),
        has_failed: has("fail") || has("noaddr") || has("handshake"),
        primary: (*primary != "-").then(|| (*primary).into()),
        slots: runs.into_iter().flatten().collect(),
        has_open_slot: !open.is_empty(),
    })
}

/// The first few runs of `slots`, for a message.
pub fn describe(slots: &SlotSet) -> String {
    let runs = slots.ranges().map(|run| format!("{}-{}", run.start(), run.end()));
    let more = if slots.ranges().count() > 2 { ",..." } else { "" };
    runs.take(2).collect::<Vec<_>>().join(",") + more
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_old_and_new_servers_are_read() {
        let reply = "a :7000@17000 myself,master - 0 0 1 connected 0-9 12 [12->-b]\n\
                     b ::1:7001@17001,host.example,tls-port=0 slave,fail? a 0 0 1 connected\n\
                     c :0@0 master,noaddr - 0 0 2 disconnected\n";
        let lines = parse(reply, &"db.example:7000".parse().unwrap()).unwrap();
        let addresses: Vec<_> = lines.iter().map(|line| line.address.to_string()).collect();
        assert_eq!(addresses, ["db.example:7000", "::1:7001", ":0"]);
        assert_eq!(describe(&lines[0].slots), "0-9,12-12");
        assert!(lines[0].has_open_slot && !lines[1].has_failed && lines[2].has_failed);
        assert_eq!(lines[1].primary.as_deref(), Some("a"));
        assert!(parse("a :1@2 master - 0 0 1 connected x", &lines[0].address).is_err());
    }
}
