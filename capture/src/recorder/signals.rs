//! Lets the program decide what Ctrl+C or a termination means, while the recorder lives on to save the trace.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

const SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP];

static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the program had started.
static HELD: AtomicI32 = AtomicI32::new(0);

/// The handlers to put back.
pub struct Forwarding(Vec<(c_int, libc::sigaction)>);

extern "C" fn forward(signal: c_int, info: &libc::siginfo_t, _context: *mut c_void) {
    match PROGRAM.load(SeqCst) {
        0 => HELD.store(signal, SeqCst),
        // The terminal signals the whole group, so the program has it already.
        _ if info.si_code == libc::SI_KERNEL && signal != libc::SIGHUP => {}
        // SAFETY: `kill` may be called in a handler.
        program => _ = unsafe { libc::kill(program, signal) },
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed action is valid, and nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust ignores SIGPIPE before `main` and resets it in every child, so what was inherited must be noted earlier.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        SIGPIPE_WAS_IGNORED.store(is_ignored(libc::SIGPIPE), SeqCst);
    }
    note
};

/// Lets the program inherit the ignored signals that it would have without us. The recorder itself stops ignoring
/// SIGCHLD, since the program's status would be lost.
pub fn pass_on_ignored(command: &mut Command) {
    let ignored = [(libc::SIGCHLD, is_ignored(libc::SIGCHLD)), (libc::SIGPIPE, SIGPIPE_WAS_IGNORED.load(SeqCst))];
    for (signal, _) in ignored.into_iter().filter(|&(_, is_ignored)| is_ignored) {
        // SAFETY: the hook makes one call, which is allowed after a fork.
        unsafe {
            if signal == libc::SIGCHLD {
                libc::signal(signal, libc::SIG_DFL);
            }
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_IGN);
                Ok(())
            });
        }
    }
}

impl Forwarding {
    pub fn install() -> Self {
        // SAFETY: zeroed actions are valid, and the handler does only what a handler may.
        let replace = |signal| unsafe {
            let (mut action, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut old);
            (action.sa_sigaction, action.sa_flags) =
                (forward as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
            // What is ignored, as under `nohup`, must stay ignored in the program.
            (old.sa_sigaction != libc::SIG_IGN && libc::sigaction(signal, &action, std::ptr::null_mut()) == 0)
                .then_some((signal, old))
        };
        Self(SIGNALS.into_iter().filter_map(replace).collect())
    }

    pub fn send_to(&self, program: u32) {
        PROGRAM.store(program as i32, SeqCst);
        match HELD.swap(0, SeqCst) {
            0 => {}
            // SAFETY: the process is our child, and has not been reaped.
            signal => _ = unsafe { libc::kill(program as i32, signal) },
        }
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        for (signal, old) in &self.0 {
            // SAFETY: this is the action that was there before.
            unsafe { libc::sigaction(*signal, old, std::ptr::null_mut()) };
        }
        PROGRAM.store(0, SeqCst);
    }
}
