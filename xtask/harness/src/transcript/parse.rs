//! Reads a transcript line by line.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};

use super::{Action, Case, NOTHING, RESP3_PREFIX, Step, Transcript, words};

impl FromStr for Transcript {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut transcript = Self::default();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            transcript.add_line(line, number).with_context(|| format!("line {number}: {line}"))?;
        }
        Ok(transcript)
    }
}

impl Transcript {
    fn add_line(&mut self, line: &str, line_number: usize) -> Result<()> {
        if let Some(name) = line.strip_prefix("==") {
            self.cases.push(Case { name: name.trim().to_owned(), steps: Vec::new() });
            return Ok(());
        }
        let source = line.to_owned();
        match (self.cases.last_mut(), parse_action(line)?) {
            (None, Some(Action::Remark)) => self.preamble.push(source),
            (None, _) => bail!("a case must be opened first, with `== its name`"),
            (Some(case), Some(action)) => {
                case.steps.push(Step { line_number, source, action, resp2: vec![], resp3: None });
            }
            (Some(case), None) => {
                let step = case.steps.last_mut().filter(|step| step.action != Action::Remark);
                let step = step.context("this is neither a `> command` nor a reply to one")?;
                match line.strip_prefix(RESP3_PREFIX) {
                    Some(NOTHING) => step.resp3 = Some(Vec::new()),
                    Some(reply) => step.resp3.get_or_insert_default().push(reply.to_owned()),
                    None => step.resp2.push(source),
                }
            }
        }
        Ok(())
    }
}

/// `None` for a reply line.
fn parse_action(line: &str) -> Result<Option<Action>> {
    if line.trim().is_empty() || line.starts_with('#') {
        return Ok(Some(Action::Remark));
    }
    if let Some(directive) = line.strip_prefix('@') {
        return Ok(Some(match directive.split_whitespace().collect::<Vec<_>>()[..] {
            ["sleep", milliseconds] => Action::Sleep(milliseconds.parse()?),
            ["close", client] => Action::Close(client.to_owned()),
            ["close"] => Action::Close(String::new()),
            _ => bail!("expected `@sleep MILLISECONDS` or `@close [CLIENT]`"),
        }));
    }
    match line.split_once('>') {
        Some((client, rest)) if client.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            let (command, marks) = words::split(rest)?;
            Ok(Some(Action::Send { client: client.to_owned(), command, marks }))
        }
        _ if line.starts_with(|first: char| first.is_ascii_uppercase()) => {
            bail!("a command needs `> ` before it")
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transcript_displays_as_it_was_written() {
        let text = "# About.\n\n== one\nb> BLPOP q 0\n> ZADD q 1 a\n1\nresp3 (nothing)\n\n\
                    @sleep 5\nb< (nil array)\n== two\n> ZSCORE z \"a>b\"\n\"1\"\nresp3 double(1)\n";
        assert_eq!(text.parse::<Transcript>().unwrap().to_string(), text);
    }

    #[test]
    fn a_command_without_its_prompt_is_not_taken_for_a_reply() {
        let error = "== case\n> PING\nGET a\n".parse::<Transcript>().unwrap_err();
        assert_eq!(format!("{error:#}"), "line 3: GET a: a command needs `> ` before it");
    }
}
