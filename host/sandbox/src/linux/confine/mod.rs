//! Confinement: Landlock for files, seccomp for the rest, and the keeper for what needs judgement.

mod bpf;
mod broker;
mod grants;
mod requests;
mod syscalls;

use std::io;
use std::os::fd::OwnedFd;

pub use broker::Broker;
use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope,
};
use nix::errno::Errno;

pub use self::grants::Grants;
use self::grants::Right;
use super::wire::{Confinement, Failure, Step};

/// The first Landlock ABI that does each thing. Below it, seccomp and the keeper stand in.
pub mod since {
    pub const MOVING_FILES: u32 = 2;
    pub const TRUNCATION: u32 = 3;
    pub const PORTS: u32 = 4;
    pub const SIGNALS: u32 = 6;
}

/// For the keeper, which acts on the program's behalf and must be able to do no more. With
/// `no_new_privs`, not even root gets capabilities back from an exec.
pub fn drop_privileges() -> nix::Result<()> {
    const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
    nix::sys::prctl::set_no_new_privs()?;
    let (mut header, none) = ([CAPABILITY_VERSION_3, 0], [0u32; 6]);
    // SAFETY: these have the layout of the header and of two sets of three masks.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) }).map(drop)
}

/// Confines this process for good. Returns the descriptor on which the [`Broker`] hears it, if any.
pub fn enter(confinement: &Confinement, grants: &Grants) -> Result<Option<OwnedFd>, Failure> {
    let own = Grants::of_this_process().step("open /proc/self")?;
    restrict(confinement, [grants, &own]).step("apply Landlock")?;
    let installed = match bpf::install(&syscalls::rules(confinement, true), true) {
        // A process can have one listener, and a container's manager may have taken it.
        Err(Errno::EBUSY) => bpf::install(&syscalls::rules(confinement, false), false),
        installed => installed,
    };
    installed.map_err(io::Error::from).step("apply seccomp")
}

fn restrict(confinement: &Confinement, grants: [&Grants; 2]) -> Result<(), RulesetError> {
    let abi = ABI::from(confinement.abi.min(since::SIGNALS) as i32);
    let guards_ports = confinement.abi >= since::PORTS && !confinement.listen;
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(abi))?;
    if guards_ports {
        ruleset = ruleset.handle_access(AccessNet::BindTcp)?;
    }
    if confinement.abi >= since::SIGNALS {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let mut ruleset = ruleset.create()?;
    if guards_ports {
        // Clients bind to port 0 to choose their address.
        ruleset = ruleset.add_rule(NetPort::new(0, AccessNet::BindTcp))?;
    }
    let devices = AccessFs::MakeChar | AccessFs::MakeBlock;
    for grant in grants.into_iter().flat_map(Grants::iter) {
        let access = match grant.right {
            Right::List => AccessFs::ReadDir.into(),
            Right::Read => AccessFs::from_read(abi),
            Right::Sink => AccessFs::from_file(abi),
            Right::Write => AccessFs::from_all(abi) & !devices,
        };
        let access = if grant.is_folder { access } else { access & AccessFs::from_file(abi) };
        ruleset = ruleset.add_rule(PathBeneath::new(&grant.file, access))?;
    }
    ruleset.restrict_self().map(drop)
}
