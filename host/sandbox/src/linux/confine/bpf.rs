//! Compiles rules to a seccomp filter. seccompiler has no action that asks the keeper, and no guard
//! against the x32 numbers of system calls.

use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter,
};
use nix::errno::Errno;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;
/// `mseal`. Later calls have not been judged, and programs do without them as on an older kernel.
const NEWEST_CALL: u32 = 462;

#[derive(Clone, Copy)]
pub enum Verdict {
    Allow,
    Fail(Errno),
    AskKeeper,
}

/// A test of the lower half of an argument, which is all that the kernel reads of an `int`.
#[derive(Clone, Copy)]
pub struct Test {
    argument: u32,
    mask: u32,
    value: u32,
}

pub fn equals(argument: u32, value: impl Into<i64>) -> Test {
    masked(argument, -1, value.into() as i32)
}

pub fn has_bits(argument: u32, bits: i32) -> Test {
    masked(argument, bits, bits)
}

pub fn masked(argument: u32, mask: i32, value: i32) -> Test {
    Test { argument, mask: mask as u32, value: value as u32 }
}

/// The first rule that matches decides. A call that none matches is allowed.
#[derive(Default)]
pub struct Rules(Vec<sock_filter>);

impl Rules {
    pub fn always(&mut self, calls: &[libc::c_long], verdict: Verdict) {
        calls.iter().for_each(|&call| self.when(call, &[], verdict));
    }

    pub fn when(&mut self, call: libc::c_long, tests: &[Test], verdict: Verdict) {
        let mut body = vec![answer(verdict)];
        for test in tests.iter().rev() {
            let mask = statement(BPF_ALU | BPF_AND | BPF_K, test.mask);
            body.splice(..0, [load(16 + 8 * test.argument), mask, unless(BPF_JEQ, test.value, body.len())]);
        }
        if !tests.is_empty() {
            body.push(load(0));
        }
        self.0.push(unless(BPF_JEQ, call as u32, body.len()));
        self.0.extend(body);
    }
}

/// With `listen`, returns the descriptor on which [`Verdict::AskKeeper`] is heard.
pub fn install(rules: &Rules, listen: bool) -> nix::Result<Option<OwnedFd>> {
    let unknown = answer(Verdict::Fail(Errno::ENOSYS));
    let is_ours = sock_filter { jt: 1, ..unless(BPF_JEQ, ARCHITECTURE, 0) };
    let opening = [load(4), is_ours, unknown, load(0), unless(BPF_JGT, NEWEST_CALL, 1), unknown];
    let mut filter = [&opening, rules.0.as_slice(), &[answer(Verdict::Allow)]].concat();
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // Older kernels would otherwise slow the whole process down with a mitigation it did not ask for.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
        | if listen { libc::SECCOMP_FILTER_FLAG_NEW_LISTENER } else { 0 };
    // SAFETY: the kernel copies the program, which outlives the call.
    let fd = Errno::result(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    })?;
    // SAFETY: with that flag, the result is a new descriptor.
    Ok(listen.then(|| unsafe { OwnedFd::from_raw_fd(fd as RawFd) }))
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// Skips `count` instructions unless the comparison holds.
fn unless(comparison: u32, value: u32, count: usize) -> sock_filter {
    sock_filter { jf: count as u8, ..statement(BPF_JMP | comparison | BPF_K, value) }
}

fn answer(verdict: Verdict) -> sock_filter {
    let action = match verdict {
        Verdict::Allow => libc::SECCOMP_RET_ALLOW,
        Verdict::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
        Verdict::AskKeeper => libc::SECCOMP_RET_USER_NOTIF,
    };
    statement(BPF_RET | BPF_K, action)
}
