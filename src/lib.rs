//! An MMO zone server: each player hears only of what is near.
//!
//! ```
//! use sightgrid::{Config, Server};
//!
//! let config = Config::parse("server = { tcp = '127.0.0.1:0', store = 'memory' }\nzone = [{ name = 'field' }]", "world.toml")?;
//! let server = Server::new().start(config)?;
//! assert_ne!(server.tcp().port(), 0);
//! server.stop()?;
//! # Ok::<(), sightgrid::StartError>(())
//! ```

// Generated code names this crate as a game's own crate would.
extern crate self as sightgrid;

mod admin;
mod cli;
mod cluster;
mod config;
mod dispatch;
#[cfg(all(unix, any(test, fuzzing)))]
#[path = "../fuzz/checks/mod.rs"]
pub mod fuzzing;
pub mod games;
mod metrics;
pub mod net;
mod pages;
pub mod protocol;
mod replay;
mod server;
mod space;
mod start_error;
mod store;
mod support;
pub mod testing;
pub mod view;
mod zone;

pub use config::{Config, ConfigError};
/// A position or a direction, in metres: x, y (up) and z.
#[doc(no_inline)]
pub use glam::Vec3;
#[doc(no_inline)]
pub use prost;
pub use protocol::GameMessage;
pub use server::{Running, Server};
pub use space::{check_name, check_text};
pub use start_error::StartError;
pub use store::StoreError;
pub use zone::{
    Admission, Applicant, ComponentOptions, Defaults, Departure, Driver, EntityId, Entry, JobError, LeaveCause,
    Outcome, Pose, Refusal, Reply, Room, RoomRequest, Routes, Rules, SettingsCheck, SettingsError, Throttled, TimerId,
    Verdict, Viewpoint, Visibility, WalkMap, Zone, ZoneError,
};

/// Brings in the code that `sightgrid_codegen::build` generated: a module for each protobuf package.
///
/// With `mod proto { sightgrid::include_protos!(); }`, the message `game.v1.Health` is `proto::game::v1::Health`.
#[macro_export]
macro_rules! include_protos {
    () => {
        // A `.proto` may well have messages that only clients use.
        #[allow(dead_code, missing_docs, clippy::all, clippy::pedantic)]
        mod sightgrid_generated {
            include!(concat!(env!("OUT_DIR"), "/sightgrid_protos.rs"));
        }
        pub use sightgrid_generated::*;
    };
}

/// For generated code alone.
#[doc(hidden)]
pub mod __private {
    pub use crate::protocol::Field;
}
