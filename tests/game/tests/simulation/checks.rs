//! What must hold after each step, once the world is still, and once all have gone.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use sightgrid::protocol::{Room, member::Status};
use sightgrid_test_game::{
    cluster::TIMEOUT,
    sight::{self, Truth},
};

use crate::{PLAYERS, Simulation, model::Player, world::LASTING};

impl Simulation {
    pub fn check_step(&mut self) {
        self.expect_substitutes(self.waiters());
        let (rooms, players) = (&mut self.rooms, &self.players);
        let has_seat = |player: &Player, id: &str| player.is_in(id) || player.has_reserved(id);
        rooms.retain(|id, _| players.iter().any(|player| has_seat(player, id)));
        rooms.iter_mut().for_each(|(id, room)| _ = room.founder.take_if(|who| !has_seat(&players[*who], id)));
        self.wait_out(Self::miscount);
    }

    pub fn rest(&mut self, _: usize) -> Option<()> {
        self.players.iter_mut().flat_map(|player| &mut player.link).for_each(|link| link.is_stalled = false);
        self.wait_out(|simulation| simulation.players.iter().find_map(|player| simulation.flaw(player)));
        Some(())
    }

    /// Everyone leaves. After a restart, each account must be as it was.
    pub fn finish(&mut self) {
        self.history.push_back("the end".into());
        self.rest(0);
        for who in 0..PLAYERS {
            self.resume(who);
            self.log_out(who);
            self.check_step();
        }
        assert!(self.rooms.is_empty() && self.players.iter().all(|player| player.session.is_none()));
        let zones = self.world.admin("GET", "/api/zones", "");
        assert_eq!(zones.as_array().unwrap().len(), LASTING.len());
        for zone in LASTING {
            assert_eq!(
                self.world.admin("GET", &format!("/api/zones/{zone}/entities"), "")["entities"],
                serde_json::json!([])
            );
        }
        self.world.restart();
        (0..PLAYERS).for_each(|who| self.log_in(who).and_then(|()| self.join(who)).unwrap());
        self.rest(0);
    }

    /// The server learns of some things a little after its clients do.
    fn wait_out(&mut self, mut problem: impl FnMut(&mut Self) -> Option<String>) {
        let began = Instant::now();
        loop {
            self.listen();
            let Some(problem) = problem(self) else { return };
            assert!(began.elapsed() < TIMEOUT, "{problem}");
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Whatever the model foresaw has been taken by now.
    fn listen(&mut self) {
        let mut vanished = Vec::new();
        for player in &mut self.players {
            let Some(link) = &mut player.link else { continue };
            link.catch_up();
            assert_eq!(link.unasked.front(), None, "what {} was told unasked", player.name);
            vanished.append(&mut link.vanished);
            player.hear_events();
        }
        for player in &self.players {
            let has_vanished = player.body().is_some_and(|body| vanished.contains(&(body.zone.clone(), body.entity)));
            assert!(!has_vanished, "{player} was seen to leave");
        }
    }

    fn miscount(&mut self) -> Option<String> {
        let (list, status) = (self.world.list(), self.world.admin("GET", "/api/server", ""));
        let listed: BTreeMap<_, _> = list.rooms.iter().map(|room| (&room.id, room.seats_taken as usize)).collect();
        assert!(list.rooms.iter().all(|room| room.seats_taken <= room.size), "too many seats: {list:?}");
        let [players, zones] = ["players", "zones"].map(|key| status[key].as_u64().unwrap() as usize);
        // The observer is one more.
        let found = (list.clients as usize - 1, players - 1, zones - LASTING.len(), listed);
        let public = self.rooms.iter().filter(|(_, room)| room.invited.is_none());
        let due = (
            self.players.iter().flat_map(|player| &player.link).count(),
            self.players.iter().flat_map(|player| &player.session).count(),
            self.rooms.len(),
            public.map(|(id, _)| (id, self.seated_in(id).count())).collect(),
        );
        (found != due).then(|| format!("clients, sessions, rooms and seats are {found:?}, not {due:?}"))
    }

    fn flaw(&self, viewer: &Player) -> Option<String> {
        let view = viewer.link.as_ref()?.view.as_ref()?;
        let (zone_id, owed) = (&view.zone().id, &viewer.session.as_ref()?.owed);
        let zone = self.players.iter().filter(|player| player.is_in(zone_id)).filter_map(|player| {
            let body = player.body()?;
            Some((body.entity, Truth { name: &player.name, pose: body.pose, components: player.components.clone() }))
        });
        sight::flaw(view, &zone.collect(), "")
            .or_else(|| (!owed.is_empty()).then(|| format!("{viewer} never heard the shouts {owed:?}")))
            .or_else(|| self.flaw_in_room(zone_id, view.room()?))
    }

    fn flaw_in_room(&self, id: &str, room: &Room) -> Option<String> {
        let status = |player: &Player| match (player.is_in(id), player.joined_body()) {
            (false, _) => Status::Reserved,
            (true, None) => Status::Away,
            (true, Some(_)) => Status::Present,
        };
        let due: BTreeMap<_, _> = self.seated_in(id).map(|player| (&player.name, status(player))).collect();
        let found: BTreeMap<_, _> = room.members.iter().map(|member| (&member.name, member.status())).collect();
        let owner = room.members.iter().find(|member| member.number == room.owner).map(|member| &member.name);
        let has_right_owner = match self.rooms[id].founder {
            Some(founder) => owner == Some(&self.players[founder].name),
            None => owner.is_some() == self.rooms[id].invited.is_none(),
        };
        let is_right = found == due && room.members.len() == due.len() && has_right_owner;
        (!is_right).then(|| format!("{room:?} should have {due:?}, and its founder or a successor as owner"))
    }
}
