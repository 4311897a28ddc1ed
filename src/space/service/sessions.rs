//! How a session begins, passes from one connection to the next, and ends.

use std::time::Instant;

use sightgrid_store::{Changes, SessionChange};
use sightgrid_support::{LinkId, clock};
use sightgrid_zone::{Action, PlayerKey};

use super::Service;
use crate::{
    protocol::{LoggedIn, disconnect::Reason, error::Code},
    space::{
        Answer,
        roster::{Caller, Exit, Player},
        tokens,
    },
};

pub(super) const DEAD_TOKEN: &str = "the token is not one of a live session: log in again";

impl Service {
    pub(super) fn resume(&mut self, caller: Caller, token: &[u8]) {
        match self.tokens.redeem(token) {
            Some(key) if self.roster.players.get(&key).is_some_and(|player| player.has_later_attempt(caller)) => {
                self.refuse(caller.link, Code::BadCredentials, "a later attempt has resumed the session".into());
            }
            Some(key) => self.take_over(key, caller),
            None => self.refuse(caller.link, Code::BadCredentials, DEAD_TOKEN.into()),
        }
    }

    /// A password or a JWT is about to take the session over, from a client that has had none of its events.
    pub(super) fn change_device(&mut self, key: PlayerKey) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        player.last_events = None;
        if let Some(zone) = player.zone {
            self.zones.tell(zone, key, 0, Action::ChangeDevice);
        }
    }

    pub(super) fn take_over(&mut self, key: PlayerKey, successor: Caller) {
        self.end_absence(key);
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        player.passage = None;
        let (caller, rival) = (player.caller, player.successor.replace(successor));
        // The zone may have let the player go already. Its answer to a `Detach` comes after word of that.
        if let (Some(_), Some(zone)) = (player.exit.take_if(|exit| *exit != Exit::Leave), player.zone) {
            player.detaching += 1;
            self.zones.tell(zone, key, 0, Action::Stay);
            self.zones.detach(zone, key);
        }
        self.roster.by_link.insert(successor.link, key);
        if let Some(rival) = rival {
            self.roster.by_link.remove(&rival.link);
        }
        for older in caller.into_iter().chain(rival) {
            self.answer(older.link, Answer::End(Reason::Replaced, "the player has logged in elsewhere".into()));
        }
        self.hand_over(key);
    }

    pub(super) fn disconnect(&mut self, key: PlayerKey, link: LinkId, last_request_id: Option<u32>) {
        self.roster.by_link.remove(&link);
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        let successor = player.successor.take_if(|successor| successor.link == link);
        let caller = player.caller.take_if(|caller| caller.link == link);
        if caller.is_some() {
            (player.last_request_id, player.has_joined) = (last_request_id.unwrap_or(player.last_request_id), false);
            player.passage = None;
            player.exit.take_if(|exit| *exit == Exit::Leave);
            if let Some(zone) = player.zone {
                player.detaching += 1;
                self.zones.detach(zone, key);
            }
            player.ticket.iter().for_each(|ticket| self.lobby.queues.leave(key, ticket));
        }
        if player.successor.is_some() || player.caller.is_some() {
            return self.hand_over(key);
        }
        // An address may have as many players away as connected, or it could fill a zone by hanging up.
        let has_room = |caller: &Caller| {
            let away = self.away_by_origin.get(&caller.origin).copied().unwrap_or(0);
            away < self.limits.connections_per_address || caller.is_exempt
        };
        match successor.or(caller.filter(|caller| caller.resumable)).filter(has_room).filter(|_| player.exit.is_none())
        {
            Some(Caller { origin, .. }) => {
                let (end, _) = *player.away.insert((clock::now() + self.resume_grace, origin));
                self.away.insert((end, key));
                *self.away_by_origin.entry(origin).or_default() += 1;
            }
            None => self.quit(key, false),
        }
    }

    pub(super) fn confirm_detached(&mut self, key: PlayerKey) {
        self.roster.players.entry(key).and_modify(|player| player.detaching -= 1);
        self.hand_over(key);
    }

    /// Answers a resume or a takeover that waits, if the earlier connection's business is finished.
    pub(super) fn hand_over(&mut self, key: PlayerKey) {
        let player =
            self.roster.players.get_mut(&key).filter(|player| player.caller.is_none() && player.detaching == 0);
        if let Some(player) = player.filter(|player| player.successor.is_some()) {
            player.caller = player.successor.take();
            self.welcome(key, true);
            self.resume_waiting(key);
        }
    }

    pub(super) fn quit(&mut self, key: PlayerKey, logged_out: bool) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        if matches!(player.exit, Some(Exit::Quit { .. })) {
            return;
        }
        player.exit = Some(Exit::Quit { held: false });
        match player.zone {
            Some(zone) => {
                self.zones.tell(zone, key, 0, Action::Quit { logged_out });
                self.forbid_return(key);
            }
            None => self.forget(key, Reason::LoggedOut, "logged out".into()),
        }
    }

    /// Ends the connection, if there is one. The player may stay in its zone.
    pub(super) fn hang_up(&mut self, key: PlayerKey, reason: Reason, detail: String) {
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        let Some(Caller { link, .. }) = player.caller.take() else { return };
        self.roster.by_link.remove(&link);
        if reason == Reason::LoggedOut && (player.generation.is_some() || self.peers.is_some()) {
            let save = self.commit(Changes::default());
            self.logouts.add(link, Some(save), detail, clock::now());
        } else {
            self.answer(link, Answer::End(reason, detail));
        }
    }

    /// Ends a session whose player is in no zone.
    pub(super) fn forget(&mut self, key: PlayerKey, reason: Reason, detail: String) {
        self.forbid_return(key);
        if let Some(player) = self.roster.players.get(&key) {
            player.log_end(match (reason, player.caller) {
                (Reason::Kicked, _) => "it was kicked",
                (_, Some(_)) => "it asked to",
                (_, None) => "its connection has ended",
            });
            self.change_session(&player.id, SessionChange::End);
        }
        self.hang_up(key, reason, detail);
        self.strike_off(key);
    }

    pub(super) fn strike_off(&mut self, key: PlayerKey) -> Option<Player> {
        let player = self.roster.remove(key)?;
        match &player.guest_name_key {
            Some(name_key) => self.offer_name(name_key),
            None => self.store.watch_for_evictions(self.roster.accounts > 0),
        }
        Some(player)
    }

    pub(super) fn end_graces(&mut self, now: Instant) {
        while let Some(&(_, key)) = self.away.first().filter(|(end, _)| *end <= now) {
            self.end_absence(key);
            self.quit(key, false);
        }
    }

    pub(super) fn end_absence(&mut self, key: PlayerKey) {
        if let Some((end, origin)) = self.roster.players.get_mut(&key).and_then(|player| player.away.take()) {
            self.away.remove(&(end, key));
            match self.away_by_origin.get_mut(&origin) {
                Some(count) if *count > 1 => *count -= 1,
                _ => _ = self.away_by_origin.remove(&origin),
            }
        }
    }

    fn forbid_return(&mut self, key: PlayerKey) {
        self.tokens.revoke(key);
        self.cancel_match(key);
        self.release(key);
        self.end_absence(key);
        if let Some(successor) = self.roster.players.get_mut(&key).and_then(|player| player.successor.take()) {
            self.roster.by_link.remove(&successor.link);
            self.refuse(successor.link, Code::BadCredentials, DEAD_TOKEN.into());
        }
    }

    pub(super) fn welcome(&mut self, key: PlayerKey, resumed: bool) {
        let player = self.roster.players.get_mut(&key).expect("it has just been seen");
        player.is_owed_left = false;
        player.game_version = player.caller.map_or(player.game_version, |caller| caller.game_version);
        player.address = player.caller.map(|caller| caller.address);
        player.log_start(resumed);
        let has_token = resumed || player.caller.is_some_and(|caller| caller.resumable);
        let token = if has_token { self.issue_token(key) } else { Vec::new() };
        let player = &self.roster.players[&key];
        let bound_for = player.bound_for.as_ref().and_then(|id| self.describe_zone(id));
        let zone = player.zone.map(|zone| self.zones.info(zone)).or(bound_for).unwrap_or_else(|| self.home_of(player));
        let logged_in = LoggedIn {
            name: player.name.clone(),
            zone: Some(zone.clone()),
            token,
            resumed,
            player_id: player.id.clone(),
            last_request_id: player.last_request_id,
            left: player.left.clone().filter(|_| player.zone.is_none()),
            in_zone: player.zone.is_some(),
            replies: Vec::new(),
        };
        self.tell_last_events(key);
        self.tell(key, Answer::LoggedIn(key, logged_in));
    }

    fn issue_token(&mut self, key: PlayerKey) -> Vec<u8> {
        let player = self.roster.players.get_mut(&key).expect("it has just been seen");
        let (is_stored, id) = (player.next_token.is_some(), player.id.clone());
        let token =
            player.next_token.take().unwrap_or_else(|| tokens::mint(if self.peers.is_some() { &id } else { "" }));
        self.tokens.add(key, &token);
        if !is_stored {
            self.change_session(&id, SessionChange::Tokens(self.tokens.of(key)));
        }
        token
    }
}
