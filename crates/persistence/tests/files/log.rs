//! A log's checksums, timestamps and places.

use std::ops::Range;
use std::sync::Arc;

use redkite_keyspace::Keyspace;
use redkite_persistence::fs::SimulatedDisk;
use redkite_persistence::log::{Annotations, CommandReader, Log, LogFolder, Replay};
use redkite_persistence::{Error, Format, Progress, Report, Snapshot, StreamPlace};
use redkite_protocol::write_command;

use crate::sample::NOW;

const INCREMENT: &str = "log/a.1.incr.aof";

fn folder(disk: &SimulatedDisk) -> LogFolder {
    LogFolder::new(Arc::new(disk.clone()), "log", "a")
}

fn new_log(disk: &SimulatedDisk) -> Log {
    let (mut log, base) =
        (Log::new(folder(disk)), Snapshot::new(Keyspace::new(1, 1).freeze(), NOW));
    log.restart();
    let job = log.begin_rewrite(Format::Snap).unwrap();
    log.base_written(job.run(|out| base.write(out, Format::Snap, &Progress::default())));
    let synced = log.sync_job(true).unwrap().run();
    assert_eq!(log.synced(synced).unwrap().failure, None);
    log
}

/// Reads the log to its end. Gives the time of each transaction, and the log to go on with.
fn reopen(disk: &SimulatedDisk) -> (Vec<Option<Range<i64>>>, Replay, Log) {
    let mut replay = Replay::open(&folder(disk)).unwrap().unwrap();
    replay.read_base(&mut Report::default(), &Progress::default()).unwrap();
    let mut times = Vec::new();
    while let Some(transaction) = replay.next_transaction().unwrap() {
        times.push(transaction.time());
    }
    let mut log = Log::new(folder(disk));
    replay.resume(&mut log).unwrap().remove();
    (times, replay, log)
}

fn resp(commands: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for command in commands.split("; ") {
        write_command(&mut bytes, command.split(' ').collect::<Vec<_>>());
    }
    bytes
}

fn at(time: Option<i64>, offset: Option<u64>) -> Annotations {
    let mut annotations = Annotations::default();
    annotations.time = time;
    annotations.place = offset.map(|offset| StreamPlace::new([b'a'; 40], offset, 3));
    annotations
}

fn commands_in(file: &[u8]) -> Result<Vec<Vec<Vec<u8>>>, Error> {
    let (mut reader, mut commands) = (CommandReader::new(file, 0), Vec::new());
    while reader.advance()? {
        let requests = reader.current().requests();
        commands.extend(requests.map(|request| request.iter().map(<[u8]>::to_vec).collect()));
    }
    Ok(commands)
}

#[test]
fn every_change_of_one_bit_is_refused_or_changes_no_command() {
    // Among these lengths are those at which a changed digit swallows exactly the rest of the file.
    for padding in 0..50 {
        let disk = SimulatedDisk::new(0);
        let mut log = new_log(&disk);
        log.append_with(&resp("SELECT 0; SET price 7020"), at(Some(NOW), Some(1)));
        log.append(&resp("MULTI; INCR a; INCR b; EXEC"));
        log.append(&resp(&format!("SET k 0123456789; SET last {}", "x".repeat(padding))));
        let file = disk.get(INCREMENT).unwrap();
        let expected = commands_in(&file).unwrap();
        assert_eq!(expected.len(), 8);
        let first = if padding == 0 { 0 } else { file.len() - 100 - padding };
        for (index, bit) in
            (first..file.len()).flat_map(|index| (0..8).map(move |bit| (index, bit)))
        {
            let mut changed = file.clone();
            changed[index] ^= 1 << bit;
            match commands_in(&changed) {
                Ok(found) => assert_eq!(found, expected, "bit {bit} of byte {index}"),
                Err(error) => assert!(matches!(error, Error::Damaged { .. })),
            }
        }
    }
}

#[test]
fn a_sum_covers_a_batch_of_any_size() {
    let disk = SimulatedDisk::new(0);
    let mut log = new_log(&disk);
    for size in [1, 70_000, 300_000, 1] {
        log.append(&resp(&format!("SET a b; SET k {}", "x".repeat(size))));
    }
    let mut file = disk.get(INCREMENT).unwrap();
    assert_eq!(commands_in(&file).unwrap().len(), 8);
    file[200_000] = b'y';
    assert!(commands_in(&file).unwrap_err().to_string().ends_with("do not match their checksum"));
}

#[test]
fn another_server_may_cut_a_batch_and_append_to_the_log() {
    let disk = SimulatedDisk::new(0);
    new_log(&disk).append_with(&resp("INCR a; INCR b"), at(Some(NOW), Some(10)));
    let file = disk.get(INCREMENT).unwrap();
    let second = file.windows(2).rposition(|pair| pair == b"*2").unwrap();
    disk.put(INCREMENT, &[&file[..second], &resp("INCR c")].concat());
    reopen(&disk).2.append(&resp("INCR d"));
    let (times, replay, _) = reopen(&disk);
    assert_eq!((times.len(), &times[2], replay.place(None)), (3, &None, None));
}

#[test]
fn a_timestamp_lasts_until_the_next_or_until_they_are_switched_off() {
    let disk = SimulatedDisk::new(0);
    let mut log = new_log(&disk);
    let times = [None, Some(NOW + 5), Some(NOW + 5), Some(NOW + 999), Some(NOW + 1999), None];
    times.iter().for_each(|&time| log.append_with(&resp("INCR n"), at(time, None)));
    assert_eq!(reopen(&disk).0, times.map(|time| time.map(|at| at..at + 1)));

    disk.put(INCREMENT, &[&b"#TS:17\r\n"[..], &resp("INCR n")].concat());
    assert_eq!(reopen(&disk).0, [Some(17_000..18_000)]);
}

#[test]
fn a_place_is_exact_only_if_no_command_follows_it() {
    let (disk, base) = (SimulatedDisk::new(0), at(None, Some(1)).place);
    let place = || reopen(&disk).1.place(base).map(|(place, is_exact)| (place.offset, is_exact));
    let append = |commands: &[u8], offset| reopen(&disk).2.append_with(commands, at(None, offset));
    drop(new_log(&disk));
    assert_eq!(place(), Some((1, true)));
    append(&resp("INCR n"), None);
    assert_eq!(place(), Some((1, false)));
    append(&resp("INCR n"), Some(20));
    assert_eq!(place(), Some((20, true)));
    append(&[], Some(34));
    assert_eq!(place(), Some((34, true)));

    let whole = disk.get(INCREMENT).unwrap().len();
    append(&resp("INCR n"), Some(50));
    let file = disk.get(INCREMENT).unwrap();
    let has_command = whole + "#OPEN\r\n".len() + resp("INCR n").len();
    for cut in whole..file.len() {
        disk.put(INCREMENT, &file[..cut]);
        assert_eq!(place(), Some((34, cut < has_command)), "cut at {cut}");
    }
}

#[test]
fn what_a_repair_cuts_is_kept_beside_the_log() {
    let disk = SimulatedDisk::new(0);
    new_log(&disk).append(&resp("INCR n"));
    let whole = disk.get(INCREMENT).unwrap();
    for (tail, name) in [(resp("MULTI; INCR n"), "torn-1"), (b"*2\r\n$4".to_vec(), "torn-2")] {
        disk.put(INCREMENT, &[&whole[..], &tail].concat());
        reopen(&disk);
        let disk = disk.after_power_cut();
        assert_eq!(disk.get(INCREMENT).unwrap(), whole);
        assert_eq!(disk.get(format!("{INCREMENT}.{name}")).unwrap(), tail);
    }
}
