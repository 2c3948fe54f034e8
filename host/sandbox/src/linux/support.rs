//! What this kernel can enforce.

use std::{env, io, ptr};

use super::confine::since;
use crate::{Protection, Support};

const ABI_CAP: &str = "OPENCLAW_LANDLOCK_ABI";

/// The Landlock ABI in effect: the kernel's, or less if the environment caps it. 0 means none.
pub fn landlock_abi() -> io::Result<u32> {
    const CREATE_RULESET_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory, and only returns the version.
    let kernel = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, CREATE_RULESET_VERSION)
    };
    let cap = match env::var_os(ABI_CAP).filter(|cap| !cap.is_empty()) {
        None => u32::MAX,
        Some(cap) => cap.to_string_lossy().trim().parse().map_err(|_| {
            io::Error::other(format!("{ABI_CAP} is {cap:?}; set it to a whole number, or unset it"))
        })?,
    };
    Ok(u32::try_from(kernel).unwrap_or(0).min(cap))
}

pub fn support() -> Support {
    let abi = landlock_abi().unwrap_or(0);
    let by_keeper_before = |first| if abi >= first { "by Landlock" } else { "by seccomp and the keeper" };
    let protections = [
        ("reading and writing files", 1, "by Landlock"),
        ("truncating files", 1, by_keeper_before(since::TRUNCATION)),
        ("modes, owners and times of files", 1, "by seccomp and the keeper"),
        ("the network and Unix sockets", 1, "by seccomp"),
        ("other processes' memory", 1, "by Landlock and seccomp"),
        ("signals to other processes", 1, by_keeper_before(since::SIGNALS)),
        (
            "reserving TCP ports",
            since::PORTS,
            if abi >= since::PORTS {
                "by Landlock"
            } else {
                "before Linux 6.7, a plugin with the network can occupy a port, though not accept on it"
            },
        ),
    ];
    let describe = |(protection, first, note)| Protection {
        protection,
        enforced: abi >= first,
        note: if abi == 0 { "there is no Landlock, so sandboxed plugins do not start" } else { note },
    };
    Support { landlock_abi: abi, protections: protections.map(describe).into() }
}
