//! Which system calls a confined program may make.

#[allow(clippy::wildcard_imports)]
use libc::*;
use nix::errno::Errno;

use super::bpf::{Rules, Verdict, equals, has_bits, masked};
use super::since;
use crate::linux::wire::Confinement;

const DENIED: Verdict = Verdict::Fail(Errno::EACCES);
const FORBIDDEN: Verdict = Verdict::Fail(Errno::EPERM);
/// Programs take this as their cue to use an older call, which can be judged.
const ABSENT: Verdict = Verdict::Fail(Errno::ENOSYS);

pub const SYS_FCHMODAT2: c_long = 452;
/// `which` for one process, in `ioprio_set`.
const IOPRIO_PROCESS: i32 = 1;

/// Calls that only x86-64 still has, beside their `*at` forms.
macro_rules! on_x86 {
    ($($call:expr),*) => {{
        #[cfg(target_arch = "x86_64")]
        let calls = &[$($call),*];
        #[cfg(not(target_arch = "x86_64"))]
        let calls = &[];
        calls
    }};
}

/// Without a keeper to ask, whatever it would have judged is forbidden.
pub fn rules(confinement: &Confinement, has_broker: bool) -> Rules {
    let (mut rules, ask) = (Rules::default(), if has_broker { Verdict::AskKeeper } else { FORBIDDEN });
    sockets(&mut rules, confinement);
    files(&mut rules, confinement.abi, ask, has_broker);
    processes(&mut rules, confinement.abi, ask);
    kernel(&mut rules);
    rules
}

fn sockets(rules: &mut Rules, &Confinement { network, listen, .. }: &Confinement) {
    let kind = |kind| masked(1, 0xf, kind);
    for family in [AF_INET, AF_INET6] {
        if network || listen {
            rules.when(SYS_socket, &[equals(0, family), kind(SOCK_STREAM)], Verdict::Allow);
        }
        if network {
            rules.when(SYS_socket, &[equals(0, family), kind(SOCK_DGRAM)], Verdict::Allow);
        }
    }
    if network {
        // Lists the machine's addresses.
        rules.when(SYS_socket, &[equals(0, AF_NETLINK), equals(2, NETLINK_ROUTE)], Verdict::Allow);
    } else {
        rules.always(&[SYS_connect], DENIED);
        for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
            rules.when(call, &[has_bits(flags, MSG_FASTOPEN)], DENIED);
        }
    }
    // A datagram pair could be aimed at any named socket.
    for pair in [SOCK_STREAM, SOCK_SEQPACKET] {
        rules.when(SYS_socketpair, &[equals(0, AF_UNIX), kind(pair)], Verdict::Allow);
    }
    rules.always(&[SYS_socket, SYS_socketpair], DENIED);
    if !listen {
        rules.always(&[SYS_listen], DENIED);
    }
}

fn files(rules: &mut Rules, abi: u32, ask: Verdict, has_broker: bool) {
    rules.always(&[SYS_fchmod, SYS_fchmodat, SYS_FCHMODAT2, SYS_fchown, SYS_fchownat, SYS_utimensat], ask);
    rules.always(on_x86![SYS_chmod, SYS_chown, SYS_lchown], ask);
    rules.always(on_x86![SYS_utime, SYS_utimes, SYS_futimesat], ABSENT);
    let attributes =
        [SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr];
    rules.always(&attributes, Verdict::Fail(Errno::EOPNOTSUPP));
    // Setting flags, extended flags, the generation and verity; then typing into a terminal.
    for request in [0x4008_6602_u32, 0x401c_5820, 0x4008_7602, 0x4080_6685, 0x5412, 0x541c] {
        rules.when(SYS_ioctl, &[equals(1, request)], FORBIDDEN);
    }
    // A lease would make others wait to open a file.
    rules.when(SYS_fcntl, &[equals(1, F_SETLEASE)], DENIED);

    // Its flags are behind a pointer.
    rules.always(&[SYS_openat2], ABSENT);
    let opens: &[(c_long, u32)] = on_x86![(SYS_open, 1)];
    for &(call, flags) in opens.iter().chain(&[(SYS_openat, 2)]) {
        for creates in [O_CREAT, O_TMPFILE] {
            rules.when(call, &[has_bits(flags, creates), has_bits(flags + 1, S_ISUID as i32)], FORBIDDEN);
        }
        if abi < since::TRUNCATION {
            for not_writing in [O_RDONLY, 3] {
                rules.when(call, &[masked(flags, O_TRUNC | 3, O_TRUNC | not_writing)], DENIED);
            }
        }
    }
    let makers: &[(c_long, u32)] = on_x86![(SYS_creat, 1), (SYS_mknod, 1)];
    for &(call, mode) in makers.iter().chain(&[(SYS_mknodat, 2)]) {
        rules.when(call, &[has_bits(mode, S_ISUID as i32)], FORBIDDEN);
    }
    if abi < since::TRUNCATION {
        rules.always(&[SYS_truncate], ask);
    }
    if abi < since::MOVING_FILES && has_broker {
        rules.always(&[SYS_renameat, SYS_renameat2, SYS_linkat], ask);
        rules.always(on_x86![SYS_rename, SYS_link], ask);
    }
}

fn processes(rules: &mut Rules, abi: u32, ask: Verdict) {
    for call in
        [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr]
    {
        rules.when(call, &[equals(0, 0)], Verdict::Allow);
        rules.always(&[call], ask);
    }
    for (call, one_process) in [(SYS_setpriority, PRIO_PROCESS as i32), (SYS_ioprio_set, IOPRIO_PROCESS)] {
        rules.when(call, &[equals(0, one_process), equals(1, 0)], Verdict::Allow);
        rules.when(call, &[equals(0, one_process)], ask);
        rules.always(&[call], FORBIDDEN);
    }
    if abi < since::SIGNALS {
        rules.always(&[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo], ask);
        rules.always(&[SYS_pidfd_send_signal], ABSENT);
        // F_SETOWN_EX, FIOSETOWN and SIOCSPGRP aim a descriptor's signals as F_SETOWN does.
        for (call, request) in
            [(SYS_fcntl, F_SETOWN), (SYS_fcntl, 15), (SYS_ioctl, 0x8901), (SYS_ioctl, 0x8902)]
        {
            rules.when(call, &[equals(1, request)], FORBIDDEN);
        }
    }
    let meddling =
        [SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise, SYS_pidfd_getfd];
    rules.always(&meddling, FORBIDDEN);
    rules.always(&[SYS_kcmp, SYS_migrate_pages, SYS_move_pages, SYS_setns], FORBIDDEN);
    // Without capabilities, every other namespace needs this one first.
    for call in [SYS_clone, SYS_unshare] {
        rules.when(call, &[has_bits(0, CLONE_NEWUSER)], FORBIDDEN);
    }
    rules.always(&[SYS_clone3], ABSENT);
}

/// What is shared with the user's other processes, or goes round the rules above.
fn kernel(rules: &mut Rules) {
    rules.always(&[SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register], ABSENT);
    rules.always(&[SYS_keyctl, SYS_add_key, SYS_request_key, SYS_mq_open, SYS_mq_unlink], FORBIDDEN);
    rules.always(
        &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl],
        FORBIDDEN,
    );
    rules.always(&[SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl], FORBIDDEN);
    rules.always(&[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog, SYS_fanotify_init], FORBIDDEN);
    rules.always(&[SYS_open_by_handle_at], FORBIDDEN);
}
