//! Whether new memory may come in transparent huge pages, which the allocator asks for.
//!
//! They make loading faster, and commands a little cheaper. But a client waits for the whole of a
//! 2 MB fault, which takes tens of milliseconds when the kernel or a hypervisor must find the memory.

/// Remembers what the kernel was last told, so that it can be set on every turn of the loop.
#[derive(Default)]
pub struct HugePages {
    is_disabled: bool,
}

impl HugePages {
    #[inline]
    pub fn set_disabled(&mut self, is_disabled: bool) {
        if std::mem::replace(&mut self.is_disabled, is_disabled) != is_disabled {
            #[cfg(target_os = "linux")]
            if let Err(error) = rustix::thread::disable_transparent_huge_pages(is_disabled) {
                tracing::warn!("Cannot apply disable-thp: {error}");
            }
        }
    }
}
