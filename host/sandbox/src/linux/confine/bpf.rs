//! Compiling and installing a seccomp filter. seccompiler cannot hand a call to another process, and
//! lets x32 calls past a deny-list.

use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::thread;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
use libc::{c_long, c_ulong, seccomp_data, sock_filter};
use nix::errno::Errno;
use nix::sys::prctl;

#[cfg(target_arch = "x86_64")]
const AUDIT_ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const AUDIT_ARCH: u32 = 0xC000_00B7;

/// `file_setattr`, the last system call that the rules take into account. Later ones, and all of x32,
/// look to the program as if the kernel were too old for them.
pub const NEWEST_CALL: c_long = 469;

#[derive(Clone, Copy)]
pub enum Action {
    Allow,
    Fail(Errno),
    /// Reports success and does nothing.
    Pretend,
    /// The keeper decides. The inner action applies where no keeper can be asked.
    Ask(&'static Action),
}

/// A test on the low 32 bits of an argument, which is all the kernel reads of an `int`.
#[derive(Clone, Copy)]
pub struct Test {
    index: usize,
    mask: u32,
    value: u32,
    equal: bool,
}

pub fn arg(index: usize) -> Test {
    Test { index, mask: u32::MAX, value: 0, equal: true }
}

impl Test {
    pub fn bits(self, mask: i32) -> Self {
        Self { mask: mask as u32, ..self }
    }

    pub fn is(self, value: i32) -> Self {
        Self { value: value as u32, equal: true, ..self }
    }

    pub fn is_not(self, value: i32) -> Self {
        Self { equal: false, ..self.is(value) }
    }

    pub fn has_any(self, mask: i32) -> Self {
        self.bits(mask).is_not(0)
    }
}

/// The first rule that matches decides; a call that matches none is allowed.
#[derive(Default)]
pub struct Rules(Vec<(c_long, Vec<Test>, Action)>);

impl Rules {
    pub fn when(&mut self, call: c_long, tests: &[Test], action: Action) {
        self.0.push((call, tests.to_vec(), action));
    }

    pub fn always(&mut self, calls: &[c_long], action: Action) {
        calls.iter().for_each(|&call| self.when(call, &[], action));
    }

    fn compile(&self, can_ask: bool) -> Vec<sock_filter> {
        let load_call = load(offset_of!(seccomp_data, nr));
        let unknown = finish(Action::Fail(Errno::ENOSYS), can_ask);
        let mut code = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, AUDIT_ARCH, 1, 0),
            unknown,
            load_call,
            jump(BPF_JGT, NEWEST_CALL as u32, 0, 1),
            unknown,
        ];
        for (call, tests, action) in &self.0 {
            // Built backwards, so that a failed test knows how far it is to the end of the rule.
            let mut body = vec![finish(*action, can_ask)];
            for test in tests {
                let (pass, fail) = (0, body.len());
                let (equal, unequal) = if test.equal { (pass, fail) } else { (fail, pass) };
                body.push(jump(BPF_JEQ, test.value, equal, unequal));
                body.push(statement(BPF_ALU | BPF_AND, test.mask));
                body.push(load(offset_of!(seccomp_data, args) + 8 * test.index));
            }
            body.reverse();
            body.extend((!tests.is_empty()).then_some(load_call));
            code.push(jump(BPF_JEQ, *call as u32, 0, body.len()));
            code.extend(body);
        }
        code.push(finish(Action::Allow, can_ask));
        code
    }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn jump(comparison: u32, value: u32, if_true: usize, if_false: usize) -> sock_filter {
    sock_filter { jt: if_true as u8, jf: if_false as u8, ..statement(BPF_JMP | comparison, value) }
}

fn finish(action: Action, can_ask: bool) -> sock_filter {
    let verdict = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
        Action::Pretend => libc::SECCOMP_RET_ERRNO,
        Action::Ask(_) if can_ask => libc::SECCOMP_RET_USER_NOTIF,
        Action::Ask(otherwise) => return finish(*otherwise, can_ask),
    };
    statement(BPF_RET, verdict)
}

fn apply(mut code: Vec<sock_filter>, flags: c_ulong) -> nix::Result<c_long> {
    let program = libc::sock_fprog { len: code.len() as u16, filter: code.as_mut_ptr() };
    // Kernels before 5.16 otherwise slow a filtered process down with a speculation barrier.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` and the code that it points to outlive the call.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    })
}

/// Filters this thread's calls, and returns the descriptor on which the keeper is asked. There is
/// none if the host already runs under such a listener, since the kernel allows only one.
pub fn install(rules: &Rules) -> nix::Result<Option<OwnedFd>> {
    let listen = |flags| apply(rules.compile(true), libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | flags);
    // From Linux 5.19, a signal need not interrupt a call that the keeper is already working on.
    let listener = match listen(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::EINVAL) => listen(0),
        other => other,
    };
    match listener {
        // SAFETY: the descriptor is new.
        Ok(fd) => Ok(Some(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })),
        Err(Errno::EBUSY) => apply(rules.compile(false), 0).map(|_| None),
        Err(error) => Err(error),
    }
}

/// Tries it on a thread of its own, with which the filter ends.
pub fn can_ask_keeper() -> bool {
    let attempt = || prctl::set_no_new_privs().and_then(|()| install(&Rules::default()));
    matches!(thread::spawn(attempt).join(), Ok(Ok(Some(_))))
}
