//! Whether this system enforces a profile.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::seatbelt::self_check;
use crate::{Protection, SpawnError, Support};

/// Only a pass is remembered, since a failure may be as brief as a full disk.
static PASSED: AtomicBool = AtomicBool::new(false);

/// The Landlock ABI, which is 0 here, or why nothing can be confined. The first call blocks for one
/// short process.
pub fn require_confinement() -> Result<u32, SpawnError> {
    if !PASSED.load(Ordering::Relaxed) {
        self_check::verify(|words| {
            Command::new(&words[0]).args(&words[1..]).env_clear().current_dir("/").output()
        })
        .map_err(SpawnError::SelfCheck)?;
        PASSED.store(true, Ordering::Relaxed);
    }
    Ok(0)
}

/// What a confined tree is held to on this machine.
pub fn support() -> Support {
    let refusal = require_confinement().err().map(|error| error.to_string());
    let enforced = refusal.is_none();
    let confined = |protection, note| Protection {
        protection,
        enforced,
        note: if enforced { note } else { "the self-check failed; a plugin starts only with `sandbox: off`" },
    };
    let mut protections =
        vec![confined("file contents", "by Seatbelt; the self-check was denied its decoys")];
    protections.extend(
        [
            "truncation",
            "file modes and times",
            "network",
            "Unix sockets",
            "signals",
            "other processes' memory",
        ]
        .map(|protection| confined(protection, "by Seatbelt; not covered by the self-check")),
    );
    protections.extend([
        Protection::ENVIRONMENT,
        Protection {
            protection: "clean-up",
            enforced: false,
            note: "a process that detaches itself can outlive its plugin",
        },
    ]);
    Support { mechanism: "Seatbelt".to_owned(), refusal, landlock_abi: 0, protections }
}
