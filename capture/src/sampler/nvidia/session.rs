//! A GPU's counters while we hold them: the ring that it writes samples to, and the images that they are decoded into.

#![allow(unsafe_code)]

use std::time::Duration;

use super::cupti::*;
use super::plan::Names;

const CLOCK_TRIGGER: u32 = 0;
const TIME_TRIGGER: u32 = 1;
/// For chips that can trigger only on their system clock. Samples carry their true times either way.
const ASSUMED_CLOCK_GHZ: f64 = 1.4;

/// What a session is opened with. It is opened again after an overflow, and after each turn of stall sampling.
pub struct Configuration {
    pub cupti: Cupti,
    /// CUDA's ordinal.
    pub index: usize,
    pub chip: String,
    pub counters: Vec<u8>,
    pub names: Names,
    pub period: Duration,
    pub ring_bytes: usize,
}

/// Holds the GPU's counters until it is dropped. Opening one takes a quarter of a second, and fixes its period.
pub struct Session {
    cupti: Cupti,
    sampler: Object,
}

/// In epoch nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    pub start: u64,
    pub end: u64,
}

pub struct Decoded {
    pub image: Vec<u8>,
    pub times: Vec<Times>,
    /// Whether samples may have been dropped for want of room.
    pub is_full: bool,
}

impl Configuration {
    pub fn open(&self) -> Result<Session, Failure> {
        let cupti = self.cupti;
        let nanos = self.period.as_nanos() as u64;
        let by_clock = self.chip.starts_with("TU") || self.chip == "GA100";
        // SAFETY: the configuration outlives the calls.
        unsafe {
            let sampler = cupti.call(Enable { device: self.index, ..Default::default() })?.sampler;
            let session = Session { cupti, sampler };
            cupti.call(SetConfig {
                sampler,
                len: self.counters.len(),
                config: self.counters.as_ptr(),
                buffer_bytes: self.ring_bytes,
                interval: if by_clock { (nanos as f64 * ASSUMED_CLOCK_GHZ) as u64 } else { nanos },
                trigger: if by_clock { CLOCK_TRIGGER } else { TIME_TRIGGER },
                append_mode: 0,
            })?;
            Ok(session)
        }
    }
}

impl Session {
    pub fn start(&self) -> Result<(), Failure> {
        // SAFETY: the object is live.
        unsafe { self.cupti.call(Start { sampler: self.sampler }) }.map(drop)
    }

    /// The counters go on counting, so the first sample after the next start covers the time between.
    pub fn stop(&self) -> Result<(), Failure> {
        // SAFETY: the object is live.
        unsafe { self.cupti.call(Stop { sampler: self.sampler }) }.map(drop)
    }

    pub fn image_bytes(&self, names: &Names, samples: usize) -> Result<usize, Failure> {
        let Names { pointers, .. } = names;
        let samples = samples.try_into().unwrap_or(u32::MAX);
        let params =
            ImageSize { sampler: self.sampler, names: pointers.as_ptr(), count: pointers.len(), samples, len: 0 };
        // SAFETY: the object is live, and the names outlive the call.
        Ok(unsafe { self.cupti.call(params) }?.len)
    }

    pub fn blank_image(&self, names: &Names, samples: usize) -> Result<Vec<u8>, Failure> {
        let mut image = vec![0; self.image_bytes(names, samples)?];
        let params = ImageInitialize { sampler: self.sampler, len: image.len(), image: image.as_mut_ptr() };
        // SAFETY: the image has the size that CUPTI asked for.
        unsafe { self.cupti.call(params) }?;
        Ok(image)
    }

    /// Empties the ring into a blank image. What does not fit is dropped.
    pub fn decode(&self, mut blank: Vec<u8>) -> Result<Decoded, Failure> {
        let Self { cupti, sampler } = *self;
        let image = blank.as_mut_ptr();
        let len = blank.len();
        // SAFETY: the image is an initialised one, of the size that CUPTI asked for.
        unsafe {
            let overflowed = cupti.call(Decode { sampler, image, len, ..Default::default() })?.overflow != 0;
            let info = cupti.call(ImageInfo { image, len, ..Default::default() })?;
            let times = (0..info.completed).map(|index| {
                let sample = cupti.call(SampleInfo { sampler, image, len, index, ..Default::default() })?;
                Ok(Times { start: sample.start, end: sample.end })
            });
            Ok(Decoded {
                times: times.collect::<Result<_, _>>()?,
                image: blank,
                is_full: overflowed || info.populated >= info.total,
            })
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the object is live until here.
        unsafe { self.cupti.call(Disable { sampler: self.sampler }) }.ok();
    }
}
