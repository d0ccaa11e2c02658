//! What each of the driver's functions means for a turn.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Launches,
    BeginsCapture,
    EndsCapture,
    /// It may unload code or destroy a context, after which their samples could not be placed.
    Unloads,
    /// It only has to wait while sampling is switched.
    Other,
}

/// These queue no work and wait for none, and programs call them all the time.
const HARMLESS: [&str; 8] =
    ["Get", "Query", "Current", "Occupancy", "IsCapturing", "CaptureMode", "cuEvent", "SetAttribute"];
/// These may load code, or wait for the GPU, though they have such a name.
const EXCEPTIONS: [&str; 4] = ["GetFunction", "GetKernel", "GetModule", "Synchronize"];
const UNLOADING: [&str; 5] =
    ["cuModuleUnload", "cuLibraryUnload", "cuCtxDestroy", "cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset"];

impl Effect {
    /// `None` for a function that may run during a switch. One that is not known here may not.
    pub fn of(function: &str) -> Option<Self> {
        let has_any = |parts: &[&str]| parts.iter().any(|part| function.contains(part));
        match function {
            // CUPTI names id 0 `INVALID`. Asking for its callback slows every call down, for good.
            _ if !function.starts_with("cu") => None,
            "cuInit" => None,
            "cuStreamEndCapture" => Some(Self::EndsCapture),
            _ if function.starts_with("cuStreamBeginCapture") => Some(Self::BeginsCapture),
            _ if UNLOADING.contains(&function) => Some(Self::Unloads),
            _ if has_any(&HARMLESS) && !has_any(&EXCEPTIONS) => None,
            _ if function.contains("Launch") => Some(Self::Launches),
            _ => Some(Self::Other),
        }
    }
}

/// Whether `cuStreamEndCapture` has left its stream without a capture: it succeeded, or found the capture spoilt.
pub fn has_ended_capture(result: i32) -> bool {
    const INVALIDATED: i32 = 901;
    const UNJOINED: i32 = 904;
    matches!(result, 0 | INVALIDATED | UNJOINED)
}

#[cfg(test)]
mod tests {
    use super::Effect::{self, *};

    #[test]
    fn only_functions_that_cannot_disturb_a_switch_pass_freely() {
        let cases = [
            ("cuLaunchKernelEx", Some(Launches)),
            ("cuGraphLaunch", Some(Launches)),
            ("cuStreamBeginCaptureToGraph", Some(BeginsCapture)),
            ("cuLibraryUnload", Some(Unloads)),
            ("cuStreamWaitValue32", Some(Other)),
            ("cuEventSynchronize", Some(Other)),
            ("cuKernelGetFunction", Some(Other)),
            ("INVALID", None),
            ("cuCtxGetCurrent", None),
            ("cuEventQuery", None),
            ("cuThreadExchangeStreamCaptureMode", None),
        ];
        for (function, effect) in cases {
            assert_eq!(Effect::of(function), effect, "{function}");
        }
    }
}
