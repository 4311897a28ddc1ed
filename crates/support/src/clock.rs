//! The time by which connections, sessions and zones go. It is the system's, unless a fuzz target has stopped it.

use std::time::Instant;

#[cfg(feature = "stepped")]
thread_local! {
    /// If this is set, [`now`] gives it on this thread.
    pub static STOPPED_AT: std::cell::Cell<Option<Instant>> = const { std::cell::Cell::new(None) };
}

pub fn now() -> Instant {
    #[cfg(feature = "stepped")]
    if let Some(time) = STOPPED_AT.get() {
        return time;
    }
    Instant::now()
}
