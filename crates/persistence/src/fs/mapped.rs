//! Memory-mapped files whose read failures are errors and not SIGBUS.

use std::fs::File;
use std::io;

use super::Mapping;

#[cfg(target_os = "linux")]
pub(super) fn map(file: &File) -> io::Result<Option<Box<dyn Mapping>>> {
    use std::ops::Range;

    use memmap2::{Advice, Mmap};

    struct Mapped(Mmap);

    impl Mapping for Mapped {
        fn size(&self) -> usize {
            self.0.len()
        }

        fn read(&self, range: Range<usize>) -> io::Result<&[u8]> {
            if !range.is_empty() {
                self.0.advise_range(Advice::PopulateRead, range.start, range.len())?;
            }
            Ok(&self.0[range])
        }
    }

    // SAFETY: the file must not change while it is mapped. Only snapshots are mapped, and a
    // snapshot gets its name once it is complete, and is replaced by a rename, never rewritten.
    let Ok(mapped) = unsafe { Mmap::map(file) }.map(Mapped) else { return Ok(None) };
    // Kernels before 5.14 cannot populate a mapping.
    Ok(mapped.read(0..mapped.size().min(1)).is_ok().then(|| Box::new(mapped) as _))
}

/// Only Linux can report a failure to read a mapped page.
#[cfg(not(target_os = "linux"))]
pub(super) fn map(_: &File) -> io::Result<Option<Box<dyn Mapping>>> {
    Ok(None)
}

#[cfg(target_os = "linux")]
#[test]
fn a_mapping_reads_like_the_file_and_reports_missing_pages() {
    let bytes: Vec<u8> = (0..200_000_u32).map(|n| (n % 251) as u8).collect();
    let mut file = tempfile::tempfile().unwrap();
    io::Write::write_all(&mut file, &bytes).unwrap();
    let Some(mapping) = map(&file).unwrap() else {
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
        let version: Vec<u32> = release.split('.').map_while(|part| part.parse().ok()).collect();
        return assert!(version[..] < [5, 14][..], "Linux {release} can populate a mapping");
    };
    for range in [0..0, 0..1, 4095..4097, 7..200_000, 200_000..200_000] {
        assert_eq!(mapping.read(range.clone()).unwrap(), &bytes[range]);
    }
    file.set_len(10).unwrap();
    assert!(mapping.read(150_000..160_000).is_err());
}
