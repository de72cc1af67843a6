//! The grammar that commands are drawn from. `commands.txt` explains its notation.

use std::collections::BTreeMap;
use std::iter::Peekable;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;

use super::Command;

#[derive(Default)]
pub struct Grammar {
    rules: BTreeMap<&'static str, Choice>,
    families: BTreeMap<&'static str, Choice>,
    /// The module that Redis needs for a family, if any.
    modules: BTreeMap<&'static str, &'static str>,
}

/// Alternatives, each with its weight.
type Choice = Vec<(u32, Vec<Node>)>;

enum Node {
    /// One argument, in which `<rule>` and `<low..high>` are filled in.
    Word(&'static str),
    /// The arguments that a rule gives.
    Rule(&'static str),
    OneOf(Choice),
    Optional(Choice),
    Repeated {
        counted: bool,
        choice: Choice,
    },
}

impl Grammar {
    pub fn parse(text: &'static str) -> Result<Self> {
        let mut grammar = Self::default();
        let mut family = "";
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let parse = |body| parse_choice(&mut tokens(body).peekable(), None).context(line);
            match line.split_once(' ') {
                Some(("==", rest)) if let Some((name, module)) = rest.split_once(" needs ") => {
                    family = name;
                    grammar.modules.insert(name, module);
                }
                Some(("==", name)) => family = name,
                Some((name, rest)) if rest.starts_with(":=") => {
                    grammar.rules.entry(name).or_default().extend(parse(&rest[2..])?);
                }
                _ => grammar.families.entry(family).or_default().extend(parse(line)?),
            }
        }
        Ok(grammar)
    }

    pub fn families(&self) -> Vec<&'static str> {
        self.families.keys().copied().collect()
    }

    pub fn module_of(&self, family: &str) -> Option<&'static str> {
        self.modules.get(family).copied()
    }

    /// Draws from a family or a rule. `<clock>` stands for `clock`.
    pub fn draw(&self, name: &str, clock: usize, rng: &mut Rng) -> Command {
        let mut args = Vec::new();
        let choice = self.families.get(name).unwrap_or_else(|| &self.rules[name]);
        Drawing { grammar: self, clock, rng }.choose(choice, &mut args);
        args
    }
}

fn tokens(mut rest: &'static str) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.as_bytes() {
            [] => return None,
            [b'"', ..] => rest[1..].find('"')? + 2,
            [b'#', b'{', ..] => 2,
            _ => rest.find([' ', '(', ')', '[', ']', '{', '}', '|']).unwrap_or(rest.len()).max(1),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

fn parse_choice(
    tokens: &mut Peekable<impl Iterator<Item = &'static str>>,
    closer: Option<&str>,
) -> Result<Choice> {
    let weight = |token: &str| token.strip_suffix(':')?.parse().ok();
    let mut choice = Vec::new();
    loop {
        let weight = tokens.next_if(|token| weight(token).is_some()).and_then(weight);
        let mut nodes = Vec::new();
        while let Some(token) = tokens.next_if(|token| !["|", ")", "]", "}"].contains(token)) {
            nodes.push(match token {
                "(" => Node::OneOf(parse_choice(tokens, Some(")"))?),
                "[" => Node::Optional(parse_choice(tokens, Some("]"))?),
                "{" | "#{" => Node::Repeated {
                    counted: token == "#{",
                    choice: parse_choice(tokens, Some("}"))?,
                },
                _ if token.starts_with(char::is_lowercase) => Node::Rule(token),
                _ => Node::Word(token.trim_matches('"')),
            });
        }
        ensure!(weight != Some(0), "a weight cannot be 0");
        choice.push((weight.unwrap_or(1), nodes));
        match tokens.next() {
            Some("|") => {}
            found if found == closer => return Ok(choice),
            found => bail!("expected {closer:?}, found {found:?}"),
        }
    }
}

struct Drawing<'a> {
    grammar: &'a Grammar,
    clock: usize,
    rng: &'a mut Rng,
}

impl Drawing<'_> {
    fn choose(&mut self, choice: &Choice, args: &mut Command) {
        let mut ticket = self.rng.u32(..choice.iter().map(|(weight, _)| weight).sum::<u32>());
        for (weight, nodes) in choice {
            if ticket < *weight {
                return nodes.iter().for_each(|node| self.expand(node, args));
            }
            ticket -= weight;
        }
    }

    fn expand(&mut self, node: &Node, args: &mut Command) {
        match node {
            Node::Word(template) => args.push(self.fill(template)),
            Node::Rule(name) => self.apply(name, args),
            Node::OneOf(choice) => self.choose(choice, args),
            Node::Optional(choice) if self.rng.u8(..5) < 2 => self.choose(choice, args),
            Node::Optional(_) => {}
            Node::Repeated { counted, choice } => {
                let most = if self.rng.u8(..16) == 0 { 20 } else { 3 };
                let times = self.rng.usize(1..=most);
                args.extend(counted.then(|| times.to_string().into()));
                (0..times).for_each(|_| self.choose(choice, args));
            }
        }
    }

    fn apply(&mut self, rule: &str, args: &mut Command) {
        let choice = self.grammar.rules.get(rule);
        self.choose(choice.unwrap_or_else(|| panic!("the grammar has no rule `{rule}`")), args);
    }

    fn fill(&mut self, mut template: &str) -> Vec<u8> {
        let mut word = Vec::new();
        while let Some((before, rest)) = template.split_once('<')
            && let Some((hole, after)) = rest.split_once('>')
        {
            word.extend_from_slice(before.as_bytes());
            word.extend(self.fill_hole(hole));
            template = after;
        }
        word.extend_from_slice(template.as_bytes());
        word
    }

    fn fill_hole(&mut self, hole: &str) -> Vec<u8> {
        let bounds = |text: &str| {
            let (low, high) = text.split_once("..")?;
            Some(low.parse::<i64>().ok()?..=high.parse().ok()?)
        };
        if let Some(range) = bounds(hole) {
            self.rng.i64(range).to_string().into()
        } else if let Some(lengths) = hole.strip_prefix("bytes ").and_then(bounds) {
            (0..self.rng.i64(lengths)).map(|_| self.rng.u8(..)).collect()
        } else if let Some(sign) = [("quote", "\""), ("less", "<")].iter().find(|it| it.0 == hole) {
            sign.1.into()
        } else if hole == "clock" {
            self.clock.to_string().into()
        } else if hole == "past" {
            self.rng.usize(..=self.clock).to_string().into()
        } else {
            let mut args = Vec::new();
            self.apply(hole, &mut args);
            args.join(&b' ')
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counted_group_starts_with_its_count() {
        let grammar =
            Grammar::parse("key := K<7..7>\n== f\nMSETEX #{key \"v <key>\"} (NX)").unwrap();
        for seed in 0..50 {
            let command = grammar.draw("f", 0, &mut Rng::with_seed(seed));
            let pairs = (command.len() - 3) / 2;
            let expected = format!("MSETEX,{pairs},{}NX", "K7,v K7,".repeat(pairs));
            assert_eq!(command.join(&b','), expected.as_bytes());
        }
    }

    #[test]
    fn every_family_can_be_drawn_from() {
        let grammar = Grammar::parse(super::super::COMMANDS).unwrap();
        let mut rng = Rng::with_seed(1);
        for family in grammar.families() {
            for clock in 0..3000 {
                assert!(grammar.draw(family, clock, &mut rng)[0].is_ascii());
            }
        }
    }
}
