//! This process's end of the control page: whether the recording is paused, and news for the recorder.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::control::{Control, News};
use super::{cuda, process};
use crate::journal::layout::Subject;

static CONTROL: OnceLock<Control> = OnceLock::new();
static NEVER_PAUSED: AtomicU64 = AtomicU64::new(0);
/// Every task looks at it, so it is reached without a test.
static PAUSE_WORD: AtomicPtr<AtomicU64> = AtomicPtr::new((&raw const NEVER_PAUSED).cast_mut());

pub fn connect(folder: &Path) {
    if let Some(control) = Control::open(folder) {
        let word = CONTROL.get_or_init(|| control).pause_word();
        PAUSE_WORD.store(std::ptr::from_ref(word).cast_mut(), Relaxed);
    }
}

pub fn control() -> Option<&'static Control> {
    CONTROL.get()
}

#[inline(always)]
pub fn is_paused() -> bool {
    // SAFETY: it points to a static, or into a mapping that a static holds.
    unsafe { &*PAUSE_WORD.load(Relaxed) }.load(Relaxed) != 0
}

/// For all processes of the recording. This one has followed by the time that it returns, and the others soon after.
pub fn set_paused(is_paused: bool) {
    let Some(control) = control() else { return };
    if is_paused {
        control.pause();
    } else if let Some(pause) = control.resume() {
        process::write(Subject::NONE, pause);
    }
    cuda::follow_pause();
}

#[inline]
pub fn tell(news: News) {
    control().inspect(|control| control.tell(news));
}
