use sightgrid_zone::{Blueprint, Input, PlayerSnapshot, Snapshot};

use super::{Harness, Hosted, Player, client::Client};
use crate::Vec3;

/// # Accounts and restarts
///
/// All other fake players are guests.
impl Harness {
    /// The account with this name, new or not, logs in and joins the first zone with its saved components: at
    /// `position`, or where it last stood there, or at a spawn. Panics if it is in a zone already, or is refused.
    pub fn join_account(&mut self, name: &str, position: Option<Vec3>) -> Player {
        let known = self.clients.iter().position(|client| client.has_account && client.name == name);
        let player = known.map_or_else(|| self.add_client(name), Player);
        self.clients[player.0].has_account = true;
        self.connect(player);
        let zone = self.zones[0].id.clone();
        self.rejoin(player, &zone, position).unwrap_or_else(|error| panic!("{name} could not join: {error}"));
        player
    }

    /// The server stops as it does on a signal, with `on_leave` for everyone and then `on_stop`, and
    /// [starts again](Self::restart).
    pub fn stop_and_restart(&mut self) {
        self.clients.iter_mut().for_each(|client| client.link = None);
        let zones: Vec<_> = self.open_zones().collect();
        zones.iter().for_each(|&zone| self.zones[zone].inputs.push(Input::PrepareToStop));
        while zones.iter().any(|&zone| !self.zones[zone].has_closed && !self.zones[zone].is_ready_to_stop) {
            self.tick();
        }
        zones.iter().for_each(|&zone| self.zones[zone].inputs.push(Input::Stop));
        self.tick();
        self.restart();
    }

    /// The server crashes after its last tick was saved, and starts again with new rules. Instances and guests are
    /// gone. Zones have their saved components, and so do accounts when they [join](Self::join_account) again.
    pub fn restart(&mut self) {
        let mut lasting = self.templates.iter().filter(|template| template.settings.hosting.lasting);
        for (zone, number) in self.zones.iter_mut().zip(0..) {
            match lasting.next() {
                Some(template) => {
                    let blueprint = Blueprint { saved: zone.saved.clone(), ..template.clone() };
                    *zone = Hosted::new(&blueprint, number, self.now_ms);
                }
                None => zone.has_closed = true,
            }
        }
        for client in &mut self.clients {
            let Client { name, connections, has_account, saved, itinerary, throttles, .. } = std::mem::take(client);
            *client = Client {
                name,
                connections,
                has_account,
                components: saved.clone(),
                saved,
                itinerary,
                throttles,
                ..Client::default()
            };
        }
        self.advance(std::time::Duration::ZERO);
    }

    pub(super) fn save(&mut self, zone: usize, snapshot: Snapshot) {
        let zone = &mut self.zones[zone];
        for PlayerSnapshot { player, pose, components, throttles } in snapshot.players {
            let client = &mut self.clients[player.0 as usize];
            client.itinerary.note_presence(zone.engine.info(), zone.is_guarded, pose);
            client.is_heading_home = false;
            client.throttles = throttles.into_iter().map(|(name, ms)| (name, self.now_ms.saturating_add(ms))).collect();
            if client.has_account {
                client.saved = components;
            }
        }
        snapshot.zone.into_iter().for_each(|components| zone.saved = components);
        zone.inputs.extend(snapshot.receipt.map(Input::Saved));
    }
}
