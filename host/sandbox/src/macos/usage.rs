//! Measuring a tree.

use std::mem;
use std::time::Duration;

use super::family::Family;
use crate::Usage;

unsafe extern "C" {
    /// Writes a numerator and a denominator. The libc crate has deprecated its own declaration.
    safe fn mach_timebase_info(ratio: &mut [u32; 2]) -> libc::c_int;
}

pub struct Meter {
    pub program_runs: bool,
    program: i32,
    family: Family,
    cpu: Duration,
}

impl Meter {
    pub fn new(_keeper: i32, program: i32) -> Self {
        Self { program_runs: true, program, family: Family::new(program), cpu: Duration::ZERO }
    }

    pub fn sample(&mut self) -> Usage {
        let members = self.family.look();
        self.program_runs = members.contains(&self.program);
        let (mut memory_bytes, mut ticks) = (0, 0);
        for used in members.iter().filter_map(|&pid| resources(pid)) {
            memory_bytes += used.ri_phys_footprint;
            ticks +=
                used.ri_user_time + used.ri_system_time + used.ri_child_user_time + used.ri_child_system_time;
        }
        // An orphan takes its time with it when it ends, and the total must not fall.
        self.cpu = self.cpu.max(duration(ticks));
        Usage { memory_bytes, processes: members.len() as u32, cpu: self.cpu }
    }

    pub fn after_exit(&self) -> Usage {
        Usage { cpu: self.cpu, ..Usage::default() }
    }
}

fn resources(pid: i32) -> Option<libc::rusage_info_v2> {
    // SAFETY: a zeroed `rusage_info_v2` is valid, and it is what this flavour fills in.
    unsafe {
        let mut info: libc::rusage_info_v2 = mem::zeroed();
        (libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, (&raw mut info).cast()) == 0).then_some(info)
    }
}

/// A tick is a nanosecond on Intel, and longer on Apple silicon.
fn duration(ticks: u64) -> Duration {
    let mut ratio = [1, 1];
    mach_timebase_info(&mut ratio);
    Duration::from_nanos(ticks) * ratio[0] / ratio[1]
}
