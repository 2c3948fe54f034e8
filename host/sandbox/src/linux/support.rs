//! What this kernel can enforce.

use std::{env, io, ptr};

use crate::Support;

const ABI_CAP: &str = "OPENCLAW_LANDLOCK_ABI";
/// The newest ABI whose rights this crate has been checked against.
const NEWEST_ABI: u32 = 9;

/// The Landlock ABI in effect: the kernel's, or less if the environment caps it. 0 means none.
pub fn landlock_abi() -> io::Result<u32> {
    const CREATE_RULESET_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory, and only returns the version.
    let kernel = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, CREATE_RULESET_VERSION)
    };
    let cap = match env::var_os(ABI_CAP).filter(|cap| !cap.is_empty()) {
        None => NEWEST_ABI,
        Some(cap) => cap.to_string_lossy().trim().parse().map_err(|_| {
            io::Error::other(format!("{ABI_CAP} is {cap:?}; set it to a whole number, or unset it"))
        })?,
    };
    Ok(u32::try_from(kernel).unwrap_or(0).min(cap).min(NEWEST_ABI))
}

pub fn support() -> Support {
    Support { landlock_abi: landlock_abi().unwrap_or(0), protections: Vec::new() }
}
