use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_protocol::{
    Batch, OwnedRequest, Parser, ParserLimits, ProtocolError, quote, split_words, write_command,
};

type Parsed = (Vec<OwnedRequest>, Option<ProtocolError>);

/// Parses `input` as it would arrive in pieces of `step` bytes.
fn parse(input: &[u8], step: usize, limits: ParserLimits) -> Parsed {
    let (mut parser, mut batch) = (Parser::default(), Batch::default());
    let (mut requests, mut start) = (Vec::new(), 0);
    for end in (0..input.len()).step_by(step).map(|at| (at + step).min(input.len())) {
        loop {
            let arrived = &input[start..end];
            if let Err(error) = parser.parse(arrived, limits, &mut batch) {
                return (requests, Some(error));
            }
            requests.extend(batch.requests(arrived).map(OwnedRequest::from));
            start += batch.consumed();
            if batch.consumed() == 0 {
                break;
            }
        }
    }
    (requests, None)
}

/// Parses `input` whole and a byte at a time, which must agree.
fn parse_both_ways(input: &[u8], limits: ParserLimits) -> Parsed {
    let whole = parse(input, input.len().max(1), limits);
    assert_eq!(parse(input, 1, limits), whole, "{}", input.escape_ascii());
    whole
}

fn request(words: &[&str]) -> OwnedRequest {
    words.iter().collect()
}

#[test]
fn inline_commands_are_unquoted_and_blank_requests_skipped() {
    let input = b"\r\n*0\r\n*-1\r\n  PING \nSET \"a\\x41\\n\" 'it\\'s' \"\"\r\n";
    let expected = vec![request(&["PING"]), request(&["SET", "aA\n", "it's", ""])];
    assert_eq!(parse_both_ways(input, ParserLimits::default()), (expected, None));
}

#[test]
fn malformed_input_fails_after_the_requests_before_it() {
    let endless = |start: &str| format!("{start}{}", "1".repeat(70_000));
    for (input, error) in [
        ("*x\r\n".into(), "invalid multibulk length"),
        ("*3000000000\r\n".into(), "invalid multibulk length"),
        ("*1\r\n:1\r\n".into(), "expected '$', got ':'"),
        ("*1\r\n\n".into(), "expected '$', got '\n'"),
        ("*1\r\n$-1\r\n".into(), "invalid bulk length"),
        ("*1\r\n$+4\r\n".into(), "invalid bulk length"),
        ("*1\r\n$536870913\r\n".into(), "invalid bulk length"),
        ("*1\r\n$1\r\nabcd".into(), "invalid CRLF in request"),
        ("GET \"a\"b\r\n".into(), "unbalanced quotes in request"),
        (endless(""), "too big inline request"),
        (endless("*"), "too big mbulk count string"),
        (endless("*1\r\n$"), "too big bulk count string"),
    ] {
        let input = format!("PING\r\n{input}");
        let (requests, found) = parse_both_ways(input.as_bytes(), ParserLimits::default());
        assert_eq!(requests, [request(&["PING"])]);
        assert_eq!(found.unwrap().to_string(), format!("Protocol error: {error}"));
    }
}

#[test]
fn requests_are_small_before_authentication() {
    let limits = ParserLimits::new(512 << 20, false);
    let error = |input: &[u8]| parse_both_ways(input, limits).1;
    assert_eq!(error(b"*10\r\n$16384\r\n"), None);
    assert_eq!(error(b"*11\r\n"), Some(ProtocolError::UnauthenticatedCount));
    assert_eq!(error(b"*1\r\n$16385\r\n"), Some(ProtocolError::UnauthenticatedLength));
}

#[test]
fn the_largest_declared_lengths_only_wait_for_more() {
    let input = b"*2147483647\r\n$4000000000000000000\r\nabc";
    assert_eq!(parse_both_ways(input, ParserLimits::NONE), (Vec::new(), None));
}

/// Checking each byte's request from its start would take minutes.
#[test]
fn a_long_request_may_arrive_a_byte_at_a_time() {
    let mut input = Vec::new();
    write_command(&mut input, vec!["x"; 60_000]);
    let (requests, error) = parse(&input, 1, ParserLimits::default());
    assert_eq!((requests[0].as_request().len(), error), (60_000, None));
}

#[test]
fn a_caller_may_stop_in_the_middle_of_a_batch() {
    let (mut parser, mut batch) = (Parser::default(), Batch::default());
    let input = b"A\r\nB\r\n*2\r\n$1\r\nC\r\n$1";
    parser.parse(input, ParserLimits::default(), &mut batch).unwrap();
    let rest = &input[batch.consumed_by(1)..];
    parser.parse(rest, ParserLimits::default(), &mut batch).unwrap();
    assert_eq!(batch.requests(rest).map(OwnedRequest::from).collect::<Vec<_>>(), [request(&["B"])]);
}

#[test]
fn any_pipeline_survives_any_split_and_any_damage() {
    let mut rng = SmallRng::seed_from_u64(1);
    for _ in 0..60 {
        let (mut input, mut sent) = (Vec::new(), Vec::new());
        for _ in 0..rng.random_range(1..90) {
            let words: Vec<Vec<u8>> = (0..rng.random_range(1..14))
                .map(|_| (0..rng.random_range(0..12_usize).pow(2)).map(|_| rng.random()).collect())
                .collect();
            if rng.random_ratio(1, 5) {
                let line = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
                assert_eq!(split_words(line.as_bytes()).unwrap(), words.iter().collect());
                input.extend(format!("{line}\r\n").bytes());
            } else {
                write_command(&mut input, &words);
            }
            sent.push(words.iter().collect());
        }
        let (limits, step) = (ParserLimits::default(), rng.random_range(1..300));
        assert_eq!(parse(&input, step, limits), (sent, None));

        let at = rng.random_range(0..input.len().min(40));
        input[at] = b"*$\r\n-09"[rng.random_range(0..7)];
        assert_eq!(parse(&input, step, limits), parse(&input, input.len(), limits));
    }
}

#[test]
fn only_a_large_argument_that_fills_its_buffer_is_shared() {
    for (len, spare, is_shared) in
        [(1 << 20, 100, true), (1 << 20, 1 << 19, false), (9000, 0, false)]
    {
        let (value, mut bytes) = (vec![b'v'; len], Vec::with_capacity(len + 50 + spare));
        redkite_protocol::write_command(&mut bytes, [&b"SET"[..], b"k", &value]);
        let (buffer, mut batch) = (std::sync::Arc::new(bytes), Batch::default());
        Parser::default().parse(&buffer, ParserLimits::default(), &mut batch).unwrap();
        assert!(batch.request(0, &buffer).shared(2).is_none());

        batch.share_input(buffer.clone());
        let request = batch.request(0, &buffer);
        assert!(request.shared(1).is_none() && request.shared(3).is_none());
        assert!(request.shared(2).as_deref() == is_shared.then_some(&value[..]));
        assert!(batch.request(0, &buffer.to_vec()).shared(2).is_none());
    }
}
