//! The system calls that would reach past Landlock, and what becomes of each.

use libc::*;
use nix::errno::Errno;

use super::bpf::{Action, NEWEST_CALL, Rules, arg};
use super::{ABI_MOVES, ABI_SIGNALS, ABI_TRUNCATION};
use crate::linux::broker::{ATTRIBUTE_CALLS, MOVE_CALLS, SIGNAL_CALLS, TUNING_CALLS};
use crate::wire::Confinement;

const FORBID: Action = Action::Fail(Errno::EPERM);
const DENY: Action = Action::Fail(Errno::EACCES);
/// For calls whose users fall back on an older one that the filter can see into.
const ABSENT: Action = Action::Fail(Errno::ENOSYS);

// These have one number on every architecture, and no name in libc yet.
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const OPEN_TREE_ATTR: c_long = 467;
const FILE_SETATTR: c_long = NEWEST_CALL;

pub fn rules(confinement: &Confinement) -> Rules {
    let mut rules = Rules::default();
    files(&mut rules, confinement.abi);
    sockets(&mut rules, confinement);
    processes(&mut rules, confinement.abi);
    kernel(&mut rules);
    rules
}

fn files(rules: &mut Rules, abi: u32) {
    const SET_ID: c_int = (S_ISUID | S_ISGID) as c_int;
    const ACCESS_MODE: c_int = O_WRONLY | O_RDWR;
    const CREATING: c_int = O_CREAT | (O_TMPFILE & !O_DIRECTORY);
    let opens = [
        (SYS_openat, 2),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, 1),
    ];
    for (call, flags) in opens {
        // Access mode 3 asks for neither reading nor writing, so Landlock checks nothing.
        rules.when(call, &[arg(flags).bits(ACCESS_MODE).is(ACCESS_MODE)], DENY);
        if abi < ABI_TRUNCATION {
            rules.when(call, &[arg(flags).bits(O_TRUNC | ACCESS_MODE).is(O_TRUNC | O_RDONLY)], DENY);
        }
        rules.when(call, &[arg(flags).has_any(CREATING), arg(flags + 1).has_any(SET_ID)], FORBID);
        // The commonest call that has rules need not run the rest of the filter.
        rules.always(&[call], Action::Allow);
    }
    rules.when(SYS_mknodat, &[arg(2).has_any(SET_ID)], FORBID);
    #[cfg(target_arch = "x86_64")]
    for call in [SYS_creat, SYS_mknod] {
        rules.when(call, &[arg(1).has_any(SET_ID)], FORBID);
    }
    rules.always(&[SYS_openat2], ABSENT);

    rules.always(ATTRIBUTE_CALLS, Action::Ask(&Action::Pretend));
    if abi < ABI_TRUNCATION {
        rules.always(&[SYS_truncate], Action::Ask(&DENY));
    }
    if abi < ABI_MOVES {
        rules.always(MOVE_CALLS, Action::Ask(&Action::Allow));
    }
    // Programs that copy files take this for a file system without extended attributes.
    let unsupported = Action::Fail(Errno::EOPNOTSUPP);
    rules.always(&[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SETXATTRAT, FILE_SETATTR], unsupported);
    rules.always(&[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, REMOVEXATTRAT], unsupported);

    // These change a file, or hold up its other users, through a descriptor open only for reading.
    const FS_IOC_FSSETXATTR: c_int = 0x401C_5820;
    const FS_IOC_ENABLE_VERITY: c_int = 0x4080_6685;
    const FS_IOC_SET_ENCRYPTION_POLICY: c_int = 0x800C_6613_u32 as c_int;
    for request in [
        FS_IOC_SETFLAGS as c_int,
        FS_IOC_SETVERSION as c_int,
        FS_IOC_FSSETXATTR,
        FS_IOC_ENABLE_VERITY,
        FS_IOC_SET_ENCRYPTION_POLICY,
    ] {
        rules.when(SYS_ioctl, &[arg(1).is(request)], unsupported);
    }
    rules.when(SYS_fcntl, &[arg(1).is(F_SETLEASE)], FORBID);
}

