//! A query's tree as text, for FT.EXPLAIN.

use std::ops::Bound;

use super::{Node, Probe, Query, Spacing, Word};
use crate::args::name_of;
use crate::error::shown;
use crate::geometry::RELATIONS;
use crate::schema::{FieldSet, Schema, option};
use crate::words::Language;

pub(crate) fn explain(query: &Query<'_>, schema: &Schema, language: Language) -> Vec<String> {
    let mut writer = Writer { schema, language, lines: Vec::new(), depth: 0 };
    match &query.nearest {
        None => writer.node(&query.root),
        Some((probe, count)) => {
            let what = format!("K={count} nearest vectors to {}", writer.probe(probe));
            if let Node::Everything = query.root {
                writer.line(format!("VECTOR {{{what}}}"));
            } else {
                writer.block("VECTOR {".into(), |it| it.node(&query.root));
                writer.append(&format!(" => {{{what}}}"));
            }
        }
    }
    writer.lines
}

struct Writer<'a> {
    schema: &'a Schema,
    language: Language,
    lines: Vec<String>,
    depth: usize,
}

impl Writer<'_> {
    fn line(&mut self, text: String) {
        self.lines.push("  ".repeat(self.depth) + &text);
    }

    fn append(&mut self, text: &str) {
        self.lines.last_mut().into_iter().for_each(|last| last.push_str(text));
    }

    fn block(&mut self, opening: String, fill: impl FnOnce(&mut Self)) {
        self.line(opening);
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.line("}".into());
    }

    fn children(&mut self, opening: &str, children: &[Node<'_>]) {
        let scope_of = |node: &Node<'_>| {
            if let Node::Word { fields, .. } = node { *fields } else { FieldSet::MAX }
        };
        let scope = self.scope(children.iter().map(scope_of).fold(0, |all, fields| all | fields));
        self.block(scope + opening, |it| children.iter().for_each(|child| it.node(child)));
    }

    fn name(&self, field: usize) -> String {
        shown(&self.schema.fields[field].name).to_string()
    }

    fn node(&mut self, node: &Node<'_>) {
        match node {
            Node::Nothing => self.line("<empty>".into()),
            Node::Everything => self.line("<WILDCARD>".into()),
            Node::Word { word, fields } => self.word(word, *fields),
            Node::Tags { field, words } => {
                let fill =
                    |it: &mut Self| words.iter().for_each(|word| it.word(word, FieldSet::MAX));
                self.block(format!("TAG:@{} {{", self.name(*field)), fill);
            }
            Node::Numbers { field, low, high } => {
                let ((low, above), (high, below)) = (end(*low, -1.0), end(*high, 1.0));
                let name = self.name(*field);
                self.line(format!("NUMERIC {{{low:.6} {above} @{name} {below} {high:.6}}}"));
            }
            Node::Circle { field, circle, unit: (unit, metres) } => {
                let (x, y, name) =
                    (circle.centre.longitude, circle.centre.latitude, self.name(*field));
                let radius = circle.metres / metres;
                self.line(format!("GEO {name}:{{{x:.6},{y:.6} --> {radius:.6} {unit}}}"));
            }
            Node::Shape { field, relation, .. } => {
                self.line(format!(
                    "GEOSHAPE{{@{} {}}}",
                    self.name(*field),
                    name_of(*relation, RELATIONS)
                ));
            }
            Node::Missing { field } => self.line(format!("ISMISSING{{{}}}", self.name(*field))),
            Node::Ball(probe, radius) => self.line(format!(
                "VECTOR {{Vectors that are within {radius} distance radius from {}}}",
                self.probe(probe)
            )),
            Node::All(children, Spacing::PHRASE) => self.children("EXACT {", children),
            Node::All(children, spacing) => {
                self.children("INTERSECT {", children);
                if *spacing != Spacing::default() {
                    let slop =
                        spacing.slop.map(|slop| format!(" $slop: {slop};")).unwrap_or_default();
                    self.append(&format!(" => {{{slop} $inorder: {}; }}", spacing.is_ordered));
                }
            }
            Node::Any(children) => self.children("UNION {", children),
            Node::Not(child) => self.block("NOT{".into(), |it| it.node(child)),
            Node::Optional(child) => self.block("OPTIONAL{".into(), |it| it.node(child)),
            Node::Weighted(child, weight) => {
                self.node(child);
                self.append(&format!(" => {{ $weight: {weight}; }}"));
            }
        }
    }

    fn scope(&self, fields: FieldSet) -> String {
        let named = self.schema.text_fields().filter(|(number, _)| fields >> number & 1 == 1);
        let names: Vec<_> = named.map(|(_, field)| shown(&field.name).to_string()).collect();
        if fields == FieldSet::MAX { String::new() } else { format!("@{}:", names.join("|")) }
    }

    fn word(&mut self, word: &Word<'_>, fields: FieldSet) {
        let scope = self.scope(fields);
        let is_stemmed = fields & self.schema.texts_where(|it| !it.has(option::NOSTEM)) != 0;
        let text = match word {
            Word::Expanded(text) if is_stemmed => {
                let stem = self.language.stem(text);
                return self.block(format!("{scope}UNION {{"), |it| {
                    it.line(format!("{scope}{}", shown(text)));
                    it.line(format!("{scope}+{}(expanded)", shown(&stem)));
                    if stem != **text {
                        it.line(format!("{scope}{}(expanded)", shown(&stem)));
                    }
                });
            }
            Word::Expanded(text) | Word::Exact(text) => shown(text).to_string(),
            Word::Prefix(text) => format!("PREFIX{{{}*}}", shown(text)),
            Word::Suffix(text) => format!("SUFFIX{{*{}}}", shown(text)),
            Word::Infix(text) => format!("INFIX{{*{}*}}", shown(text)),
            Word::Wildcard(text) => format!("WILDCARD{{{}}}", shown(text)),
            Word::Fuzzy(text, _) => format!("FUZZY{{{}}}", shown(text)),
        };
        self.line(scope + &text);
    }

    fn probe(&self, probe: &Probe<'_>) -> String {
        let (parameter, field) = (shown(probe.parameter), self.name(probe.field));
        let mut parts =
            vec![format!("`${parameter}` in vector index associated with field @{field}")];
        parts.extend(probe.ef.map(|ef| format!("EF_RUNTIME = {ef}")));
        parts.extend(probe.epsilon.map(|epsilon| format!("EPSILON = {epsilon}")));
        parts.extend(probe.alias.as_ref().map(|it| format!("yields distance as `{}`", shown(it))));
        parts.join(", ")
    }
}

fn end(bound: Bound<f64>, side: f64) -> (f64, &'static str) {
    match bound {
        Bound::Included(number) => (number, "<="),
        Bound::Excluded(number) => (number, "<"),
        Bound::Unbounded => (side * f64::INFINITY, "<="),
    }
}
