//! From a `Join` to its zone.

use sightgrid_support::LinkId;
use sightgrid_zone::{Action, Arrival, Attachment, PlayerKey};

use super::{Service, cluster::Purpose, whereabouts::Site};
use crate::{
    protocol::{Error, Join, error::Code},
    space::{Answer, saved, zones::ZoneKey},
};

impl Service {
    pub(super) fn join(&mut self, key: PlayerKey, join: Join, request_id: u32, epoch: u32) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        let Some(caller) = player.caller else { return };
        let (link, current, is_owed_left) = (caller.link, player.zone, std::mem::take(&mut player.is_owed_left));
        if let Some(left) = player.left.clone().filter(|_| is_owed_left && join.zone_id.is_empty()) {
            return self.answer(link, Answer::Dismissed(left));
        }
        let usual = player.bound_for.take().unwrap_or_else(|| player.itinerary.home().into());
        let usual = current.map_or(usual, |zone| self.zones.info(zone).id.clone());
        let id = if join.zone_id.is_empty() { usual } else { join.zone_id.clone() };
        player.is_heading_home = current.is_none() && join.zone_id.is_empty() && id == player.itinerary.home();
        let zone = match (self.locate(&id), current) {
            (Site::Here(zone), _) => zone,
            // It is moving to another node, and word of the player's departure will answer this.
            (_, Some(zone)) if !self.zones.is_instance(zone) && self.zones.info(zone).id == id => {
                self.roster.players.entry(key).and_modify(|player| player.has_joined = true);
                return;
            }
            (Site::There(..) | Site::Unsettled(_), Some(zone)) => return self.refuse_second_zone(link, zone),
            (_, None) if self.peers.is_some() => {
                return self.begin_passage(key, Purpose::Join { id, join, request_id, epoch });
            }
            _ => return self.answer_for_missing(key, &join),
        };
        if self.zones.keeps_hanging(zone) {
            let detail = format!("zone {:?} is closed: its rules keep hanging", self.zones.info(zone).id);
            return self.turn_down_join_to(key, zone, Error::new(Code::Unavailable, detail));
        }
        let attachment = Attachment { link, epoch, resumable: caller.resumable, after_sequence: join.after_sequence };
        let action = match current {
            Some(current) if current != zone => return self.refuse_second_zone(link, current),
            Some(_) => Action::Resume(Box::new(attachment)),
            None if !self.may_enter(key, zone) => {
                let detail = format!("zone {id:?} takes only players that the server has put there: see its `entry`");
                return self.refuse(link, Code::Forbidden, detail);
            }
            None => match self.take_seat(key, zone, &join.password) {
                Ok(has_reservation) => {
                    Action::Join(Box::new(self.arrival(key, zone, join, attachment, has_reservation)))
                }
                // The client can mend a wrong password.
                Err(error) if !join.password.is_empty() => return self.answer(link, Answer::Refused(error)),
                Err(error) => return self.turn_down_join_to(key, zone, error),
            },
        };
        self.roster
            .players
            .entry(key)
            .and_modify(|player| (player.zone, player.has_joined, player.last_events) = (Some(zone), true, None));
        self.zones.tell(zone, key, request_id, action);
    }

    fn refuse_second_zone(&self, link: LinkId, current: ZoneKey) {
        let detail = format!("the player is still in zone {:?}: join that, then leave", self.zones.info(current).id);
        self.refuse(link, Code::AlreadyInZone, detail);
    }

    fn may_enter(&self, key: PlayerKey, zone: ZoneKey) -> bool {
        let is_lasting = |id: &str| self.describe_zone(id).is_some_and(|zone| !zone.is_instance());
        !self.zones.is_guarded(zone)
            || self.roster.players[&key].itinerary.may_enter(&self.zones.info(zone).id, is_lasting)
    }

    pub(super) fn answer_for_missing(&mut self, key: PlayerKey, join: &Join) {
        if !join.zone_id.is_empty() {
            return self.tell(key, Answer::Refused(self.explain_absence(&join.zone_id)));
        }
        // The client has loaded the scene of a room that has closed since.
        let home = self.roster.players[&key].itinerary.home().to_owned();
        if self.describe_zone(&home).is_some() || self.fall_back(key) {
            self.send_home(key);
        } else {
            self.tell(key, Answer::Refused(self.explain_absence(&home)));
        }
    }

    pub(super) fn turn_down_join_to(&mut self, key: PlayerKey, zone: ZoneKey, error: Error) {
        if let Some(player) = self.roster.players.get_mut(&key) {
            player.itinerary.note_refusal(&self.zones.info(zone).id);
        }
        self.turn_down_join(key, error);
    }

    /// A plain `Join` strands nobody: while another zone is left to try, the answer is a `Transfer` to that.
    pub(super) fn turn_down_join(&mut self, key: PlayerKey, error: Error) {
        // A client whose connection has ended has not heard, and will ask for the same zone again.
        let is_plain = self.roster.players.get(&key).is_some_and(|it| it.is_heading_home && it.caller.is_some());
        if is_plain && self.fall_back(key) {
            self.tell(key, Answer::Stranded(error));
            self.send_home(key);
        } else {
            self.tell(key, Answer::Refused(error));
        }
    }

    /// The player's zone could not answer its `Join`. Returns whether that was a plain one, and one too many.
    pub(super) fn gives_up_on_home(&mut self, key: PlayerKey) -> bool {
        self.roster.players.get_mut(&key).is_some_and(|it| it.is_heading_home && it.itinerary.note_failed_join())
    }

    fn arrival(
        &self,
        key: PlayerKey,
        zone: ZoneKey,
        join: Join,
        attachment: Attachment,
        has_reservation: bool,
    ) -> Arrival {
        let (player, info) = (&self.roster.players[&key], self.zones.info(zone));
        Arrival {
            attachment,
            name: player.name.clone(),
            player_id: player.id.clone(),
            pose: join.pose,
            has_account: player.generation.is_some(),
            last_pose: player.itinerary.last_pose(info),
            components: player.components.clone(),
            transfer: player.itinerary.transfer_into(&info.id),
            message: join.message,
            has_reservation,
            throttles: saved::unpack_throttles(&player.throttles),
        }
    }

    fn explain_absence(&self, id: &str) -> Error {
        let shown: String = id.chars().take(80).collect();
        let (code, detail) = match self.zones.find_template(id).map(|it| self.zones.template(it).hosting.lasting) {
            Some(true) => (Code::Unavailable, format!("no node hosts zone {shown:?} just now")),
            Some(false) => {
                (Code::NotFound, format!("zone {shown:?} is only a template: create a room of it, or ask for a match"))
            }
            None => (Code::NotFound, format!("there is no zone {shown:?}")),
        };
        Error::new(code, detail)
    }
}
