//! A cache hint behind a safe function.

#![allow(unsafe_code)]

/// Asks the processor to start loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes no memory, and every x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// As [`prefetch`], for every cache line of a value.
#[inline(always)]
pub fn prefetch_whole<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    (0..=size_of::<T>().div_ceil(64)).for_each(|line| prefetch(start.wrapping_add(line * 64)));
}

#[test]
fn any_address_is_harmless() {
    let bytes = [7_u8; 4];
    for address in [std::ptr::null(), bytes.as_ptr(), bytes.as_ptr().wrapping_add(1 << 40)] {
        prefetch(address);
    }
    assert_eq!(bytes, [7; 4]);
}
