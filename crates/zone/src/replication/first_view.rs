//! Tells when a viewer has been sent all that was in its sight at its `Joined`.

use super::Viewer;

/// Comparing the lists of a crowd is dear, so it is done only once in this many ticks.
const COMPARISON_TICKS: u64 = 16;

/// This says how far the view that follows a `Joined` has got. The bandwidth cap can spread it over many updates.
///
/// In a busy zone some enter is always waiting, so only those that the first update left over count.
pub(crate) enum FirstView {
    /// No update has been made since the `Joined`.
    Due,
    /// The first update deferred the enters of these entities, which are sorted.
    Partial(Vec<u32>),
    Complete,
}

impl FirstView {
    /// Call this after each of the viewer's updates. It returns true once, when the view has become complete.
    pub(crate) fn advance(&mut self, viewer: &Viewer, tick: u64) -> bool {
        let is_complete = match self {
            Self::Complete => return false,
            _ if viewer.pending_entities().next().is_none() => true,
            Self::Due => {
                let mut deferred: Vec<u32> = viewer.pending_entities().collect();
                deferred.sort_unstable();
                *self = Self::Partial(deferred);
                false
            }
            Self::Partial(deferred) => {
                tick.is_multiple_of(COMPARISON_TICKS)
                    && viewer.pending_entities().all(|entity| deferred.binary_search(&entity).is_err())
            }
        };
        if is_complete {
            *self = Self::Complete;
        }
        is_complete
    }
}
