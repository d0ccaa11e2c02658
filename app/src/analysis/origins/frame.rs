//! One place in a program.

use itertools::Itertools;
use kernscope_formats::{FrameKind, StackFrame};
use serde::{Deserialize, Serialize};

use super::vocabulary::CODE;

/// A [`Frame`] of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FrameId(pub(super) u32);

impl FrameId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A [`StackFrame`] that owns its text. Text that is not known is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub kind: FrameKind,
    pub function: Box<str>,
    pub file: Box<str>,
    /// The end of that path: as much as tells it from the user's other files, or an installed file's library.
    pub short_file: Box<str>,
    pub line: Option<u32>,
    pub library: Box<str>,
    pub is_own: bool,
}

const SEPARATORS: [char; 2] = ['/', '\\'];

/// `c.py`, `b/c.py` and `a/b/c.py`.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices(SEPARATORS).map(|(place, _)| &path[place + 1..]).chain([path])
}

impl Frame {
    /// All of a run's, since a file's short name depends on the others.
    pub(super) fn all<'a>(frames: impl Iterator<Item = StackFrame<'a>> + Clone) -> Vec<Self> {
        let own_files = frames.clone().filter(|frame| frame.is_own).map(|frame| frame.file).unique();
        let sharers = own_files.flat_map(endings).counts();
        let short_file = |frame: &StackFrame<'a>| match frame.kind {
            _ if frame.is_own => endings(frame.file).find(|ending| sharers[ending] == 1),
            FrameKind::Python if !frame.library.is_empty() => Some(frame.library),
            _ => endings(frame.file).next(),
        };
        let owned = |frame: StackFrame<'a>| Self {
            kind: frame.kind,
            function: frame.function.into(),
            file: frame.file.into(),
            short_file: short_file(&frame).unwrap_or(frame.file).into(),
            line: frame.line,
            library: frame.library.into(),
            is_own: frame.is_own,
        };
        frames.map(owned).collect()
    }

    /// The last part of its file's path.
    pub fn file_name(&self) -> &str {
        endings(&self.file).next().unwrap_or_default()
    }

    /// Whether it is an operator or a backward node.
    pub fn is_operator(&self) -> bool {
        is_operator(self.kind)
    }

    /// Whether it is a function of Python or of compiled code.
    pub fn is_function(&self) -> bool {
        is_function(self.kind)
    }

    /// Whether it is a function of something installed, which a reader can do without.
    pub fn is_library(&self) -> bool {
        is_function(self.kind) && !self.is_own
    }
}

pub(super) fn is_operator(kind: FrameKind) -> bool {
    matches!(kind, FrameKind::Operator | FrameKind::Backward)
}

fn is_function(kind: FrameKind) -> bool {
    matches!(kind, FrameKind::Python | FrameKind::Native)
}

/// How well a frame answers "which line was that?". The best is last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum LineRank {
    /// A line of PyTorch, Python's own library or the like.
    Foundation,
    Package,
    /// The user's, but with no line of a file: built without line tables, or run from a string.
    OwnFunction,
    OwnLine,
}

impl LineRank {
    pub fn of(frame: &StackFrame<'_>) -> Option<Self> {
        let has_line = frame.line.is_some() && !frame.file.is_empty();
        match frame.kind {
            kind if !is_function(kind) => None,
            _ if frame.is_own && has_line && !frame.file.starts_with('<') => Some(Self::OwnLine),
            _ if frame.is_own => (!frame.function.is_empty()).then_some(Self::OwnFunction),
            FrameKind::Python if has_line && CODE.is_foundation(frame.library) => Some(Self::Foundation),
            FrameKind::Python if has_line => Some(Self::Package),
            _ => None,
        }
    }
}
