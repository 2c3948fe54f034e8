//! The keeper's part in confinement: it judges the calls that Landlock does not see.
//!
//! A program can change a path after it has been read, so the keeper never lets a call on a file go
//! ahead. It opens the file, checks where that is, and makes the change itself.

use std::ffi::{CStr, OsStr};
use std::io::IoSliceMut;
use std::mem;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, RenameFlags, open, renameat2};
use nix::sys::stat::{FchmodatFlags, Mode, UtimensatFlags, fchmodat, utimensat};
use nix::sys::time::TimeSpec;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::{Gid, Pid, Uid, chown, getpgid, getpid, linkat, truncate};

use super::grants::{handle, real_path};
use super::requests::{self, Named, Request};
use crate::linux::procfs;

pub struct Broker {
    listener: OwnedFd,
    writable: Vec<PathBuf>,
}

enum Answer {
    Done,
    /// Safe only where all the arguments are numbers.
    GoAhead,
}

impl Broker {
    pub fn new(listener: OwnedFd, writable: Vec<PathBuf>) -> Self {
        Self { listener, writable }
    }

    /// Answers one call. It blocks unless the descriptor is readable.
    pub fn serve(&self) {
        // SAFETY: the kernel wants this plain structure zeroed.
        let mut asked: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: the request fills in exactly that structure.
        if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut asked) }
            < 0
        {
            return;
        }
        let caller = Caller { pid: Pid::from_raw(asked.pid as i32), writable: &self.writable };
        let (error, flags) =
            match requests::read(&asked.data).map_or(Err(Errno::ENOSYS), |it| caller.grant(it)) {
                Ok(Answer::Done) => (0, 0),
                Ok(Answer::GoAhead) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
                Err(errno) => (-(errno as i32), 0),
            };
        let answer = libc::seccomp_notif_resp { id: asked.id, val: 0, error, flags };
        // SAFETY: the request reads exactly that structure. It fails if the caller has gone.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    }
}

impl AsFd for Broker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

struct Caller<'a> {
    pid: Pid,
    writable: &'a [PathBuf],
}

impl Caller<'_> {
    fn grant(&self, request: Request) -> nix::Result<Answer> {
        match request {
            Request::Process(target) => return check_own(target).map(|()| Answer::GoAhead),
            Request::Mode(file, mode) => {
                // Never set-user-id or set-group-id.
                let mode = Mode::from_bits_truncate(mode & 0o1777);
                fchmodat(AT_FDCWD, &handle(&self.writable_file(file)?), mode, FchmodatFlags::FollowSymlink)
            }
            Request::Owner(file, user, group) => chown(
                &handle(&self.writable_file(file)?),
                Some(Uid::from_raw(user)),
                Some(Gid::from_raw(group)),
            ),
            Request::Times(file, address) => {
                let [read, written] = self.times(address)?;
                let file = self.writable_file(file)?;
                utimensat(AT_FDCWD, &handle(&file), &read, &written, UtimensatFlags::FollowSymlink)
            }
            Request::Truncate(file, length) => truncate(&handle(&self.writable_file(file)?), length),
            Request::Rename(from, to, flags) => {
                let (from, to) = (self.writable_entry(from)?, self.writable_entry(to)?);
                renameat2(&from.0, &from.1, &to.0, &to.1, RenameFlags::from_bits(flags).ok_or(Errno::EINVAL)?)
            }
            Request::Link(file, to) => {
                // As between two disks, which makes tools copy instead.
                let file = self
                    .writable_file(file)
                    .map_err(|it| if it == Errno::EACCES { Errno::EXDEV } else { it })?;
                let (folder, name) = self.writable_entry(to)?;
                linkat(AT_FDCWD, &handle(&file), &folder, &name, AtFlags::AT_SYMLINK_FOLLOW)
            }
        }
        .map(|()| Answer::Done)
    }

    fn writable_file(&self, named: Named) -> nix::Result<OwnedFd> {
        let (path, is_descriptor) = self.path(named)?;
        let follows = is_descriptor || named.flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        self.open_writable(&path, if follows { OFlag::empty() } else { OFlag::O_NOFOLLOW })
    }

    /// A folder, and a name in it.
    fn writable_entry(&self, named: Named) -> nix::Result<(OwnedFd, PathBuf)> {
        let (path, _) = self.path(named)?;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::EBUSY)?;
        Ok((self.open_writable(folder, OFlag::O_DIRECTORY)?, name.into()))
    }

    fn open_writable(&self, path: &Path, flags: OFlag) -> nix::Result<OwnedFd> {
        let file = open(path, flags | OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())?;
        let is_writable = |real: PathBuf| self.writable.iter().any(|folder| real.starts_with(folder));
        if real_path(&file).is_ok_and(is_writable) { Ok(file) } else { Err(Errno::EACCES) }
    }

    /// The path as the keeper must spell it, and whether it stands for an open descriptor.
    fn path(&self, named: Named) -> nix::Result<(PathBuf, bool)> {
        let process = PathBuf::from(format!("/proc/{}", self.pid));
        let start =
            if named.folder == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{}", named.folder) };
        let mut bytes = [0; libc::PATH_MAX as usize];
        if named.path != 0 {
            self.read(named.path, &mut bytes)?;
        }
        let given = CStr::from_bytes_until_nul(&bytes).map_err(|_| Errno::ENAMETOOLONG)?;
        let given = Path::new(OsStr::from_bytes(given.to_bytes()));
        match given.strip_prefix("/proc/self") {
            Ok(own) => Ok((process.join(own), false)),
            _ if !given.as_os_str().is_empty() => Ok((process.join(start).join(given), false)),
            _ if named.path == 0 || named.flags & libc::AT_EMPTY_PATH != 0 => Ok((process.join(start), true)),
            _ => Err(Errno::ENOENT),
        }
    }

    fn times(&self, address: u64) -> nix::Result<[TimeSpec; 2]> {
        if address == 0 {
            return Ok([TimeSpec::UTIME_NOW; 2]);
        }
        let mut words = [[0; 8]; 4];
        self.read(address, words.as_flattened_mut())?;
        let [read, read_nanos, written, written_nanos] = words.map(i64::from_ne_bytes);
        Ok([TimeSpec::new(read, read_nanos), TimeSpec::new(written, written_nanos)])
    }

    /// Stops early at the end of the caller's mapping.
    fn read(&self, address: u64, into: &mut [u8]) -> nix::Result<()> {
        let from = RemoteIoVec { base: address as usize, len: into.len() };
        process_vm_readv(self.pid, &mut [IoSliceMut::new(into)], &[from]).map(drop)
    }
}

/// The program began a session of its own, so a group that holds one of its processes holds no others.
fn check_own(target: i32) -> nix::Result<()> {
    let member = match target {
        0 => return Ok(()),
        -1 => return Err(Errno::EPERM),
        1.. => target,
        _ => {
            let is_member =
                |pid: &i32| getpgid(Some(Pid::from_raw(*pid))) == Ok(Pid::from_raw(target.wrapping_neg()));
            procfs::numbered("/proc").into_iter().find(is_member).ok_or(Errno::ESRCH)?
        }
    };
    let parent = |pid: &i32| procfs::stat(*pid).map(|stat| stat.parent);
    let mut ancestors = std::iter::successors(Some(parent(&member).ok_or(Errno::ESRCH)?), parent);
    if ancestors.any(|pid| pid == getpid().as_raw()) { Ok(()) } else { Err(Errno::EPERM) }
}
