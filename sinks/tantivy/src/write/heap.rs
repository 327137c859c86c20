//! Gives freed memory back to the system.

/// tantivy starts new threads at each commit. glibc may give them other heaps than the last ones had, and keeps what
/// those have freed, so without this the process grows by tens of megabytes for each heap.
pub fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code)]
    // SAFETY: it takes no pointer, and locks each heap while it works.
    unsafe {
        libc::malloc_trim(0);
    }
}
