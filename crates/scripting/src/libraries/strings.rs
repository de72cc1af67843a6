//! The functions of `string` in which LuaJIT differs from Lua 5.1: it takes positions in 32 bits,
//! a separator for `rep` and the class `%g`, and quotes otherwise.

use std::ops::Range;

use super::base::reentrant;
use crate::error::Fault;
use crate::vm::{Kind, Native, Results, Stack};

pub(crate) const NATIVES: &[Native] = &[
    Native { name: "byte", run: byte },
    Native { name: "find", run: find },
    Native { name: "format", run: format },
    Native { name: "gmatch", run: gmatch },
    Native { name: "gsub", run: gsub },
    Native { name: "match", run: first_match },
    Native { name: "rep", run: repeat },
    Native { name: "sub", run: substring },
];

/// The bytes from position `first` to `last`, which count from 1, or back from -1.
fn span(len: usize, first: i64, last: i64) -> Range<usize> {
    let len = len as i64;
    let from_start = |position: i64| if position < 0 { position + len + 1 } else { position };
    let end = from_start(last).clamp(0, len);
    (from_start(first).max(1) - 1).min(end) as usize..end as usize
}

fn substring(stack: &mut Stack<'_>) -> Results {
    let (text, first) = (stack.bytes_argument(1)?, stack.integer_argument(2)?);
    stack.push_bytes(&text[span(text.len(), first, stack.optional_integer(3)?.unwrap_or(-1))]);
    Ok(1)
}

fn byte(stack: &mut Stack<'_>) -> Results {
    const MAX_RESULTS: usize = 8000;
    let (text, first) = (stack.bytes_argument(1)?, stack.optional_integer(2)?.unwrap_or(1));
    let bytes = &text[span(text.len(), first, stack.optional_integer(3)?.unwrap_or(first))];
    if bytes.len() > MAX_RESULTS {
        return Err(Fault::message("string slice too long"));
    }
    bytes.iter().for_each(|&byte| stack.push_number(byte.into()));
    Ok(bytes.len())
}

fn repeat(stack: &mut Stack<'_>) -> Results {
    stack.bytes_argument(1)?;
    let count = stack.integer_argument(2)?.clamp(0, i32::MAX.into());
    let stock = stack.push_captured();
    stack.push_copy(1);
    stack.push_number(count as f64);
    stack.call(stock);
    Ok(1)
}

/// Turns each `%q` into a `%s` of a string that is quoted already.
fn format(stack: &mut Stack<'_>) -> Results {
    let quotes = |template: &&[u8]| template.windows(2).any(|pair| pair == b"%q");
    let Some(template) = stack.string(1).filter(quotes) else {
        return reentrant(stack);
    };
    let (mut template, mut slot) = (template.to_vec(), 1);
    let mut letters = template.iter_mut();
    while letters.any(|letter| *letter == b'%') {
        let conversion = letters.find(|letter| !b"-+ #.0123456789".contains(letter));
        let Some(conversion) = conversion.filter(|letter| **letter != b'%') else { continue };
        slot += 1;
        if *conversion == b'q'
            && let Some(text) = stack.string(slot)
        {
            stack.session().check_size(2 * text.len())?;
            stack.push_bytes(quoted(text));
            stack.replace(slot);
            *conversion = b's';
        }
    }
    stack.push_bytes(template);
    stack.replace(1);
    reentrant(stack)
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' | b'\n' => quoted.extend([b'\\', byte]),
            b'\r' => quoted.extend(b"\\r"),
            0 => quoted.extend(b"\\000"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}

fn find(stack: &mut Stack<'_>) -> Results {
    if !stack.is_true(4) {
        read_g_as_a_letter(stack);
    }
    clamp_start(stack)?;
    Ok(stack.delegate())
}

fn first_match(stack: &mut Stack<'_>) -> Results {
    read_g_as_a_letter(stack);
    clamp_start(stack)?;
    Ok(stack.delegate())
}

fn gmatch(stack: &mut Stack<'_>) -> Results {
    read_g_as_a_letter(stack);
    Ok(stack.delegate())
}

fn gsub(stack: &mut Stack<'_>) -> Results {
    read_g_as_a_letter(stack);
    if let Some(limit) = stack.optional_integer(4)? {
        stack.push_number((limit as i32).into());
        stack.replace(4);
    }
    reentrant(stack)
}

fn clamp_start(stack: &mut Stack<'_>) -> Result<(), Fault> {
    if stack.kind(3) != Kind::Nil {
        let limit = i64::from(i32::MAX);
        stack.push_number(stack.integer_argument(3)?.clamp(-limit, limit) as f64);
        stack.replace(3);
    }
    Ok(())
}

/// In the pattern, drops the `%` of each `%g` and `%G`.
fn read_g_as_a_letter(stack: &mut Stack<'_>) {
    let has_class =
        |pattern: &&[u8]| pattern.windows(2).any(|pair| pair.eq_ignore_ascii_case(b"%g"));
    let Some(mut rest) = stack.string(2).filter(has_class) else { return };
    let mut pattern = Vec::new();
    while !rest.is_empty() {
        let (skipped, len) = match rest {
            [b'%', b'g' | b'G', ..] => (1, 2),
            [b'%', b'b', _, _, ..] => (0, 4),
            [b'%', _, ..] => (0, 2),
            _ => (0, 1),
        };
        pattern.extend(&rest[skipped..len]);
        rest = &rest[len..];
    }
    stack.push_bytes(pattern);
    stack.replace(2);
}
