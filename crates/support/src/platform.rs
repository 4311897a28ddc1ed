//! The choice between what only Linux promises and what every system does.

use std::{env, sync::LazyLock};

/// `SIGHTGRID_PORTABLE` makes Linux take the other systems' paths, so that the tests run them too.
pub fn trusts_linux() -> bool {
    static IS_PORTABLE: LazyLock<bool> = LazyLock::new(|| env::var_os("SIGHTGRID_PORTABLE").is_some());
    cfg!(target_os = "linux") && !*IS_PORTABLE
}
