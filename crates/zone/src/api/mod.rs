//! [`Zone`]'s public methods, by topic. The order here is their order in the documentation.

mod entities;

mod components;

mod events;

mod players;

mod queries;

mod time;

mod beyond;

mod rooms;

mod saving;

pub(crate) use self::{beyond::Jobs, rooms::Bookings, saving::Receipts};
pub use self::{
    beyond::{JobError, ZoneError},
    players::{Driver, Viewpoint},
};
