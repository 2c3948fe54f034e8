//! A global allocator for processes that handle large payloads.
//!
//! Most of the cost of a fresh buffer of megabytes is its page faults. Here each has a mapping of its
//! own, on huge pages where Linux has them to give, and so also goes back to the system when it is freed.

#[cfg(not(target_os = "linux"))]
pub use std::alloc::System as Allocator;

#[cfg(target_os = "linux")]
pub use linux::Allocator;

#[cfg(target_os = "linux")]
mod linux {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ptr;

    const HUGE_PAGE_BYTES: usize = 2 << 20;
    /// Every mapping is aligned to at least this.
    const PAGE_BYTES: usize = 4096;

    pub struct Allocator;

    /// The length of the block's own mapping, if it has one.
    fn mapped(size: usize, layout: Layout) -> Option<usize> {
        (size >= HUGE_PAGE_BYTES && layout.align() <= PAGE_BYTES)
            .then(|| size.next_multiple_of(HUGE_PAGE_BYTES))
    }

    fn map(length: usize) -> *mut u8 {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new. Advice that is refused, or has no mapping to apply to, does nothing.
        unsafe {
            let block = libc::mmap(ptr::null_mut(), length, access, kind, -1, 0);
            libc::madvise(block, length, libc::MADV_HUGEPAGE);
            or_null(block)
        }
    }

    fn or_null(block: *mut libc::c_void) -> *mut u8 {
        if block == libc::MAP_FAILED { ptr::null_mut() } else { block.cast() }
    }

    // SAFETY: a block's layout says which side it came from, and it goes back to the same one.
    unsafe impl GlobalAlloc for Allocator {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            mapped(layout.size(), layout).map_or_else(|| unsafe { System.alloc(layout) }, map)
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            mapped(layout.size(), layout).map_or_else(|| unsafe { System.alloc_zeroed(layout) }, map)
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            match mapped(layout.size(), layout) {
                Some(length) => _ = unsafe { libc::munmap(block.cast(), length) },
                None => unsafe { System.dealloc(block, layout) },
            }
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            match (mapped(layout.size(), layout), mapped(size, layout)) {
                (None, None) => unsafe { System.realloc(block, layout, size) },
                (Some(old), Some(new)) => {
                    or_null(unsafe { libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE) })
                }
                _ => unsafe {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                },
            }
        }
    }
}
