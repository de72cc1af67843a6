//! The regular expressions of `=~`.

use regex_automata::meta::Regex;
use regex_syntax::hir::{Hir, HirKind};

const LONGEST: usize = 16 << 10;
const MOST_BYTES: usize = 2 << 20;

pub(super) struct Pattern {
    regex: Regex,
    /// How many positions a match may have to track at once.
    width: usize,
}

impl Pattern {
    /// `None` if the expression is malformed or too large, and so matches nothing.
    pub fn compile(text: &str) -> Option<Self> {
        let tree = regex_syntax::parse(Some(text).filter(|text| text.len() <= LONGEST)?).ok()?;
        let config = Regex::config().nfa_size_limit(Some(MOST_BYTES));
        let regex = Regex::builder().configure(config).build_from_hir(&tree).ok()?;
        Some(Self { regex, width: width(&tree) })
    }

    /// The work that compiling `text` took, in steps. A failure may have reached the limit.
    pub fn cost_to_compile(text: &str, compiled: Option<&Self>) -> usize {
        1024 + 64 * text.len() + compiled.map_or(MOST_BYTES / 32, |it| it.regex.memory_usage())
    }

    /// The most work that a search of `text` can take, in steps.
    pub fn cost(&self, text: &str) -> usize {
        text.len().saturating_mul(self.width) / 16
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}

fn width(tree: &Hir) -> usize {
    let inside = tree.kind().subs().iter().map(width).fold(0, usize::saturating_add);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(times) => {
            inside.saturating_mul(times.max.unwrap_or(times.min).max(1) as usize)
        }
        _ => inside.max(1),
    }
}
