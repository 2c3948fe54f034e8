//! The thread that is waiting for the keeper's answer: its memory, and its view of paths.

use std::ffi::{CStr, OsStr};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, open, openat, openat2};
use nix::sys::stat::Mode;
use nix::sys::uio::pread;

const HANDLE: OFlag = OFlag::O_PATH.union(OFlag::O_CLOEXEC);

pub struct Caller {
    /// Its folder in /proc, which can never come to mean another process.
    folder: OwnedFd,
}

impl Caller {
    pub fn open(listener: BorrowedFd<'_>, call: &libc::seccomp_notif) -> nix::Result<Self> {
        let folder = open(format!("/proc/{}", call.pid).as_str(), HANDLE, Mode::empty())?;
        // While the call is still waiting, its pid cannot have been reused.
        // SAFETY: this request reads one `u64`.
        Errno::result(unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw const call.id)
        })?;
        Ok(Self { folder })
    }

    /// Reads until `buffer` is full or the mapping ends.
    fn read<'a>(&self, address: u64, buffer: &'a mut [u8]) -> nix::Result<&'a [u8]> {
        let memory = openat(&self.folder, "mem", OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty())?;
        let length = pread(memory, buffer, address as i64).map_err(|_| Errno::EFAULT)?;
        Ok(&buffer[..length])
    }

    pub fn bytes<const N: usize>(&self, address: u64) -> nix::Result<[u8; N]> {
        self.read(address, &mut [0; N])?.try_into().map_err(|_| Errno::EFAULT)
    }

    pub fn path(&self, address: u64) -> nix::Result<Vec<u8>> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let path = CStr::from_bytes_until_nul(self.read(address, &mut buffer)?);
        Ok(path.map_err(|_| Errno::ENAMETOOLONG)?.to_bytes().to_vec())
    }

    /// The file behind one of its descriptors, or its current folder.
    pub fn descriptor(&self, fd: RawFd) -> nix::Result<OwnedFd> {
        let name = if fd == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{fd}") };
        openat(&self.folder, name.as_str(), HANDLE, Mode::empty())
            .map_err(|error| if error == Errno::ENOENT { Errno::EBADF } else { error })
    }

    /// The file that an `*at` call with these arguments would find.
    pub fn find(&self, base: RawFd, path: &[u8], flags: i32) -> nix::Result<OwnedFd> {
        let follow = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let path = Path::new(OsStr::from_bytes(path));
        let (base, path, bare) = match through_descriptor(path) {
            Some((fd, rest)) => (fd, rest, follow),
            None if path.is_absolute() => (libc::AT_FDCWD, path, false),
            None => (base, path, flags & libc::AT_EMPTY_PATH != 0),
        };
        let base = self.descriptor(base)?;
        if bare && path.as_os_str().is_empty() {
            return Ok(base);
        }
        // Links in /proc would be followed with the keeper's rights, into other processes' mounts.
        let how = OpenHow::new().resolve(ResolveFlag::RESOLVE_NO_MAGICLINKS);
        openat2(base, path, how.flags(if follow { HANDLE } else { HANDLE | OFlag::O_NOFOLLOW }))
    }
}

/// Splits `/proc/self/fd/3/rest`, which libc uses to change a file that it holds by a handle.
fn through_descriptor(path: &Path) -> Option<(RawFd, &Path)> {
    let prefixes = ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];
    let mut rest = prefixes.iter().find_map(|prefix| path.strip_prefix(prefix).ok())?.iter();
    Some((rest.next()?.to_str()?.parse().ok()?, rest.as_path()))
}
