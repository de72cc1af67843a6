//! RDB's lengths and strings, from which every value is built.
//!
//! ```text
//! length = 00xxxxxx | 01xxxxxx xxxxxxxx | 0x80 u32 BE | 0x81 u64 BE
//! string = length bytes | 0xc0 i8 | 0xc1 i16 LE | 0xc2 i32 LE | 0xc3 length(stored) length(raw) lzf
//! ```

mod input;
mod output;

pub(crate) use input::{Input, Stored};
pub(crate) use output::{Output, lzf};

const LENGTH_32: u8 = 0x80;
const LENGTH_64: u8 = 0x81;
const INT_8: u8 = 0xc0;
const INT_16: u8 = 0xc1;
const INT_32: u8 = 0xc2;
const LZF: u8 = 0xc3;

/// The sum at the end of an RDB file or a DUMP payload.
pub(crate) static CRC_64: crc::Crc<u64, crc::Table<16>> =
    crc::Crc::<u64, crc::Table<16>>::new(&crc::CRC_64_REDIS);

/// A count or an index from a file. One too large for memory is as wrong as any other large one.
pub(crate) fn saturated(number: u64) -> usize {
    number.try_into().unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Read};

    use super::*;

    #[test]
    fn primitives_survive_any_split_and_leave_what_follows_unread() {
        let lengths = [0, 63, 64, 16_383, 16_384, u64::from(u32::MAX), 1 << 32, u64::MAX];
        let integers = [0, -128, 128, -32_769, i64::from(i32::MAX), 1 << 31, i64::MIN];
        let strings = [Vec::new(), b"007".to_vec(), b"abc".repeat(1000)];
        let mut out = Output::in_memory(true);
        lengths.iter().for_each(|&length| out.length(length));
        integers.iter().for_each(|&integer| out.integer(integer));
        strings.iter().for_each(|string| out.string(string));
        let bytes = out.into_bytes();
        assert!(bytes.len() < 300);

        for capacity in [1, 2, 7, 4096] {
            let mut source = BufReader::with_capacity(capacity, bytes.chain(&b"rest"[..]));
            let mut input = Input::from_stream(&mut source).summed();
            for length in lengths {
                assert_eq!(input.length().unwrap(), length);
            }
            for integer in integers {
                assert_eq!(input.owned_string().unwrap(), integer.to_string().as_bytes());
            }
            for string in &strings {
                assert_eq!(&input.owned_string().unwrap(), string);
            }
            assert_eq!(input.sum(), CRC_64.checksum(&bytes));
            drop(input);
            assert_eq!(std::io::read_to_string(source).unwrap(), "rest");
        }
    }

    #[test]
    fn a_declared_length_reserves_nothing() {
        for bytes in
            [&b"\x81\x7f\xff\xff\xff\xff\xff\xff\xffx"[..], b"\xc3\x01\x80\xff\xff\xff\xffx"]
        {
            assert!(Input::from_slice(bytes).owned_string().is_err());
            assert!(Input::from_stream(&mut { bytes }).owned_string().is_err());
        }
    }
}
