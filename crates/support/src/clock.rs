//! The time by which connections, sessions and zones go. It is the system's, unless a fuzz target has stopped it.

use std::time::Instant;

#[cfg(any(test, fuzzing))]
thread_local! {
    /// What [`now`] gives on this thread.
    pub(crate) static STOPPED_AT: std::cell::Cell<Option<Instant>> = const { std::cell::Cell::new(None) };
}

pub(crate) fn now() -> Instant {
    #[cfg(any(test, fuzzing))]
    if let Some(time) = STOPPED_AT.get() {
        return time;
    }
    Instant::now()
}