fn sockets(rules: &mut Rules, &Confinement { network, listen, .. }: &Confinement) {
    let kind = arg(1).bits(!(SOCK_CLOEXEC | SOCK_NONBLOCK));
    let mut allow = |family, socket_kind, protocol| {
        let tests = [arg(0).is(family), kind.is(socket_kind), arg(2).is(protocol)];
        rules.when(SYS_socket, &tests, Action::Allow);
    };
    if network || listen {
        for family in [AF_INET, AF_INET6] {
            allow(family, SOCK_STREAM, 0);
            allow(family, SOCK_STREAM, IPPROTO_TCP);
            if network {
                allow(family, SOCK_DGRAM, 0);
                allow(family, SOCK_DGRAM, IPPROTO_UDP);
            }
        }
        // For listing the machine's addresses.
        allow(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
        allow(AF_NETLINK, SOCK_DGRAM, NETLINK_ROUTE);
    }
    // A datagram pair could still send to any named socket.
    for connected in [SOCK_STREAM, SOCK_SEQPACKET] {
        rules.when(SYS_socketpair, &[arg(0).is(AF_UNIX), kind.is(connected)], Action::Allow);
    }
    rules.always(&[SYS_socket, SYS_socketpair], DENY);

    if !network {
        rules.always(&[SYS_connect], DENY);
        // TCP Fast Open connects without `connect`.
        for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
            rules.when(call, &[arg(flags).has_any(MSG_FASTOPEN)], DENY);
        }
    }
    if !listen {
        rules.always(&[SYS_listen], DENY);
        rules.always(&[SYS_bind], if network { Action::Ask(&Action::Allow) } else { DENY });
    }
}

fn processes(rules: &mut Rules, abi: u32) {
    // A keeper that is ending the tree stops answering, so a fork bomb cannot flee to new groups.
    rules.always(&[SYS_setsid, SYS_setpgid], Action::Ask(&Action::Allow));

    // Zero means the caller or, to `kill`, its process group.
    let others = [arg(0).is_not(0)];
    for &call in TUNING_CALLS {
        rules.when(call, &others, Action::Ask(&FORBID));
    }
    const IOPRIO_WHO_PROCESS: c_int = 1;
    for (call, one_process) in
        [(SYS_setpriority, PRIO_PROCESS as c_int), (SYS_ioprio_set, IOPRIO_WHO_PROCESS)]
    {
        rules.when(call, &[arg(0).is_not(one_process)], FORBID);
        rules.when(call, &[arg(1).is_not(0)], Action::Ask(&FORBID));
    }

    if abi < ABI_SIGNALS {
        for &call in SIGNAL_CALLS {
            rules.when(call, &others, Action::Ask(&FORBID));
        }
        rules.always(&[SYS_pidfd_send_signal], ABSENT);
        // These name a process to be sent SIGIO.
        const F_SETOWN_EX: c_int = 15;
        const FIOSETOWN: c_int = 0x8901;
        const SIOCSPGRP: c_int = 0x8902;
        for (call, request) in
            [(SYS_fcntl, F_SETOWN), (SYS_fcntl, F_SETOWN_EX), (SYS_ioctl, FIOSETOWN), (SYS_ioctl, SIOCSPGRP)]
        {
            rules.when(call, &[arg(1).is(request)], FORBID);
        }
    }
    // Typing into a terminal.
    for request in [TIOCSTI, TIOCLINUX] {
        rules.when(SYS_ioctl, &[arg(1).is(request as c_int)], FORBID);
    }
    rules.always(&[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise], FORBID);
    rules.always(&[SYS_pidfd_getfd, SYS_kcmp, SYS_migrate_pages, SYS_move_pages], FORBID);

    // System V objects, message queues and keys are shared by the user's processes, and are not files.
    rules.always(&[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop], FORBID);
    rules.always(&[SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl], FORBID);
    rules.always(&[SYS_mq_open, SYS_mq_unlink, SYS_add_key, SYS_request_key, SYS_keyctl], FORBID);
}

/// What an unprivileged process may ask of the kernel, and a plugin has no use for.
fn kernel(rules: &mut Rules) {
    const NAMESPACES: c_int = CLONE_NEWUSER
        | CLONE_NEWNS
        | CLONE_NEWPID
        | CLONE_NEWNET
        | CLONE_NEWIPC
        | CLONE_NEWUTS
        | CLONE_NEWCGROUP;
    for call in [SYS_clone, SYS_unshare] {
        rules.when(call, &[arg(0).has_any(NAMESPACES)], FORBID);
    }
    // What io_uring does never passes through the filter.
    rules.always(&[SYS_clone3, SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register], ABSENT);
    rules.always(&[SYS_memfd_secret], ABSENT);
    rules.always(&[SYS_setns, SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_move_mount], FORBID);
    rules.always(&[SYS_open_tree, OPEN_TREE_ATTR, SYS_fsopen, SYS_fspick, SYS_mount_setattr], FORBID);
    rules.always(&[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_fanotify_init, SYS_syslog], FORBID);
    rules.always(&[SYS_open_by_handle_at, SYS_quotactl, SYS_quotactl_fd], FORBID);
    // A newer listener would be asked in place of a keeper that has been killed.
    rules.when(
        SYS_seccomp,
        &[arg(1).has_any(SECCOMP_FILTER_FLAG_NEW_LISTENER as c_int)],
        Action::Fail(Errno::EBUSY),
    );
}
