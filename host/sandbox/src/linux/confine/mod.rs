//! Confining a process: no capabilities, Landlock for files and signals, seccomp for the rest.

mod bpf;
mod syscalls;
mod system;

use std::error::Error;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope,
};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};
use nix::sys::prctl;

use crate::grants::Grants;
use crate::launch::Confine;
use crate::wire::{Confinement, Failure, Step};
pub use bpf::can_ask_keeper;

/// The Landlock ABIs from which the kernel itself governs these.
pub const ABI_MOVES: u32 = 2;
pub const ABI_TRUNCATION: u32 = 3;
pub const ABI_SIGNALS: u32 = 6;

/// A confinement whose paths are worked out.
pub struct Plan<'a> {
    confinement: &'a Confinement,
    grants: Grants,
}

impl<'a> Plan<'a> {
    /// Runs in the keeper, which gives up its own privileges here: it is going to act for the program,
    /// and must be able to do no more than the program's user.
    pub fn prepare(confinement: &'a Confinement) -> Result<Self, Failure> {
        drop_privileges().step("give up privileges")?;
        let grants =
            Grants::new(confinement, system::readable(), system::writable(confinement.shared_memory));
        Ok(Self { confinement, grants })
    }

    pub fn into_writable(self) -> Vec<PathBuf> {
        self.grants.write
    }

    fn restrict_files(&self, own_folder: &File) -> Result<(), Box<dyn Error>> {
        let abi = ABI::from(self.confinement.abi as i32);
        let all = AccessFs::from_all(abi);
        let read = AccessFs::from_read(abi);
        let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix);

        let mut ruleset =
            Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
        if self.confinement.abi >= ABI_SIGNALS {
            ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
        }
        let mut ruleset = ruleset.create()?.add_rule(PathBeneath::new(own_folder, read))?;
        let Grants { list, read: readable, write: writable, system_write } = &self.grants;
        for (paths, access) in
            [(list, AccessFs::ReadDir.into()), (readable, read), (writable, write), (system_write, write)]
        {
            for rule in paths.iter().filter_map(|path| rule(path, access, abi)) {
                ruleset = ruleset.add_rule(rule)?;
            }
        }
        ruleset.restrict_self()?;
        Ok(())
    }
}

impl Confine for Plan<'_> {
    /// Confines this process for good. Returns what the keeper must hold: the process's folder in
    /// /proc, whose rule lapses if the kernel forgets the inode, and then the seccomp listener, if any.
    fn enter(&self) -> Result<Vec<OwnedFd>, Failure> {
        let own_folder = File::open("/proc/self").step("open /proc/self")?;
        self.restrict_files(&own_folder).step("apply the Landlock rules")?;
        let listener = bpf::install(&syscalls::rules(self.confinement)).step("apply the seccomp filter")?;
        Ok([own_folder.into()].into_iter().chain(listener).collect())
    }
}

/// A path that cannot be opened grants nothing. Paths arrive resolved, so a symlink in one was put
/// there since, and is not followed.
fn rule(path: &Path, access: BitFlags<AccessFs>, abi: ABI) -> Option<PathBeneath<File>> {
    let how =
        OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
    let file = File::from(openat2(AT_FDCWD, path, how).ok()?);
    let access = if file.metadata().ok()?.is_dir() { access } else { access & AccessFs::from_file(abi) };
    Some(PathBeneath::new(file, access))
}

/// With `no_new_privs`, not even root's `exec` brings back a capability that was not held.
fn drop_privileges() -> nix::Result<()> {
    const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
    prctl::set_no_new_privs()?;
    let (mut this_process, none) = ([CAPABILITY_VERSION_3, 0], [0u32; 6]);
    // SAFETY: the arrays have the layout of capset's header and of its two sets of three masks.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, this_process.as_mut_ptr(), none.as_ptr()) })?;
    Ok(())
}
