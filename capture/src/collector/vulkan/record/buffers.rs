//! The life of a command buffer: allocated from a pool, recorded, perhaps executed by another, reset and freed.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use super::lavapipe::GraphicsState;
use super::passes;
use super::recorder::Recorder;
use super::recording::Recording;
use crate::collector::fingerprint::{QuickMap, quick_map};
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::device::{Delivery, Device};
use crate::collector::vulkan::hooks::forward;
use crate::collector::vulkan::objects::create;
use crate::collector::vulkan::{read, write};
use crate::collector::{contained, lock};

static BUFFERS: RwLock<QuickMap<Dispatchable, Arc<CommandBuffer>>> = RwLock::new(quick_map());
/// How often command buffers have been freed. After that, a handle may stand for another.
static FREES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Threads that record at once would otherwise fight over the lock of [`BUFFERS`] at every draw.
    static LATEST: Cell<Option<Latest>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
struct Latest {
    handle: Dispatchable,
    frees: u64,
    buffer: *const CommandBuffer,
}

enum State {
    Empty,
    Recording(Box<Recorder>),
    Recorded(Arc<Recording>),
}

pub struct CommandBuffer {
    pub device: Arc<Device>,
    delivery: Option<Delivery>,
    is_primary: bool,
    state: Mutex<State>,
}

impl CommandBuffer {
    /// For the length of a call that the program makes with it.
    pub fn of<'call>(handle: Dispatchable) -> &'call Self {
        let frees = FREES.load(Ordering::Acquire);
        let latest = LATEST.get().filter(|latest| latest.handle == handle && latest.frees == frees);
        let latest = latest.unwrap_or_else(|| {
            let buffer = read(&BUFFERS).get(&handle).map(Arc::as_ptr);
            let buffer = buffer.expect("a hook is called only on a command buffer that was made through the layer");
            LATEST.set(Some(Latest { handle, frees, buffer }));
            Latest { handle, frees, buffer }
        });
        // SAFETY: the program may not free a command buffer while it makes a call with it.
        unsafe { &*latest.buffer }
    }

    /// Runs `work` if it is being recorded.
    pub fn record<T: Default>(&self, work: impl FnOnce(&mut Recorder) -> T) -> T {
        contained(|| match &mut *lock(&self.state) {
            State::Recording(recorder) => work(recorder),
            _ => T::default(),
        })
    }

    pub fn recording(handle: Dispatchable) -> Option<Arc<Recording>> {
        match &*lock(&read(&BUFFERS).get(&handle)?.state) {
            State::Recorded(recording) => Some(recording.clone()),
            _ => None,
        }
    }
}

struct Pool {
    delivery: Option<Delivery>,
    buffers: HashSet<Dispatchable>,
}

#[derive(Default)]
pub struct Pools(Mutex<QuickMap<Handle, Pool>>);

impl Pools {
    pub fn clear(&self) {
        lock(&self.0).drain().for_each(|(_, pool)| forget(&pool.buffers));
    }
}

fn forget<'a>(handles: impl IntoIterator<Item = &'a Dispatchable>) {
    let mut buffers = write(&BUFFERS);
    FREES.fetch_add(1, Ordering::Release);
    handles.into_iter().for_each(|handle| _ = buffers.remove(handle));
}

create!(create_pool, |device, info: CommandPoolInfo, made| {
    let delivery = device.delivery(info.family).filter(|_| info.flags & PROTECTED_POOL == 0);
    lock(&device.pools.0).insert(made, Pool { delivery, buffers: HashSet::new() })
});

/// Gives the queries of its command buffers back.
pub extern "C" fn reset_pool<const SLOT: usize>(handle: Dispatchable, pool: Handle, flags: u32) -> Status {
    let device = Device::of(handle);
    contained(|| {
        let pools = lock(&device.pools.0);
        let buffers = read(&BUFFERS);
        let own = pools.get(&pool).into_iter().flat_map(|pool| &pool.buffers).filter_map(|own| buffers.get(own));
        own.for_each(|buffer| *lock(&buffer.state) = State::Empty);
    });
    forward!(device, handle, pool, flags)
}

