//! Whether a source can be captured.

/// Whether something can be captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// It works.
    Ready,
    /// It could work, once the fix is applied.
    Blocked,
    /// This machine does not have it.
    Absent,
}

/// One finding.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// What was checked.
    pub name: &'static str,
    /// The result.
    pub health: Health,
    /// What was found, or the reason and its fix.
    pub detail: String,
}

impl Check {
    pub(crate) fn ready(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, health: Health::Ready, detail: detail.into() }
    }

    pub(crate) fn blocked(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, health: Health::Blocked, detail: detail.into() }
    }

    pub(crate) fn absent(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, health: Health::Absent, detail: detail.into() }
    }
}
