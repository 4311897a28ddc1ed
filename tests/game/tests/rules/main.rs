//! Zones and their rules: on a virtual clock, and over sockets where threads matter.

mod accounts;
mod arena;
mod beyond;
mod components;
mod interest;
mod isolation;
mod load;
mod messages;
mod model;
mod movement;
mod placement;
mod players;
mod pong;
mod queries;
mod relay;
mod replay;
mod rooms;
mod saved_versions;
mod served;
mod settings;
mod sight;
mod snake;
mod stopping;
mod support;
mod tanks;
mod time;
