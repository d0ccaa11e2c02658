//! Colours by role, for the window and the charts.

use kernscope_formats::{GroupId, Kind, ThreadState};

use super::hues;
use crate::analysis::Run;
use crate::analysis::origins::Origins;
use crate::analysis::replay::Part;
use crate::analysis::stalls::Wait;
use crate::analysis::work_tree::Item;
use crate::view::stacks::Look;
use crate::view::stacks::lanes::Stretch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rgb(pub u8, pub u8, pub u8);

const fn hex(code: u32) -> Rgb {
    Rgb((code >> 16) as u8, (code >> 8) as u8, code as u8)
}

impl Rgb {
    /// `part` of the way to `other`.
    pub fn mix(self, other: Self, part: f32) -> Self {
        let blend = |a: u8, b: u8| (f32::from(a) + (f32::from(b) - f32::from(a)) * part).round() as u8;
        Self(blend(self.0, other.0), blend(self.1, other.1), blend(self.2, other.2))
    }

    /// Black or white, whichever reads better on this.
    pub fn ink(self) -> Self {
        let brightness = 0.299 * f32::from(self.0) + 0.587 * f32::from(self.1) + 0.114 * f32::from(self.2);
        if brightness > 135.0 { hex(0x10_1216) } else { hex(0xFF_FFFF) }
    }
}

impl std::fmt::Display for Rgb {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

/// Hues along blue to orange that also differ in lightness, so that they stay apart without red-green vision.
const IDENTITIES: [Rgb; hues::COUNT] = [
    hex(0x4C_8FDB),
    hex(0xE8_A23B),
    hex(0x3F_B59A),
    hex(0xC9_7FB4),
    hex(0x86_CBEB),
    hex(0xD9_6B43),
    hex(0xDD_D06A),
    hex(0x84_78D6),
    hex(0x2F_7F8F),
    hex(0xEE_B4A6),
    hex(0x8F_AE55),
    hex(0xA8_5A7B),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Theme {
    pub is_dark: bool,
    pub background: Rgb,
    pub panel: Rgb,
    pub grid: Rgb,
    pub text: Rgb,
    pub faint: Rgb,
    pub accent: Rgb,
    /// The base of a comparison, beside the accent of the new run.
    pub base: Rgb,
    pub worse: Rgb,
    pub better: Rgb,
    pub warning: Rgb,
}

impl Theme {
    pub const DARK: Self = Self {
        is_dark: true,
        background: hex(0x15_171C),
        panel: hex(0x1C_1F26),
        grid: hex(0x2D_323C),
        text: hex(0xDD_E1E8),
        faint: hex(0x93_9BA9),
        accent: hex(0x63_A8F0),
        base: hex(0xE8_A23B),
        worse: hex(0xEE_8256),
        better: hex(0x63_A8F0),
        warning: hex(0xE8_C15A),
    };

    pub const LIGHT: Self = Self {
        is_dark: false,
        background: hex(0xFF_FFFF),
        panel: hex(0xF3_F4F7),
        grid: hex(0xDD_E0E6),
        text: hex(0x1D_2128),
        faint: hex(0x5F_6775),
        accent: hex(0x1F_6FC5),
        base: hex(0xC9_7A06),
        worse: hex(0xC4_4E1C),
        better: hex(0x1F_6FC5),
        warning: hex(0x8F_6A00),
    };

    /// Compute, communication, copies and idle.
    pub fn activities(&self) -> [Rgb; 4] {
        [self.accent, self.base, IDENTITIES[3], self.grid.mix(self.faint, 0.3)]
    }

    /// Of a critical path.
    pub fn part(&self, part: Part) -> Rgb {
        match part {
            Part::Work => self.accent,
            Part::Launching => IDENTITIES[6],
            Part::Input => IDENTITIES[5],
            Part::HostWork => IDENTITIES[11],
            Part::Latency => self.faint,
            Part::Display => IDENTITIES[2],
        }
    }

    /// Of a warp's time.
    pub fn wait(&self, wait: Wait) -> Rgb {
        match wait {
            Wait::Memory => IDENTITIES[1],
            Wait::OtherWarps => IDENTITIES[11],
            Wait::Arithmetic => IDENTITIES[0],
            Wait::Instructions => IDENTITIES[9],
            Wait::Scheduler => IDENTITIES[4],
            Wait::Other => self.grid.mix(self.faint, 0.6),
            Wait::Issuing => IDENTITIES[2],
        }
    }

    /// Behind the time in which GPU work was not recorded.
    pub fn unrecorded(&self) -> Rgb {
        self.background.mix(self.warning, 0.16)
    }

    /// Frames stand back from the kernels, which keep their own colours.
    pub fn look(&self, look: Look) -> Rgb {
        match look {
            Look::Own => self.accent.mix(self.background, 0.45),
            Look::Layer => IDENTITIES[2].mix(self.background, 0.55),
            Look::Operator => IDENTITIES[1].mix(self.background, 0.55),
            Look::Backward => IDENTITIES[3].mix(self.background, 0.55),
            Look::Library => self.grid.mix(self.faint, 0.2),
        }
    }

    /// Of a node in a tree or a flame graph.
    pub fn item(&self, run: &Run, origins: &Origins, item: Item) -> Rgb {
        match item {
            Item::All | Item::Unknown => self.grid,
            Item::Frame(frame) => self.look(Look::of(origins.frame(frame))),
            Item::Work(group) => self.group(run, group),
        }
    }

    /// In a lane of code. Time in which a thread waited is hardly coloured.
    pub fn stretch(&self, origins: &Origins, stretch: &Stretch) -> Rgb {
        let Some(frame) = stretch.origin.map(|id| origins.get(id).frame()) else {
            return if stretch.state == Some(ThreadState::Waiting) { self.panel } else { self.look(Look::Library) };
        };
        let colour = self.shade(hues::of_name(&frame.function, Kind::Task), Kind::Task);
        if stretch.state == Some(ThreadState::Waiting) { colour.mix(self.background, 0.8) } else { colour }
    }

    /// The colour of a name: the same in every view, run and export, and for every spelling of a kernel.
    pub fn group(&self, run: &Run, id: GroupId) -> Rgb {
        self.shade(hues::of_group(run, id), run.trace.group_kind(id))
    }

    /// The same for all of a run's groups, by index.
    pub fn groups(&self, run: &Run) -> Vec<Rgb> {
        let ids = (0..).map(GroupId);
        hues::of_groups(run)
            .iter()
            .zip(ids)
            .map(|(&hue, id)| self.shade(hue.into(), run.trace.group_kind(id)))
            .collect()
    }

    fn shade(&self, hue: usize, kind: Kind) -> Rgb {
        let colour = IDENTITIES[hue];
        match kind {
            Kind::Kernel | Kind::Marker => colour,
            Kind::Call => colour.mix(self.faint, 0.7).mix(self.background, 0.3),
            // What is not a kernel stands back.
            _ => colour.mix(self.faint, 0.25).mix(self.background, 0.35),
        }
    }
}
