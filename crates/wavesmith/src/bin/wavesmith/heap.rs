//! Tunes glibc's allocator for a run of a few milliseconds, of which page faults would take a fifth.

const HUGE_PAGE: usize = 2 << 20;
/// Smaller blocks come from the heap, whose pages are used again, and not fresh from the system.
const LARGE_BLOCK: usize = 16 << 20;

/// Keeps freed memory for the next file, and asks for huge pages at the start of the heap.
#[allow(unsafe_code)]
pub fn prepare() {
    const PREPARED: usize = 6 * HUGE_PAGE;
    // SAFETY: these calls change only where later blocks come from. The one block that is
    // allocated here is never read or written.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGE_BLOCK as i32);
        let block = libc::malloc(PREPARED);
        if block.is_null() {
            return;
        }
        let unaligned = block.addr().next_multiple_of(HUGE_PAGE) - block.addr();
        libc::madvise(
            block.byte_add(unaligned),
            PREPARED - 2 * HUGE_PAGE,
            libc::MADV_HUGEPAGE,
        );
        // Only the part before the first huge page stays taken, so the next block starts there.
        std::hint::black_box(libc::realloc(block, unaligned.max(1)));
    }
}
