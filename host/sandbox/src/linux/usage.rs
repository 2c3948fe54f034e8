//! Measuring trees, at almost no cost while they are idle.
//!
//! A process that has used no CPU has neither grown nor forked, and its CPU clock takes one system
//! call to read. Only a tree whose clocks have moved is looked up in /proc.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::procfs;
use crate::Usage;

/// Trees that are polled in one round share one scan.
const SHORTEST_RESCAN: Duration = Duration::from_millis(100);
/// A pid is handed out a moment before its process shows in /proc, so a scan can miss it.
const LONGEST_RESCAN: Duration = Duration::from_secs(2);
/// After a measurement a tree rests this many times as long as it took, but a second at most.
const REST_FACTOR: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(1);
const MOST_DESCRIPTORS: usize = 4096;
/// `USER_HZ`, the unit of the times in /proc.
const TICK: Duration = Duration::from_millis(10);

static CENSUS: LazyLock<Mutex<Census>> = LazyLock::new(Mutex::default);

/// Who is whose child, for the whole machine.
#[derive(Default)]
struct Census {
    processes: HashMap<i32, Process>,
    children: HashMap<i32, Vec<i32>>,
    last_pid: Option<i32>,
    scanned: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Process {
    /// The inode of its folder in /proc, which tells it from an earlier process with the same pid.
    inode: u64,
    parent: i32,
}

impl Census {
    /// Scans if a process may have started. False means that one may have, and it is too soon.
    fn refresh(&mut self) -> bool {
        let age = self.scanned.map_or(Duration::MAX, |at| at.elapsed());
        let last_pid = procfs::last_pid();
        if last_pid == self.last_pid && age < LONGEST_RESCAN {
            return true;
        }
        if age < SHORTEST_RESCAN {
            return false;
        }
        self.last_pid = last_pid;
        self.scan();
        self.scanned = Some(Instant::now());
        true
    }

    fn scan(&mut self) {
        let present: HashMap<i32, u64> =
            procfs::numbered_entries("/proc").map(|(pid, entry)| (pid, entry.ino())).collect();
        let unchanged = |pid| self.processes.get(&pid).filter(|old| present.get(&pid) == Some(&old.inode));
        // A process gets a new parent only when the old one ends.
        let settled = |pid| unchanged(pid).filter(|old| old.parent == 0 || unchanged(old.parent).is_some());
        self.processes = present
            .iter()
            .filter_map(|(&pid, &inode)| {
                let parent =
                    settled(pid).map(|old| old.parent).or_else(|| Some(procfs::stat(pid)?.parent))?;
                Some((pid, Process { inode, parent }))
            })
            .collect();
        self.children.clear();
        for (&pid, process) in &self.processes {
            self.children.entry(process.parent).or_default().push(pid);
        }
    }

    fn descendants(&self, root: i32) -> Vec<i32> {
        let mut found = vec![root];
        let mut next = 0;
        while let Some(pid) = found.get(next) {
            found.extend(self.children.get(pid).into_iter().flatten().filter(|&&child| child != root));
            next += 1;
        }
        found.split_off(1)
    }
}

/// One tree's last measurement.
pub struct Meter {
    keeper: i32,
    program: i32,
    pub program_runs: bool,
    /// Each member's CPU clock, as read before the census was last known to be current.
    clocks: HashMap<i32, Duration>,
    rest_until: Instant,
    usage: Usage,
}

impl Meter {
    pub fn new(keeper: i32, program: i32) -> Self {
        Self {
            keeper,
            program,
            program_runs: true,
            clocks: HashMap::new(),
            rest_until: Instant::now(),
            usage: Usage::default(),
        }
    }

    pub fn after_exit(&self) -> Usage {
        Usage { cpu: self.usage.cpu, ..Usage::default() }
    }

    pub fn sample(&mut self) -> Usage {
        if Instant::now() < self.rest_until {
            return self.usage;
        }
        let clocks: HashMap<i32, Duration> =
            self.clocks.keys().filter_map(|&pid| Some((pid, cpu_clock(pid)?))).collect();
        if !clocks.is_empty() && clocks == self.clocks {
            return self.usage;
        }

        let (current, mut members) = {
            let mut census = CENSUS.lock();
            (census.refresh(), census.descendants(self.keeper))
        };
        if !members.contains(&self.program) {
            members.push(self.program);
        }
        let began = Instant::now();
        let members = self.measure(members);
        self.rest_until = Instant::now() + LONGEST_REST.min(began.elapsed() * REST_FACTOR);

        // A clock that was not read ahead of a current census vouches for nothing; no process has
        // the one put in its place, so the next poll looks again.
        let vouched = |pid| clocks.get(&pid).copied().filter(|_| current).unwrap_or(Duration::MAX);
        self.clocks = members.into_iter().map(|pid| (pid, vouched(pid))).collect();
        self.usage
    }

