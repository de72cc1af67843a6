//! Random Lua code, from the templates and values in `calls.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;

/// One argument in this many is of any type at all.
const ODD_ONE_IN: u32 = 12;

#[derive(Default)]
struct Grammar {
    values: BTreeMap<char, Vec<&'static str>>,
    templates: Vec<&'static str>,
}

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    let mut grammar = Grammar::default();
    let lines = include_str!("calls.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("--")) {
        match line.split_once(" ::= ") {
            Some((class, values)) => {
                let class = class.chars().next().unwrap_or_default();
                grammar.values.entry(class).or_default().extend(values.split("  "));
            }
            None => grammar.templates.push(line),
        }
    }
    grammar
});

pub struct Call {
    pub template: &'static str,
    /// The body of a function.
    pub code: String,
    pub may_accept_more: bool,
}

impl Call {
    pub fn random(rng: &mut Rng) -> Self {
        let template = GRAMMAR.templates[rng.usize(..GRAMMAR.templates.len())];
        let body = template.trim_start_matches("? ");
        let start = if body.contains("return ") { "" } else { "return " };
        let code = format!("{start}{}", expand(body, rng));
        Self { template, code, may_accept_more: body != template }
    }
}

fn expand(template: &str, rng: &mut Rng) -> String {
    let mut pieces = template.split('@');
    let mut code = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut class = piece.chars().next().unwrap_or_default();
        if class.is_uppercase() && rng.u32(..ODD_ONE_IN) == 0 {
            class = 'w';
        }
        let values = &GRAMMAR.values[&class.to_ascii_lowercase()];
        code += &expand(values[rng.usize(..values.len())], rng);
        code += &piece[1..];
    }
    code
}