pub extern "C" fn destroy_pool<const SLOT: usize>(handle: Dispatchable, pool: Handle, allocator: Opaque) {
    let device = Device::of(handle);
    contained(|| lock(&device.pools.0).remove(&pool).map(|pool| forget(&pool.buffers)));
    forward!(device, handle, pool, allocator)
}

pub unsafe extern "C" fn allocate<const SLOT: usize>(
    handle: Dispatchable,
    info: &CommandBuffersInfo,
    made: *mut Dispatchable,
) -> Status {
    let device = Device::of(handle);
    let status = forward!(device, handle, info, made);
    if status == SUCCESS {
        // SAFETY: the driver has just written them.
        let made = unsafe { list(made, info.count) };
        let delivery = lock(&device.pools.0).get_mut(&info.pool).and_then(|pool| {
            pool.buffers.extend(made);
            pool.delivery
        });
        let is_primary = info.level == PRIMARY;
        let buffer = || CommandBuffer { device: device.clone(), delivery, is_primary, state: Mutex::new(State::Empty) };
        write(&BUFFERS).extend(made.iter().map(|&handle| (handle, Arc::new(buffer()))));
    }
    status
}

pub unsafe extern "C" fn free<const SLOT: usize>(
    handle: Dispatchable,
    pool: Handle,
    count: u32,
    first: *const Dispatchable,
) {
    let device = Device::of(handle);
    // SAFETY: the program's own list.
    let freed = unsafe { list(first, count) };
    contained(|| {
        if let Some(pool) = lock(&device.pools.0).get_mut(&pool) {
            freed.iter().for_each(|own| _ = pool.buffers.remove(own));
        }
        forget(freed);
    });
    forward!(device, handle, pool, count, first)
}

pub unsafe extern "C" fn begin<const SLOT: usize>(handle: Dispatchable, info: &BeginInfo) -> Status {
    let buffer = CommandBuffer::of(handle);
    contained(|| {
        let is_simultaneous = info.usage & usage::SIMULTANEOUS != 0;
        let mut recorder = Recorder::new(buffer.device.clone(), handle, buffer.delivery, is_simultaneous);
        if !buffer.is_primary {
            recorder.graphics_state = GraphicsState::HalfSet;
        }
        if !buffer.is_primary && info.usage & usage::CONTINUES_PASS != 0 {
            // SAFETY: the program's own pointer, which a secondary command buffer must have.
            recorder.pass = unsafe { info.inheritance.as_ref() }.map(|inherited| passes::inherit(&recorder, inherited));
        }
        *lock(&buffer.state) = State::Recording(Box::new(recorder));
    });
    forward!(buffer.device, handle, info)
}

pub extern "C" fn end<const SLOT: usize>(handle: Dispatchable) -> Status {
    let buffer = CommandBuffer::of(handle);
    contained(|| {
        let mut state = lock(&buffer.state);
        if let State::Recording(recorder) = std::mem::replace(&mut *state, State::Empty) {
            *state = State::Recorded(Arc::new(recorder.finish()));
        }
    });
    forward!(buffer.device, handle)
}

pub unsafe extern "C" fn execute<const SLOT: usize>(handle: Dispatchable, count: u32, first: *const Dispatchable) {
    let buffer = CommandBuffer::of(handle);
    let pass_on = |part: &[Dispatchable]| {
        if !part.is_empty() {
            forward!(buffer.device, handle, part.len() as u32, part.as_ptr())
        }
    };
    // SAFETY: the program's own list.
    let secondaries = unsafe { list(first, count) };
    let mut passed_on = 0;
    for (place, &secondary) in secondaries.iter().enumerate() {
        let Some(recording) = CommandBuffer::recording(secondary) else { continue };
        // The results of its last run may have to be put aside in between.
        if recording.may_repeat && !recording.segments.is_empty() {
            pass_on(&secondaries[passed_on..place]);
            passed_on = place;
        }
        buffer.record(|recorder| recorder.add_secondary(&recording));
    }
    pass_on(&secondaries[passed_on..]);
}
