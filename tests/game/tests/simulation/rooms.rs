//! The steps of the lobby, and of a room's owner.

use rand::{RngExt, seq::IteratorRandom};
use sightgrid::protocol::{CancelMatch, CreateRoom, KickMember, QuickMatch, error::Code, left::Cause};
use sightgrid_test_game::peer::{Reply, Request};

use crate::{
    PLAYERS, Simulation,
    model::Room,
    play::{expect_done, expect_refusal, join},
};

impl Simulation {
    pub fn create_room(&mut self, who: usize) -> Option<()> {
        let size = self.random.random_range(1..=4);
        let reply =
            self.players[who].link.as_mut()?.ask(Request::CreateRoom(CreateRoom { size, ..CreateRoom::default() }));
        let Reply::RoomCreated(seat) = reply else { panic!("a new room got {reply:?}") };
        let id = seat.zone.unwrap().id;
        self.rooms.insert(id.clone(), Room { size: size as usize, founder: Some(who), ..Room::default() });
        let session = self.players[who].session();
        (session.reservation, session.has_matched_seat) = (Some(id), false);
        Some(())
    }

    /// All who are outside ask for its seats at once. Exactly as many get in as there is space for.
    pub fn rush(&mut self, _: usize) -> Option<()> {
        let (id, room) = self.rooms.iter().choose(&mut self.random)?;
        let (id, free) = (id.clone(), room.size - self.seated_in(id).count());
        let is_rival = |&who: &usize| {
            let player = &self.players[who];
            player.link.is_some()
                && player.body().is_none()
                && !player.has_reserved(&id)
                && self.door(who, &id).is_none()
        };
        let rivals = Some((0..PLAYERS).filter(is_rival).collect::<Vec<_>>()).filter(|rivals| rivals.len() > 1)?;
        let requests: Vec<_> =
            rivals.iter().map(|&who| *self.players[who].link().send([join(&id, 0)]).start()).collect();
        for (&who, request_id) in rivals.iter().zip(requests) {
            self.players[who].session().is_owed_refusal = false;
            match self.players[who].link().reply(request_id) {
                Reply::Joined(joined) => self.arrive(who, Some(&id), joined),
                reply => expect_refusal(&reply, Code::Full),
            }
        }
        let winners = rivals.iter().filter(|&&who| self.players[who].is_in(&id)).count();
        assert_eq!(winners, free.min(rivals.len()), "how many got in");
        Some(())
    }

    pub fn quick_match(&mut self, who: usize) -> Option<()> {
        let wish = QuickMatch { size: 2, ..QuickMatch::default() };
        expect_done(&self.players[who].link.as_mut()?.ask(Request::QuickMatch(wish)));
        self.forget_match(who);
        self.players[who].session().wants_match = true;
        self.expect_matches(who);
        Some(())
    }

    pub fn cancel_match(&mut self, who: usize) -> Option<()> {
        expect_done(&self.players[who].link.as_mut()?.ask(Request::CancelMatch(CancelMatch {})));
        self.forget_match(who);
        Some(())
    }

    /// By the founder. Until then, the player's own try at a kick must fail.
    pub fn be_kicked(&mut self, who: usize) -> Option<()> {
        let body = self.players[who].body()?.clone();
        let founder = self.rooms.get(&body.zone)?.founder.filter(|founder| *founder != who)?;
        self.players[founder].joined_body().filter(|own| own.zone == body.zone)?;
        let kick = |number| Request::KickMember(KickMember { number, ..KickMember::default() });
        let has_joined = self.players[who].joined_body().is_some();
        has_joined.then(|| expect_refusal(&self.players[who].link().ask(kick(1)), Code::Forbidden));
        let owner = self.players[founder].link();
        let number = owner.until(|link| {
            Some(link.view.as_ref()?.room()?.members.iter().find(|member| member.entity == body.entity)?.number)
        });
        expect_done(&owner.ask(kick(number)));
        let player = &mut self.players[who];
        if has_joined {
            let word = player.link().next_unasked();
            assert!(matches!(&word, Reply::Left(left) if left.cause() == Cause::Dismissed), "{word:?}");
        }
        player.depart(has_joined, None);
        player.session().is_owed_refusal = !has_joined;
        self.rooms.get_mut(&body.zone)?.barred.insert(who);
        Some(())
    }

    pub fn forget_match(&mut self, who: usize) {
        let session = self.players[who].session();
        session.wants_match = false;
        std::mem::take(&mut session.has_matched_seat).then(|| session.reservation = None);
    }

    /// The player has begun to wait, or has a new connection.
    pub fn expect_matches(&mut self, who: usize) {
        if self.players[who].session().has_matched_seat {
            let id = self.hear_of_match(who);
            return assert!(self.players[who].has_reserved(&id), "{id} is not the match that it had");
        }
        // Whoever was waiting already comes first.
        let mut waiters = self.waiters();
        waiters.sort_by_key(|&waiter| waiter == who);
        self.expect_substitutes(waiters);
        if let [one, other] = self.waiters()[..] {
            let id = self.hear_of_match(one);
            assert_eq!(id, self.hear_of_match(other));
            for who in [one, other] {
                let session = self.players[who].session();
                (session.wants_match, session.has_matched_seat, session.reservation) = (false, true, Some(id.clone()));
            }
            self.rooms.insert(id, Room { size: 2, invited: Some([one, other].into()), ..Room::default() });
        }
    }

    pub fn waiters(&self) -> Vec<usize> {
        let waits = |&who: &usize| {
            self.players[who].link.is_some() && self.players[who].session.as_ref().is_some_and(|it| it.wants_match)
        };
        (0..PLAYERS).filter(waits).collect()
    }

    /// Each takes a free seat in a match whose other player is staying, if there is one.
    pub fn expect_substitutes(&mut self, waiters: Vec<usize>) {
        for who in waiters {
            let is_short = |id: &&String| {
                let [other] = self.seated_in(id).collect::<Vec<_>>()[..] else { return false };
                let session = other.session.as_ref().unwrap();
                !session.wants_match && session.reservation.as_ref().is_none_or(|seat| seat == *id)
            };
            let matches = self.rooms.iter().filter(|(_, room)| room.invited.is_some());
            let short: Vec<_> = matches.map(|(id, _)| id).filter(is_short).cloned().collect();
            if !short.is_empty() {
                let id = self.hear_of_match(who);
                assert!(short.contains(&id), "{id} is not short of a player");
                self.rooms.get_mut(&id).unwrap().invited.as_mut().unwrap().insert(who);
                let session = self.players[who].session();
                session.wants_match = false;
                session.has_matched_seat = true;
                session.reservation = Some(id);
            }
        }
    }

    fn hear_of_match(&mut self, who: usize) -> String {
        match self.players[who].link().next_unasked() {
            Reply::Matched(seat) => seat.zone.unwrap().id,
            other => panic!("{other:?} came, not a match"),
        }
    }
}
