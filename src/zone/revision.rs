//! Which of the engine's behaviours a zone runs with.

/// It rises when the same inputs would give the rules other times or other sights, and is recorded, so that an
/// earlier recording replays as it ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Revision(pub(crate) u32);

impl Revision {
    /// Neither strain nor a stalled reader keeps a zone awake, and the zone's components in a first view do not
    /// count against `bandwidth`.
    pub(crate) const SLEEPS_UNDER_LOAD: Self = Self(1);

    pub(crate) const LATEST: Self = Self::SLEEPS_UNDER_LOAD;
}
