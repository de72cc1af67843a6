//! Random edits, applied to a document and to a plain tree.

use std::fmt::{self, Display};

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_json::{Document, Path};

#[derive(Clone)]
enum Model {
    Scalar(String),
    Text(String),
    Array(Vec<Model>),
    Object(Vec<(String, Model)>),
}

impl Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |at| if at == 0 { "" } else { "," };
        match self {
            Self::Scalar(text) => f.write_str(text),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Array(all) => {
                f.write_str("[")?;
                all.iter().enumerate().try_for_each(|(n, v)| write!(f, "{}{v}", comma(n)))?;
                f.write_str("]")
            }
            Self::Object(all) => {
                f.write_str("{")?;
                (all.iter().enumerate())
                    .try_for_each(|(n, (k, v))| write!(f, "{}{k:?}:{v}", comma(n)))?;
                f.write_str("}")
            }
        }
    }
}

fn name(rng: &mut SmallRng) -> String {
    match rng.random_range(0..20) {
        0 => format!("{}\"{}", "n".repeat(70), rng.random_range(0..9)),
        _ => format!("k{}", rng.random_range(0..3000)),
    }
}

fn generate(rng: &mut SmallRng, size: usize) -> Model {
    let len = if rng.random() { size.min(3) } else { rng.random_range(0..=size) };
    let child = |rng: &mut SmallRng| generate(rng, size / (len + 1));
    match rng.random_range(if size > 0 { 0..3 } else { 2..8 }) {
        0 => Model::Array((0..len).map(|_| child(rng)).collect()),
        1 => {
            let mut members = Vec::new();
            (0..len).for_each(|_| set(&mut members, name(rng), child(rng)));
            Model::Object(members)
        }
        2 => Model::Text("é\n".repeat(size * 4)),
        3 => Model::Text("x".repeat(rng.random_range(0..130))),
        4 => Model::Scalar((rng.random::<i64>() >> rng.random_range(0..64)).to_string()),
        5 => Model::Scalar(format!("{:?}", f64::from(rng.random_range(-9999..9999)) / 100.0)),
        _ => Model::Scalar(["null", "true", "false"][rng.random_range(0..3)].into()),
    }
}

fn set(members: &mut Vec<(String, Model)>, name: String, value: Model) {
    match members.iter_mut().find(|member| member.0 == name) {
        Some(member) => member.1 = value,
        None => members.push((name, value)),
    }
}

/// Walks to a random value, and adds the way there to `path`.
fn pick<'m>(rng: &mut SmallRng, model: &'m mut Model, path: &mut String) -> &'m mut Model {
    let len = match model {
        Model::Array(all) => all.len(),
        Model::Object(all) => all.len(),
        _ => 0,
    };
    if len == 0 || rng.random_bool(0.4) {
        return model;
    }
    let at = rng.random_range(0..len);
    let (step, child) = match model {
        Model::Array(all) => (at.to_string(), &mut all[at]),
        Model::Object(all) => (format!("{:?}", all[at].0), &mut all[at].1),
        _ => unreachable!(),
    };
    *path += &format!("[{step}]");
    pick(rng, child, path)
}

fn stored(model: &Model) -> Document {
    Document::parse(model.to_string().as_bytes()).unwrap()
}

fn edit(rng: &mut SmallRng, model: &mut Model, document: &mut Document) {
    let mut path = String::from("$");
    let target = pick(rng, model, &mut path);
    let locate = |path: &str, at: &Document| Path::parse(path).unwrap().locate(at.root()).unwrap();
    let place = locate(&path, document).remove(0);
    let size = [0, 0, 0, 5, 30, 400][rng.random_range(0..6)];
    let value = generate(rng, size);
    match (target, rng.random_range(0..3)) {
        (Model::Array(all), choice) => {
            let start = rng.random_range(0..=all.len());
            let end = all.len().min(start + [0, 1, 200][choice]);
            let values = vec![value; rng.random_range(0..3)];
            let documents: Vec<_> = values.iter().map(stored).collect();
            document.splice(&place, start..end, &documents).unwrap();
            all.splice(start..end, values);
        }
        (Model::Object(all), 0 | 1) if !all.is_empty() => {
            let (name, _) = all.swap_remove(rng.random_range(0..all.len()));
            assert_eq!(document.remove(locate(&format!("{path}[{name:?}]"), document)), 1);
        }
        (Model::Object(all), _) => {
            let name = name(rng);
            document.set_member(&place, &name, stored(&value)).unwrap();
            set(all, name, value);
        }
        (Model::Text(text), 0) => {
            let tail = "\"".repeat(size * 8);
            document.push_str(&place, &tail).unwrap();
            *text += &tail;
        }
        (target, _) => {
            document.replace(&place, stored(&value)).unwrap();
            *target = value;
        }
    }
}

#[test]
fn edits_match_a_plain_tree_and_never_change_a_clone() {
    for seed in 0..8 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let mut model = Model::Array(vec![generate(rng, 1200)]);
        if let (Model::Array(all), 0) = (&mut model, seed % 2) {
            model = Model::Object(vec![("all".into(), all.remove(0))]);
        }
        let mut document = stored(&model);
        let mut frozen = Vec::new();
        for step in 0..=200 {
            if step % 50 == 0 {
                frozen.push((document.clone(), model.to_string()));
            }
            edit(rng, &mut model, &mut document);
        }
        for (document, text) in frozen {
            assert!(document.to_string() == text, "seed {seed}");
        }
        let mut cbor = Vec::new();
        document.root().write_cbor(&mut cbor);
        assert!(Document::from_cbor(&cbor).unwrap().to_string() == model.to_string());
    }
}
