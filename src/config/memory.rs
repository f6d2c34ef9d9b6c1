//! How much memory the machine has, which the default limits follow.

use nix::libc::{_SC_PAGESIZE, _SC_PHYS_PAGES, sysconf};

use crate::util::fs::MEGABYTE;

pub fn of_machine_mb() -> u64 {
    // SAFETY: it only returns a number.
    let [pages, page_bytes] = [_SC_PHYS_PAGES, _SC_PAGESIZE].map(|name| unsafe { sysconf(name) }.max(0) as u64);
    pages * page_bytes / MEGABYTE
}
