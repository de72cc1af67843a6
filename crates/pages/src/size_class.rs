//! Allocator rounding, so that byte counts match what the process really holds.
//!
//! Up to 16 KB the classes are those of `redkite-slabs`: steps of 16 bytes, and then sixteen a
//! doubling, each stretched to take what its slab would leave over. Beyond that they are the four
//! a doubling that mimalloc, jemalloc and tcmalloc share.

/// The bytes of the slab that blocks of one class are cut from.
pub const SLAB_BYTES: usize = 64 << 10;
/// The size of the largest class that lives in slabs.
pub const MAX_SLAB_BLOCK: usize = 16 << 10;

const GRAIN: usize = 16;
const CACHE_LINE: usize = 64;

/// The classes that live in slabs, ascending.
pub const SIZE_CLASSES: &[u16] = &{
    let mut sizes = [0; class_count()];
    let (mut class, mut size) = (0, 0);
    while class < sizes.len() {
        size = next_class(size);
        sizes[class] = size as u16;
        class += 1;
    }
    sizes
};

/// For each number of grains, its class.
const CLASS_OF_GRAINS: &[u8; MAX_SLAB_BLOCK / GRAIN + 1] = &{
    let mut classes = [0; MAX_SLAB_BLOCK / GRAIN + 1];
    let (mut grains, mut class) = (0, 0);
    while grains < classes.len() {
        class += (grains * GRAIN > SIZE_CLASSES[class] as usize) as usize;
        classes[grains] = class as u8;
        grains += 1;
    }
    classes
};

const fn next_class(size: usize) -> usize {
    let step = if size < 16 * GRAIN { GRAIN } else { 1 << (size.ilog2() - 4) };
    let next = (size + 1).next_multiple_of(step);
    if next < 16 * CACHE_LINE {
        return next;
    }
    SLAB_BYTES / (SLAB_BYTES / next) / CACHE_LINE * CACHE_LINE
}

const fn class_count() -> usize {
    let (mut count, mut size) = (0, 0);
    while size < MAX_SLAB_BLOCK {
        (count, size) = (count + 1, next_class(size));
    }
    count
}

/// The index in [`SIZE_CLASSES`] of the smallest class that holds `size` bytes, if any does.
#[inline]
pub const fn size_class(size: usize) -> Option<usize> {
    if size <= MAX_SLAB_BLOCK { Some(CLASS_OF_GRAINS[size.div_ceil(GRAIN)] as usize) } else { None }
}

/// The bytes that an allocation of `size` occupies.
///
/// ```
/// assert_eq!(redkite_pages::allocated(1030), 1088);
/// ```
#[inline]
pub const fn allocated(size: usize) -> usize {
    match size_class(size) {
        _ if size == 0 => 0,
        Some(class) => SIZE_CLASSES[class] as usize,
        None => coarse(size),
    }
}

/// What to allocate for `size` bytes that will go on growing: one of four classes a doubling, so
/// that they move seldom. Past 4 KB the classes are far enough apart as they are.
///
/// ```
/// assert_eq!(redkite_pages::roomy(1030), 1280);
/// ```
#[inline]
pub const fn roomy(size: usize) -> usize {
    if size <= 4096 { allocated(coarse(size)) } else { allocated(size) }
}

/// Very large allocations are mapped, and only the pages that they touch are resident.
#[inline]
const fn coarse(size: usize) -> usize {
    let step = match size {
        0..=128 => GRAIN,
        129..=0x8_0000 => 1 << ((size - 1).ilog2() - 2),
        _ => 4096,
    };
    (size + step - 1) & !(step - 1)
}

#[test]
fn rounding_is_tight_and_settles_at_once() {
    for size in 1..3 * MAX_SLAB_BLOCK {
        let (tight, roomy) = (allocated(size), roomy(size));
        assert!(size <= tight && tight <= roomy, "{size}");
        assert_eq!((allocated(tight), allocated(roomy)), (tight, roomy));
        assert!(size > 4096 || tight - size < (size / 12).max(GRAIN), "{size}");
    }
}
