//! Notes the GPU APIs that the program loads and kernscope does not record, to explain a run in which nothing was seen.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;

use super::{Run, Sampler, Sink, host};
use crate::journal::layout::{OTHER_APIS_FACT, about};

/// Libraries are loaded early, so the looks grow rarer, and then stop.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const GROWTH: f32 = 1.3;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OtherApi {
    /// How their files' names begin.
    libraries: &'static [&'static str],
    advice: &'static str,
}

static ALL: [OtherApi; 3] = [
    OtherApi {
        libraries: &["/libGL.so", "/libOpenGL.so", "/libGLESv2.so", "/libEGL.so"],
        advice: "OpenGL: choose its Vulkan renderer if it has one, or run it on Mesa's Zink, with \
                 MESA_LOADER_DRIVER_OVERRIDE=zink",
    },
    OtherApi { libraries: &["/libamdhip64.so"], advice: "HIP: record it with --rocprof" },
    OtherApi {
        libraries: &["/libze_loader.so"],
        advice: "Level Zero: run SYCL on OpenCL, with ONEAPI_DEVICE_SELECTOR=opencl:gpu, or open a trace of Intel's unitrace",
    },
];

pub struct OtherApis;

impl Sampler for OtherApis {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        let Some(program) = run.started() else { return };
        let mut loaded = BTreeSet::new();
        let mut pause = FIRST_PAUSE;
        while pause < LONGEST_PAUSE && run.pause(pause) {
            let known = loaded.len();
            for maps in host::descendants(program.pid).iter().flat_map(|pid| std::fs::read(format!("/proc/{pid}/maps")))
            {
                let is_mapped = |library: &&str| memchr::memmem::find(&maps, library.as_bytes()).is_some();
                loaded.extend(ALL.iter().filter(|api| api.libraries.iter().any(is_mapped)));
            }
            if loaded.len() > known {
                sink.fact(about::RUN, 0, OTHER_APIS_FACT, &loaded.iter().map(|api| api.advice).join(". It loaded "));
            }
            pause = pause.mul_f32(GROWTH);
        }
    }
}
