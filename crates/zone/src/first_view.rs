//! Tells when a viewer has been sent all that was in its sight at its `Joined`.

use crate::replication::Viewer;

/// Comparing the lists of a crowd is dear, so it is done only once in this many ticks.
const COMPARISON_TICKS: u64 = 16;

/// How far the view that follows a `Joined` has got. The bandwidth cap can spread it over many updates.
///
/// In a busy zone some enter is always waiting, so only those that the first update left over count.
pub(crate) enum FirstView {
    /// No update has been made since the `Joined`.
    Due,
    /// The first update put off the enters of these entities, which are sorted.
    Partial(Vec<u32>),
    Complete,
}

impl FirstView {
    /// Call this after each of the viewer's updates. It returns true once, when the view has become complete.
    pub(crate) fn advance(&mut self, viewer: &Viewer, tick: u64) -> bool {
        let is_complete = match self {
            Self::Complete => return false,
            _ if viewer.awaited().next().is_none() => true,
            Self::Due => {
                let mut put_off: Vec<u32> = viewer.awaited().collect();
                put_off.sort_unstable();
                *self = Self::Partial(put_off);
                false
            }
            Self::Partial(put_off) => {
                tick.is_multiple_of(COMPARISON_TICKS)
                    && viewer.awaited().all(|entity| put_off.binary_search(&entity).is_err())
            }
        };
        if is_complete {
            *self = Self::Complete;
        }
        is_complete
    }
}
