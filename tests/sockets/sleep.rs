use std::{thread, time::Duration};

use sightgrid::{Config, Rules, Server, Zone};

use crate::{admin_support::*, support::*};

/// Has nothing to do, and takes longer than a tick's period over it.
struct Sluggard;

impl Rules for Sluggard {
    fn on_tick(&mut self, zone: &mut Zone) {
        thread::sleep(Duration::from_millis(60));
        zone.rest();
    }
}

#[test]
fn an_overloaded_zone_whose_players_stand_still_sleeps_and_sheds_nothing() {
    let config = Config::parse(&config(ADMIN, "rules = 'sluggard'"), "test.toml").unwrap();
    let server = Server::new().rules("sluggard", || Sluggard).start(config).unwrap();
    let mut ann = Peer::player(server.tcp(), "ann", 0);
    let overload = || metric(&server, "zone_overload_degree{zone=\"field\"}");
    eventually(|| {
        ann.write(&frame(0, step(1, 0)));
        overload() > 0.0
    });
    let ticks = || metric(&server, "zone_tick_seconds_count{zone=\"field\"}");
    eventually(|| {
        let before = ticks();
        thread::sleep(Duration::from_secs(1));
        ticks() == before && overload() == 0.0
    });
}
