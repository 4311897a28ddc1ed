//! Out of zones, and from one to another.

use sightgrid_zone::{Action, Component, Input, Parting, PlayerKey, Rejection, Report, Transfer};

use super::{Service, cluster::Purpose, whereabouts::Site};
use crate::{
    protocol::{Left, disconnect::Reason, left::Cause},
    space::{
        Answer, News,
        roster::Exit,
        zones::{Run, ZoneKey},
    },
};

impl Service {
    pub(super) fn leave(&mut self, key: PlayerKey) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        match player.zone {
            Some(zone) => {
                player.exit = Some(Exit::Leave);
                self.zones.tell(zone, key, 0, Action::Leave);
            }
            None => {
                player.passage = None;
                self.tell(key, Answer::Left);
            }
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
            Report::Post(to, post) => self.send_post(to, post),
            Report::NotAdmitted(key, rejection) => {
                match rejection {
                    Rejection::ByZone(error) => self.turn_down_join_to(key, run.zone, error),
                    Rejection::OfPlayer(error) => self.tell(key, Answer::Refused(error)),
                }
                self.settle_outside(key);
            }
            Report::LastEvents(key, events) => {
                self.roster.players.entry(key).and_modify(|player| player.last_events = Some(events));
                self.tell_last_events(key);
            }
            Report::Departed(key, parting, components) => self.depart(key, run.zone, parting, components),
            Report::ReadyToStop => {
                self.shutdown.as_mut().expect("only a stop is prepared for").note_ready(run.zone, &self.zones);
            }
            Report::Closed => self.free(run, ""),
            Report::Booking(booking) if self.peers.is_some() => self.book_in_cluster(run, booking),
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

    pub(super) fn tell_last_events(&self, key: PlayerKey) {
        if let Some(events) = self.roster.players.get(&key).and_then(|player| player.last_events.clone()) {
            self.tell(key, Answer::LastEvents(events));
        }
    }

    fn depart(&mut self, key: PlayerKey, zone: ZoneKey, parting: Parting, components: Vec<Component>) {
        self.unseat(key, zone);
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        player.components = components;
        player.zone = None;
        // A session that ends in an instance may find it again at the next login.
        let has_left_instance = self.zones.is_instance(zone) && !matches!(player.exit, Some(Exit::Quit { .. }));
        if has_left_instance {
            player.itinerary.leave_instance();
        }
        match parting {
            Parting::Transferred(transfer) => self.transfer(key, transfer),
            Parting::Dismissed(left) => self.dismiss(key, left),
            Parting::AsAsked => player.left = Some(Left::default()),
            Parting::Stopped if has_left_instance => {
                player.left = Some(Left::new(Cause::Closed, "the room's node has stopped"));
            }
            // In a cluster its token is good on another node, where it joins the same zone again.
            Parting::Stopped => player.left = None,
            Parting::Kicked(reason) => {
                has_left_instance.then(|| self.save_player(key));
                return self.forget(key, Reason::Kicked, reason);
            }
        }
        has_left_instance.then(|| self.save_player(key));
        self.settle_outside(key);
    }

    fn transfer(&mut self, key: PlayerKey, transfer: Transfer) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        let (to, has_joined, is_staying) = (transfer.to.clone(), player.has_joined, player.exit.is_none());
        player.itinerary.send(transfer);
        player.left = None;
        if !self.may_be_sent_to(key, &to) {
            self.fall_back(key);
        }
        let home = self.home_of(&self.roster.players[&key]).clone();
        if has_joined && is_staying && self.zones.find(&home.id).is_none() {
            self.begin_passage(key, Purpose::Transfer);
        } else if has_joined {
            self.tell(key, Answer::Transferred(home));
        }
        self.save_player(key);
    }

    /// Its home will not have it, so it gets the best of the others. Returns `false` if none is left to try.
    pub(super) fn fall_back(&mut self, key: PlayerKey) -> bool {
        let Some(player) = self.roster.players.get(&key) else { return false };
        let fallbacks: Vec<String> = player.itinerary.fallbacks(&self.zones.first().id).map(Into::into).collect();
        let found = fallbacks.into_iter().find(|id| self.may_be_sent_to(key, id));
        let itinerary = &mut self.roster.players.get_mut(&key).expect("it has just been seen").itinerary;
        let Some(zone) = found else {
            itinerary.forget_refusals();
            return false;
        };
        itinerary.fall_back_to(zone);
        true
    }

    /// Tells the client which scene to load.
    pub(super) fn send_home(&mut self, key: PlayerKey) {
        self.tell(key, Answer::Transferred(self.home_of(&self.roster.players[&key]).clone()));
        self.save_player(key);
    }

    /// A room on another node has its say when the player arrives.
    fn may_be_sent_to(&mut self, key: PlayerKey, id: &str) -> bool {
        match self.locate(id) {
            Site::Here(zone) => self.hold_seat(key, zone, true),
            Site::There(..) | Site::Unsettled(_) => true,
            Site::Nowhere => false,
        }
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
        player.zone = None;
        player.has_joined = false;
        player.is_heading_home = false;
        match player.exit.take() {
            None => {}
            Some(Exit::Leave) => self.tell(key, Answer::Left),
            Some(Exit::Quit { .. }) => self.forget(key, Reason::LoggedOut, "logged out".into()),
        }
    }
}
