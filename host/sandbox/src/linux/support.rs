//! What this kernel can enforce.

use std::{env, io, ptr};

use super::confine::{ABI_MOVES, ABI_SIGNALS, ABI_TRUNCATION, can_ask_keeper};
use crate::{Protection, SpawnError, Support};

const ABI_CAP: &str = "OPENCLAW_LANDLOCK_ABI";
/// The newest ABI whose rights this crate has been checked against.
const NEWEST_ABI: u32 = 9;

/// The Landlock ABI in effect: the kernel's, or less if the environment caps it. 0 means none.
fn landlock_abi() -> io::Result<u32> {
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

/// The Landlock ABI to confine with, or why nothing can be confined.
pub fn require_confinement() -> Result<u32, SpawnError> {
    Some(landlock_abi()?).filter(|&abi| abi > 0).ok_or(SpawnError::NoLandlock)
}

/// What a confined tree is held to on this machine.
pub fn support() -> Support {
    // A cap that cannot be read stops every confined start, as a missing Landlock does.
    let abi = landlock_abi().unwrap_or(0);
    let keeper = can_ask_keeper();
    let since = |first, by_keeper, without_keeper| match (abi >= first, keeper) {
        (true, _) => "by Landlock",
        (false, true) => by_keeper,
        (false, false) => without_keeper,
    };
    let confined = [
        ("file contents", since(ABI_MOVES, "by Landlock", "by Landlock; files cannot move between folders")),
        (
            "truncation",
            since(ABI_TRUNCATION, "by seccomp and the keeper", "by seccomp; `truncate` always fails"),
        ),
        (
            "file modes and times",
            if keeper {
                "by seccomp and the keeper"
            } else {
                "by seccomp; another supervisor holds the seccomp listener, so chmod and utime do nothing"
            },
        ),
        ("network", "by seccomp"),
        ("Unix sockets", "by seccomp"),
        (
            "signals",
            since(
                ABI_SIGNALS,
                "by seccomp and the keeper",
                "by seccomp; plugins cannot signal their children",
            ),
        ),
        ("other processes' memory", "by Landlock and seccomp"),
    ];
    let enforced = abi > 0;
    let missing = "needs Landlock; a plugin starts only with `sandbox: off`";
    let confined = confined.map(|(protection, note)| Protection {
        protection,
        enforced,
        note: if enforced { note } else { missing },
    });
    let always = [
        Protection::ENVIRONMENT,
        Protection { protection: "clean-up", enforced: true, note: "by the keeper" },
    ];
    Support {
        mechanism: format!("Landlock ABI {abi}"),
        refusal: (!enforced).then(|| SpawnError::NoLandlock.to_string()),
        landlock_abi: abi,
        protections: confined.into_iter().chain(always).collect(),
    }
}
