//! A library that, when preloaded, gives a server a disk that takes 2 ms to sync and keeps nothing.
//! The measure `connections/always-slow-disk` compiles it.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::thread::sleep;
use std::time::Duration;

/// Stands in for the C library's function.
// SAFETY: taking the place of that function, whose signature this has, is the purpose.
#[unsafe(no_mangle)]
pub extern "C" fn fsync(_descriptor: c_int) -> c_int {
    sleep(Duration::from_millis(2));
    0
}

/// Stands in for the C library's function.
// SAFETY: as above.
#[unsafe(no_mangle)]
pub extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    fsync(descriptor)
}
