//! A bounded space with a clock, entities and rules. It is a state machine: inputs and a time go in, and bytes for
//! each viewer come out. Nothing here touches a socket or ambient randomness. The threads that it may be lent, and the
//! stopwatch for its metrics, change nothing that it says.
//!
//! [`Engine`] runs the tick and calls the rules. [`Zone`] is the state, which the rules reach through `api`.

mod api;
mod atlas;
mod components;
mod engine;
mod events;
mod geometry;
mod grid;
mod history;
mod input;
mod movement;
mod outbox;
mod pose;
mod relay;
mod replication;
mod revision;
mod room;
mod rules;
mod seats;
mod settings;
mod tally;
mod throttles;
mod timers;
mod timing;
mod unknown_fields;
mod visibility;
mod walk_map;
mod world;

use rand_pcg::Pcg64;

use self::{
    api::{Bookings, Jobs, Receipts},
    events::Events,
    rules::Permissions,
    seats::Seats,
    timers::Timers,
    world::World,
};
pub use self::{
    api::{Driver, JobError, Viewpoint, ZoneError},
    pose::Pose,
    room::Room,
    rules::{
        Admission, Applicant, ComponentOptions, Defaults, Departure, Entry, LeaveCause, Outcome, Refusal, Reply,
        RoomRequest, Routes, Rules, SettingsCheck, SettingsError, Verdict,
    },
    throttles::Throttled,
    timers::TimerId,
    visibility::Visibility,
    walk_map::WalkMap,
    world::EntityId,
};
pub(crate) use self::{
    atlas::Atlas,
    components::{Component, Scope},
    engine::{Blueprint, Engine, Fingerprinter, Recipe, Wake, inspection},
    events::LastEvents,
    geometry::{HIGHEST_METRES, LARGEST_COORDINATE},
    input::{Action, Arrival, Attachment, Input, Order, PlayerKey, Post, Product, RoomAction, Transfer},
    outbox::{Batch, Booking, Bulletin, Job, Note, Outbox, Parting, PlayerSnapshot, Rejection, Report, Snapshot},
    replication::{GREATEST_STRAIN, Laps, Reason},
    revision::Revision,
    room::{Charter, MOST_SEATS, check_password, normalize_password},
    rules::{Catalog, Declared, downcast},
    settings::{Hosting, Limits, Settings},
    tally::{Tally, Total},
};

/// One zone, as its [`Rules`] see it: the entities, the players, the clock.
///
/// Lengths are metres and angles are degrees. Sight, speed and queries are measured along the ground, x and z.
///
/// An [`EntityId`] may be stale at any time. A method that is given one then returns `None`, `false` or an error,
/// and changes nothing. So does one for players that is given any other entity.
///
/// Changes reach the clients at the end of the tick, and only the newest value of each is sent.
pub struct Zone {
    settings: Settings,
    world: World,
    seats: Seats,
    events: Events,
    timers: Timers,
    jobs: Jobs,
    receipts: Receipts,
    bookings: Bookings,
    room: Option<Room>,
    permissions: Permissions,
    random: Pcg64,
    outbox: Outbox,
    /// Players who go when the running hook returns, since a hook cannot call `on_leave` from within itself.
    expelled: Vec<(EntityId, Parting)>,
    /// Players whom the running hook has answered.
    answered: Vec<EntityId>,
    posts_in_tick: usize,
    /// The rules have nothing to do in the next tick.
    is_resting: bool,
    /// This is an instance's last tick.
    is_ending: bool,
    tick: u64,
    now_ms: u64,
    previous_ms: u64,
}
