//! Into zones, out of them, and from one to another.

use super::Service;
use crate::{
    protocol::{Join, Left, disconnect::Reason, error::Code},
    space::{
        Answer, News,
        roster::Exit,
        saved,
        zones::{Run, ZoneKey},
    },
    zone::{Action, Arrival, Attachment, Component, Input, Parting, PlayerKey, Report, Transfer},
};

impl Service {
    pub(super) fn join(&mut self, key: PlayerKey, join: Join, request_id: u32, epoch: u32) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        let Some(caller) = player.caller else { return };
        let (link, current, is_owed_left) = (caller.link, player.zone, std::mem::take(&mut player.is_owed_left));
        if let Some(left) = player.left.clone().filter(|_| is_owed_left && join.zone_id.is_empty()) {
            return self.answer(link, Answer::Dismissed(left));
        }
        let zone = match (current.unwrap_or(player.home), join.zone_id.is_empty()) {
            (usual, true) if self.zones.exists(usual) => usual,
            // The client has loaded the scene of a room that has closed since.
            (_, true) => {
                player.home = player.anchor;
                let zone = self.zones.info(player.anchor).clone();
                return self.answer(link, Answer::Transferred(zone));
            }
            (_, false) => match self.zones.find(&join.zone_id) {
                Some(zone) => zone,
                None => return self.refuse(link, Code::NotFound, self.explain_absence(&join.zone_id)),
            },
        };
        if !self.zones.is_instance(zone) && self.zones.keeps_hanging(self.zones.template_of(zone)) {
            let detail = format!("zone {:?} is closed: its rules keep hanging", self.zones.info(zone).id);
            return self.refuse(link, Code::Unavailable, detail);
        }
        let attachment = Attachment { link, epoch, resumable: caller.resumable, after_sequence: join.after_sequence };
        let action = match current {
            Some(current) if current != zone => {
                let detail =
                    format!("the player is still in zone {:?}: join that, then leave", self.zones.info(current).id);
                return self.refuse(link, Code::AlreadyInZone, detail);
            }
            Some(_) => Action::Resume(Box::new(attachment)),
            None => match self.take_seat(key, zone, &join.password) {
                Ok(has_reservation) => {
                    Action::Join(Box::new(self.arrival(key, zone, join, attachment, has_reservation)))
                }
                Err(error) => return self.answer(link, Answer::Refused(error)),
            },
        };
        self.roster.players.entry(key).and_modify(|player| (player.zone, player.has_joined) = (Some(zone), true));
        self.zones.tell(zone, key, request_id, action);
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
            last_pose: player.places.iter().find(|place| place.zone == info.id).map(|place| saved::pose(info, place)),
            components: player.components.clone(),
            transfer: player.transfer.clone().filter(|transfer| transfer.to == info.id),
            message: join.message,
            has_reservation,
        }
    }

    fn explain_absence(&self, id: &str) -> String {
        let shown: String = id.chars().take(80).collect();
        match self.zones.find_template(id) {
            Some(_) => format!("zone {shown:?} is only a template: create a room of it, or ask for a match"),
            None => format!("there is no zone {shown:?}"),
        }
    }

    pub(super) fn leave(&mut self, key: PlayerKey) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        match player.zone {
            Some(zone) => {
                player.exit = Some(Exit::Leave);
                self.zones.tell(zone, key, 0, Action::Leave);
            }
            None => self.tell(key, Answer::Left),
        }
    }

    pub(super) fn follow(&mut self, run: Run, news: News) {
        match news {
            // A thread that was given up on has come back.
            _ if !self.zones.is_current(run) => {}
            News::Report(report) => self.follow_report(run, report),
            News::Bulletin(bulletin) => self.follow_bulletin(run.zone, bulletin),
            News::Failed { is_stuck } => self.evacuate(run, is_stuck),
        }
    }

    fn follow_report(&mut self, run: Run, report: Report) {
        match report {
            Report::Snapshot(snapshot) => self.save(run, snapshot),
            Report::Post(to, post) => self.zones.deliver(to.as_deref(), &post),
            Report::NotAdmitted(key, error) => {
                self.tell(key, Answer::Refused(error));
                self.settle_outside(key);
            }
            Report::Departed(key, parting, components) => self.depart(key, run.zone, parting, components),
            Report::Closed => self.free(run, ""),
            Report::Booking(booking) => {
                let result = self.book(booking);
                self.zones.submit_to_run(run, Input::Booked(Box::new(result)));
            }
            Report::Detached(key) => {
                self.zones.detaching(run.zone).pop_front();
                self.confirm_detached(key);
            }
            Report::Held(key, error) => match self.roster.players.get_mut(&key).map(|player| &mut player.exit) {
                Some(Some(Exit::Quit { held })) => {
                    *held = true;
                    self.hang_up(key, Reason::LoggedOut, format!("logged out, but {}", error.detail));
                }
                Some(exit @ Some(Exit::Leave)) => {
                    *exit = None;
                    self.tell(key, Answer::Refused(error));
                }
                _ => {}
            },
        }
    }

    fn depart(&mut self, key: PlayerKey, zone: ZoneKey, parting: Parting, components: Vec<Component>) {
        self.unseat(key, zone);
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        (player.components, player.zone, player.home, player.transfer) = (components, None, zone, None);
        // A session that ends in an instance may find it again at the next login.
        let has_left_instance = self.zones.is_instance(zone) && !matches!(player.exit, Some(Exit::Quit { .. }));
        if has_left_instance {
            player.home = player.anchor;
        }
        match parting {
            Parting::Transferred(transfer) => self.transfer(key, zone, transfer),
            Parting::Dismissed(left) => self.dismiss(key, left),
            Parting::AsAsked => player.left = Some(Left::default()),
            Parting::Kicked(reason) => {
                has_left_instance.then(|| self.save_player(key));
                return self.forget(key, Reason::Kicked, reason);
            }
        }
        has_left_instance.then(|| self.save_player(key));
        self.settle_outside(key);
    }

    fn transfer(&mut self, key: PlayerKey, from: ZoneKey, mut transfer: Transfer) {
        let wanted = self.zones.find(&transfer.to).filter(|&zone| self.hold_seat(key, zone, true));
        if wanted.is_none() {
            (transfer.to, transfer.position) = (transfer.from.clone(), transfer.origin);
        }
        let zone = wanted.or_else(|| self.hold_seat(key, from, true).then_some(from));
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        (player.home, player.transfer, player.left) = (zone.unwrap_or(player.anchor), Some(transfer), None);
        if player.has_joined {
            let zone = self.zones.info(player.home).clone();
            self.tell(key, Answer::Transferred(zone));
        }
        self.save_player(key);
    }

    pub(super) fn dismiss(&mut self, key: PlayerKey, left: Left) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        (player.left, player.is_owed_left) = (Some(left.clone()), !player.has_joined);
        if player.has_joined {
            self.tell(key, Answer::Dismissed(left));
        }
    }

    /// The player is in no zone now: finishes whatever waited for that.
    pub(super) fn settle_outside(&mut self, key: PlayerKey) {
        if let Some(zone) = self.roster.players.get(&key).and_then(|player| player.zone) {
            self.unseat(key, zone);
        }
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        (player.zone, player.has_joined) = (None, false);
        match player.exit.take() {
            None => {}
            Some(Exit::Leave) => self.tell(key, Answer::Left),
            Some(Exit::Quit { .. }) => self.forget(key, Reason::LoggedOut, "logged out".into()),
        }
    }
}
