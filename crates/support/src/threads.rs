//! Starting threads, and how many to start.

use std::{
    io,
    num::NonZero,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{Arc, LazyLock},
    thread::{self, JoinHandle},
};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// Counts the cores that this process may use, after its affinity and its cgroup's quota.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Returns the threads that any zone can borrow for its sight and encoding. They are made when the first needs them. On one core there
/// are none.
pub fn helpers() -> Option<Arc<ThreadPool>> {
    static HELPERS: LazyLock<Option<Arc<ThreadPool>>> = LazyLock::new(|| pool(cores() - 1));
    HELPERS.clone()
}

pub fn pool(threads: usize) -> Option<Arc<ThreadPool>> {
    let builder = ThreadPoolBuilder::new().num_threads(NonZero::new(threads)?.get()).thread_name(|_| "sight".into());
    builder.build().inspect_err(|error| log::warn!("each zone must keep to one core: {error}")).ok().map(Arc::new)
}

/// Starts a thread that the server cannot do without. If it panics the process ends, so that a supervisor
/// restarts it instead of players meeting a server that is half dead.
pub fn spawn_vital(name: String, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name(name).spawn(|| {
        if panic::catch_unwind(AssertUnwindSafe(work)).is_err() {
            log::logger().flush();
            process::exit(101);
        }
    })
}
