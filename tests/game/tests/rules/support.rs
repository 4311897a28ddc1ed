pub use std::time::Duration;

pub use sightgrid::{
    protocol::{Emit, Error, Typed, correction::Cause, emit::Audience, error::Code},
    testing::{Harness, Player},
    *,
};
pub use sightgrid_test_game::*;

pub const SECOND: Duration = Duration::from_secs(1);

/// Declares components of every kind, and does nothing by itself.
#[derive(Default)]
pub struct Plain;

impl Rules for Plain {
    fn routes(routes: &mut Routes<Self>) {
        routes.component::<Purse>().for_owner().saved();
        routes.component::<Secret>().for_server();
        routes.component::<Hat>().set_by_client();
        routes.relay::<Wave>();
    }
}

pub fn start<R: Rules + Default>(keys: &str) -> Harness {
    let config = format!("[[zone]]\nname = 'field'\nrules = 'game'\n{keys}");
    Harness::with_config(Server::new().rules("game", R::default), &config).unwrap()
}

pub fn plain<T>(world: &mut Harness, action: impl FnOnce(&mut Zone) -> T) -> T {
    world.act(|_: &mut Plain, zone| action(zone))
}

pub fn at(x: f32, z: f32) -> Vec3 {
    Vec3::new(x, 0.0, z)
}

pub fn code<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Code {
    outcome.unwrap_err().code()
}

pub fn causes(world: &mut Harness, player: Player) -> Vec<Cause> {
    world.corrections(player).iter().map(|correction| correction.cause()).collect()
}

pub fn relayed(kind: u32, size: usize, audience: Audience) -> Emit {
    Emit { message: Some(Typed { r#type: kind, payload: vec![0; size] }), audience: audience.into(), ..Emit::default() }
}
