//! Frames. Each lasts from the return of one present to that of the next, on one surface.

use std::sync::Mutex;

use super::abi::*;
use super::calls::{timed, wait};
use super::device::Device;
use super::hooks::forward;
use crate::collector::{clock, contained, lock, process, steering};
use crate::journal::layout::{Frame, INLINE, Subject};

struct Window {
    surface: Handle,
    /// Its latest few. One that was replaced may still present the images that it had given out.
    swapchains: [Handle; 2],
    /// It names the frames.
    domain: u16,
    /// The journal time at which its current frame began.
    since: Option<u64>,
}

static WINDOWS: Mutex<Vec<Window>> = Mutex::new(Vec::new());

fn add_swapchain(surface: Handle, swapchain: Handle) {
    let mut windows = lock(&WINDOWS);
    // The handle may be that of a swapchain which is gone.
    windows
        .iter_mut()
        .flat_map(|window| &mut window.swapchains)
        .filter(|old| **old == swapchain)
        .for_each(|old| *old = 0);
    if let Some(window) = windows.iter_mut().find(|window| window.surface == surface) {
        window.swapchains = [swapchain, window.swapchains[0]];
        return;
    }
    let name = if windows.is_empty() { "frame".into() } else { format!("frame (window {})", windows.len() + 1) };
    let domain = process::define_domain(name.as_bytes());
    windows.push(Window { surface, swapchains: [swapchain, 0], domain, since: None });
}

fn with_window(swapchain: Handle, work: impl FnOnce(&mut Window)) {
    contained(|| lock(&WINDOWS).iter_mut().find(|window| window.swapchains.contains(&swapchain)).map(work));
}

/// A window's first frame, and its first after a pause, begins when it asks for an image.
fn begin_first(swapchain: Handle) {
    with_window(swapchain, |window| window.since = window.since.or_else(|| (!steering::is_paused()).then(clock::now)));
}

pub unsafe extern "C" fn create_swapchain<const SLOT: usize>(
    handle: Dispatchable,
    info: &SwapchainInfo,
    allocator: Opaque,
    made: *mut Handle,
) -> Status {
    let status = timed(SLOT, || forward!(Device::of(handle), handle, info, allocator, made));
    if status == SUCCESS {
        // SAFETY: the driver has just written it.
        contained(|| add_swapchain(info.surface, unsafe { *made }));
    }
    status
}

pub extern "C" fn acquire<const SLOT: usize>(
    handle: Dispatchable,
    swapchain: Handle,
    timeout: u64,
    semaphore: Handle,
    fence: Handle,
    index: Opaque,
) -> Status {
    let device = Device::of(handle);
    begin_first(swapchain);
    wait(&device, SLOT, timeout > 0, || forward!(device, handle, swapchain, timeout, semaphore, fence, index))
}

pub extern "C" fn acquire2<const SLOT: usize>(handle: Dispatchable, info: &Acquisition, index: Opaque) -> Status {
    let device = Device::of(handle);
    begin_first(info.swapchain);
    wait(&device, SLOT, info.timeout > 0, || forward!(device, handle, info, index))
}

pub extern "C" fn present<const SLOT: usize>(queue: Dispatchable, info: &Presentation) -> Status {
    let device = Device::of(queue);
    let status = wait(&device, SLOT, true, || forward!(device, queue, info));
    let end = clock::now();
    for &swapchain in info.swapchains() {
        with_window(swapchain, |window| {
            if steering::is_paused() {
                window.since = None;
            } else if let Some(start) = window.since.replace(end) {
                process::write(Subject { domain: window.domain, name: INLINE }, Frame { time: end, start, end });
            }
        });
    }
    status
}