    /// Updates the usage, and returns the members that still exist.
    fn measure(&mut self, members: Vec<i32>) -> Vec<i32> {
        let members: Vec<_> = members.into_iter().filter_map(|pid| Some((pid, procfs::stat(pid)?))).collect();
        self.program_runs = members.iter().any(|(pid, stat)| *pid == self.program && !stat.is_zombie);
        let mut cpu =
            procfs::stat(self.keeper).map_or(Duration::ZERO, |stat| TICK * stat.reaped_ticks as u32);
        let mut total = Memory::default();
        let mut memfds = HashMap::new();
        for (pid, stat) in &members {
            cpu += cpu_clock(*pid).unwrap_or_default() + TICK * stat.reaped_ticks as u32;
            if members.len() > 1 && same_address_space(*pid, stat.parent) {
                continue;
            }
            let memory = memory_of(*pid, members.len() > 1).unwrap_or_default();
            total.private += memory.private;
            total.shared += memory.shared;
            memfds.extend(memfds_of(*pid));
        }
        self.usage = Usage {
            // A memfd that is mapped is in both figures.
            memory_bytes: total.private + total.shared.max(memfds.values().sum()),
            processes: members.len() as u32,
            // A process that is reaped during the measurement can be missed once.
            cpu: cpu.max(self.usage.cpu),
        };
        members.into_iter().map(|(pid, _)| pid).collect()
    }
}

fn cpu_clock(pid: i32) -> Option<Duration> {
    // How the kernel numbers a process's CPU clock; asking libc would cost a second system call.
    let clock = (!pid << 3) | 2;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the write.
    let found = unsafe { libc::clock_gettime(clock, &raw mut time) } == 0;
    found.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Between `vfork` and `exec`, a child reports all its parent's memory as its own.
fn same_address_space(pid: i32, other: i32) -> bool {
    const KCMP_VM: libc::c_int = 1;
    // SAFETY: this comparison takes no pointers.
    unsafe { libc::syscall(libc::SYS_kcmp, pid, other, KCMP_VM, 0, 0) == 0 }
}

#[derive(Default)]
struct Memory {
    private: u64,
    shared: u64,
}

/// `proportional` divides each page among the processes that map it. The kernel walks every page to
/// say that, so a lone process is spared it.
fn memory_of(pid: i32, proportional: bool) -> Option<Memory> {
    let parse = |path: String, [anonymous, swapped, shared]: [&str; 3]| {
        let text = procfs::read(&path)?;
        let bytes = |label| procfs::bytes_of(&text, label);
        Some(Memory { private: bytes(anonymous)? + bytes(swapped)?, shared: bytes(shared)? })
    };
    let resident = |id| parse(format!("/proc/{id}/status"), ["RssAnon:", "VmSwap:", "RssShmem:"]);
    proportional
        .then(|| parse(format!("/proc/{pid}/smaps_rollup"), ["Pss_Anon:", "SwapPss:", "Pss_Shmem:"]))
        .flatten()
        .or_else(|| resident(pid))
        // Once the first thread has ended, only the others show the process's memory.
        .or_else(|| procfs::numbered_entries(&format!("/proc/{pid}/task")).find_map(|(id, _)| resident(id)))
}

/// The size of each memfd that a process holds, by inode.
fn memfds_of(pid: i32) -> impl Iterator<Item = (u64, u64)> {
    procfs::numbered_entries(&format!("/proc/{pid}/fd"))
        .take(MOST_DESCRIPTORS)
        .map(|(_, entry)| entry.path())
        .filter(|fd| fs::read_link(fd).is_ok_and(|name| name.as_os_str().as_bytes().starts_with(b"/memfd:")))
        .filter_map(|fd| fs::metadata(fd).ok())
        .map(|file| (file.ino(), file.blocks() * 512))
}
