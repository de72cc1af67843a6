//! Edits of numbers, booleans and strings.

use redkite_json::{Document, Style, Value, View};
use redkite_protocol::Reply;

use super::access::{self, NOT_A_STRING, ROOT, coded, edit, edits, grows, refusal};
use super::replies::{each, printed, resp};
use crate::{Args, Command, CommandError, Db, Outcome, Spec};

struct Arithmetic {
    name: &'static str,
    on_integers: fn(i64, i64) -> Option<i64>,
    on_floats: fn(f64, f64) -> f64,
}

pub(super) const NUMINCRBY: Command = Command {
    spec: edits(Spec::new(
        "json.numincrby",
        4,
        "key path value",
        "Adds to the numbers at a path in a JSON document.",
    )),
    run: |db, args, out| {
        let name = "json.numincrby";
        Arithmetic { name, on_integers: i64::checked_add, on_floats: |a, b| a + b }
            .run(db, args, out)
    },
};

pub(super) const NUMMULTBY: Command = Command {
    spec: edits(Spec::new(
        "json.nummultby",
        4,
        "key path value",
        "Multiplies the numbers at a path in a JSON document.",
    )),
    run: |db, args, out| {
        let name = "json.nummultby";
        Arithmetic { name, on_integers: i64::checked_mul, on_floats: |a, b| a * b }
            .run(db, args, out)
    },
};

pub(super) const NUMPOWBY: Command = Command {
    spec: edits(Spec::new(
        "json.numpowby",
        4,
        "key path value",
        "Raises the numbers at a path in a JSON document to a power.",
    )),
    run: |db, args, out| {
        let on_integers = |base: i64, power: i64| base.checked_pow(power.try_into().ok()?);
        Arithmetic { name: "json.numpowby", on_integers, on_floats: f64::powf }.run(db, args, out)
    },
};

impl Arithmetic {
    fn run(&self, db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
        let target = access::key_and_path(&mut args)?;
        // Redis minds a bad operand only once it has a number to use it on.
        let operand = access::value(args.bytes()?, coded);
        let edited = edit(db, target, self.name, 0, |document, at| {
            let Some(number) = document.get(at).filter(|value| value.as_f64().is_some()) else {
                return Ok(None);
            };
            let result = self.apply(number, operand.as_ref().map_err(Clone::clone)?.root())?;
            document.replace(at, result.clone()).map_err(refusal)?;
            Ok(Some(result))
        })?;
        let mut results = edited.results.iter().map(|result| result.as_ref().map(Document::root));
        if out.is_resp3() {
            each(out, results, resp);
            Ok(())
        } else if edited.is_legacy {
            let none = CommandError::new("ERR Path does not exist or does not contains a number");
            let last = results.rfind(Option::is_some).flatten().ok_or(none)?;
            printed(out, Style::default(), |printer| last.print(printer))
        } else {
            printed(out, Style::default(), |printer| {
                printer.array(results, |printer, result| match result {
                    Some(number) => number.print(printer),
                    None => Document::default().root().print(printer),
                })
            })
        }
    }

    fn apply(&self, left: Value<'_>, right: Value<'_>) -> Result<Document, CommandError> {
        if let (View::Int(left), View::Int(right)) = (left.view(), right.view()) {
            let result = (self.on_integers)(left, right);
            return result.map(Document::from).ok_or(CommandError::new("ERR numeric overflow"));
        }
        let (left, right) =
            left.as_f64().zip(right.as_f64()).ok_or(CommandError::new("bad input number"))?;
        Document::from_f64((self.on_floats)(left, right))
            .ok_or(CommandError::new("ERR result is not a number"))
    }
}

pub(super) const TOGGLE: Command = Command {
    spec: edits(Spec::new(
        "json.toggle",
        3,
        "key path",
        "Flips the booleans at a path in a JSON document.",
    )),
    run: toggle,
};

fn toggle(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let edited = edit(db, access::key_and_path(&mut args)?, "json.toggle", 0, |document, at| {
        let Some(old) = document.get(at).and_then(Value::as_bool) else { return Ok(None) };
        document.replace(at, (!old).into()).map_err(refusal)?;
        Ok(Some(!old))
    })?;
    let is_legacy = edited.is_legacy;
    edited.reply(out, CommandError::new("ERR Path does not exist or not a bool"), |out, new| {
        if is_legacy { out.bulk(new.to_string().as_bytes()) } else { out.integer(new.into()) }
    })
}

pub(super) const STRAPPEND: Command = Command {
    spec: grows(Spec::new(
        "json.strappend",
        -3,
        "key [path] value",
        "Appends to the strings at a path in a JSON document.",
    )),
    run: strappend,
};

fn strappend(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let path = if args.len() > 1 { args.bytes()? } else { ROOT };
    let (text, longest) = (args.bytes()?, db.longest_string());
    let tail = access::value(text, coded);
    let edited = edit(db, (key, path), "json.strappend", text.len(), |document, at| {
        let Some(old) = document.get(at).and_then(Value::as_str) else { return Ok(None) };
        let tail = tail.as_ref().map_err(Clone::clone)?.root().as_str().ok_or(NOT_A_STRING)?;
        let len = old.len() + tail.len();
        if len > longest {
            return Err(CommandError::STRING_TOO_LONG);
        }
        document.push_str(at, tail).map_err(refusal)?;
        Ok(Some(len))
    })?;
    edited.reply(out, CommandError::new("ERR Path does not exist or not a string"), Reply::count)
}
