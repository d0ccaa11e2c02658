//! Frames' times and their pace, in words.

use super::Word;
use super::units::{count, counted, time};
use crate::analysis::summary::{Frames, Pace, PaceSetter, Times};

impl Word for PaceSetter {
    fn word(self) -> &'static str {
        match self {
            Self::Gpu => "the GPU",
            Self::Cpu => "the CPU",
            Self::Display => "the display",
        }
    }
}

pub fn sentences(frames: &Frames) -> String {
    let [median, p90, p99, longest] =
        [frames.median, frames.p90, frames.p99, frames.longest].map(|nanos| time(nanos as f64));
    let all = counted(frames.count as u64, "frame");
    let lengths =
        format!("Of {all}, half take up to {median}, 90 % up to {p90}, 99 % up to {p99}, and the longest {longest}");
    match &frames.pace {
        Some(pace) => format!("{lengths}. {}", pace_sentence(pace)),
        None => lengths,
    }
}

fn pace_sentence(pace: &Pace) -> String {
    let Times { length, gpu_busy, host_busy, held_back } = pace.typical;
    let [length, gpu, host] = [length, gpu_busy, host_busy].map(|nanos| time(nanos as f64));
    let idle = held_back.map(|nanos| format!(", and neither for {}", time(nanos as f64))).unwrap_or_default();
    format!(
        "In {} of them {} sets the pace: in one of {length}, the GPU works for {gpu}, the CPU for {host}{idle}",
        count(pace.frames as u64),
        pace.set_by.word()
    )
}
