//! The bundled rules. They use nothing that a game in another crate could not.

pub mod arena;
pub mod pong;
pub mod relay;
pub mod snake;
pub mod tanks;

use crate::{Defaults, Entry, Routes, Rules, Server};

mod generated {
    crate::include_protos!();
}

pub(crate) const DEMO_WORLD: &str = include_str!("demo.toml");

/// No server code at all: clients move, emit to each other and set their own components.
struct Open;

impl Rules for Open {
    fn routes(routes: &mut Routes<Self>) {
        routes.open();
    }

    fn defaults(zone: &mut Defaults) {
        zone.entry(Entry::Anyone);
    }
}

pub(crate) fn register(server: Server) -> Server {
    let server =
        server.rules("open", || Open).rules_with("arena", arena::Arena::new).rules_with("relay", relay::Relay::new);
    [snake::register, pong::register, tanks::register].into_iter().fold(server, |server, register| register(server))
}
