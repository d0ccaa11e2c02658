//! The built-in workload: heat spreading over a plate.
//!
//! It is an ordinary client of Intel's ITT stub and of the system's OpenCL and Vulkan loaders, so recording it takes
//! the same path as recording any program. Its counters are its own computed values.

pub mod itt;
#[doc(hidden)]
pub mod known;
pub(crate) mod loaders;
pub(crate) mod opencl;
mod plate;
pub(crate) mod vulkan;

use self::itt::{Counter, Domain};
use self::plate::Plate;
use self::vulkan::Painter;

const SIDE: usize = 384;
const STEPS: u32 = 40;
const SWEEPS: u32 = 6;

/// Runs the workload, in OpenCL kernels if there is a platform, and returns what it ran on. With a Vulkan
/// driver, it also paints each step.
pub fn run() -> String {
    let domain = Domain::new(c"demo");
    let temperature = Counter::new(c"Temperature", c"°C");
    let memory = Counter::new(c"Memory Usage", c"B");
    let api = opencl::Api::load();
    let (device, painter) = domain.task(c"set up", || {
        let painter = vulkan::Api::load().ok().and_then(|api| Painter::new(&api, SIDE));
        // Some drivers compile at the first dispatch, which would dwarf every step.
        painter.as_ref().inspect(|painter| painter.paint(&[]));
        (api.as_ref().and_then(|api| Plate::new(api, SIDE)), painter)
    });
    let mut plate = vec![0.0_f32; SIDE * SIDE];
    let mut checkpoints: Vec<Vec<f32>> = Vec::new();
    domain.marker(c"ready");

    for step in 0..STEPS {
        domain.task(c"step", || {
            domain.task(c"simulate", || match &device {
                Some(device) => device.advance(SWEEPS, &mut plate),
                None => (0..SWEEPS).for_each(|_| plate = diffuse(&plate)),
            });
            domain.task(c"measure", || {
                temperature.set(plate.iter().map(|&cell| f64::from(cell)).sum::<f64>() / plate.len() as f64)
            });
            if let Some(painter) = &painter {
                domain.task(c"paint", || painter.paint(&plate));
            }
            if step % 8 == 7 {
                domain.marker(c"checkpoint");
                domain.task(c"save", || checkpoints.push(plate.clone()));
                memory.set((checkpoints.len() * size_of_val(&plate[..])) as f64);
            }
        });
    }
    domain.task(c"clean up", || drop(checkpoints));
    memory.set(0.0);
    let simulated = device.map(|device| device.program.device_name);
    let simulated = simulated.unwrap_or_else(|| "the CPU, since no OpenCL platform was found".into());
    match painter {
        Some(painter) => format!("{simulated}, and painted through Vulkan on {}", painter.device_name),
        None => simulated,
    }
}

/// One sweep on the CPU. The top row is held at 100 degrees.
fn diffuse(plate: &[f32]) -> Vec<f32> {
    let inner = |at: usize| (SIDE..SIDE * (SIDE - 1)).contains(&at) && (1..SIDE - 1).contains(&(at % SIDE));
    let cell = |at: usize| match at {
        _ if at < SIDE => 100.0,
        _ if inner(at) => (plate[at - 1] + plate[at + 1] + plate[at - SIDE] + plate[at + SIDE]) / 4.0,
        _ => 0.0,
    };
    (0..plate.len()).map(cell).collect()
}
