//! The processes that descend from a program. Any may vanish at any moment, so a failed call is an absence.

use std::collections::HashMap;
use std::mem;

/// From `<sys/proc_info.h>`.
const BY_GROUP: u32 = 2;
const BY_PARENT: u32 = 6;

/// Tells a process from an earlier one with the same pid.
type Birth = (u64, u64);

pub struct Family {
    program: i32,
    members: HashMap<i32, Birth>,
}

impl Family {
    pub fn new(program: i32) -> Self {
        Self { program, members: HashMap::new() }
    }

    /// The living members: the program's process group, those seen before, and all their descendants.
    pub fn look(&mut self) -> Vec<i32> {
        let known = mem::take(&mut self.members).into_iter().filter(|&(pid, born)| birth(pid) == Some(born));
        let mut pending: Vec<i32> = known.map(|(pid, _)| pid).chain(list(BY_GROUP, self.program)).collect();
        while let Some(pid) = pending.pop() {
            if let Some(born) = birth(pid)
                && self.members.insert(pid, born).is_none()
            {
                pending.extend(list(BY_PARENT, pid));
            }
        }
        self.members.keys().copied().collect()
    }
}

/// `None` for a process that has ended or is another user's.
fn birth(pid: i32) -> Option<Birth> {
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: a zeroed `proc_bsdinfo` is valid, and the call writes no more than `size` bytes.
    unsafe {
        let mut info: libc::proc_bsdinfo = mem::zeroed();
        let written = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size);
        (written == size && info.pbi_status != libc::SZOMB)
            .then_some((info.pbi_start_tvsec, info.pbi_start_tvusec))
    }
}

fn list(kind: u32, id: i32) -> Vec<i32> {
    let mut pids = vec![0; 64];
    loop {
        let size = size_of_val(&pids[..]) as libc::c_int;
        // SAFETY: the call writes no more than `size` bytes.
        let written = unsafe { libc::proc_listpids(kind, id as u32, pids.as_mut_ptr().cast(), size) };
        if written < size {
            // What was not written is still 0, which as a pid would mean the caller's own group.
            pids.retain(|&pid| pid > 0);
            return pids;
        }
        pids = vec![0; pids.len() * 4];
    }
}
