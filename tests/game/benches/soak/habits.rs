//! What a bot does between a login and the end of that session.

use std::{ops::Range, time::Instant};

use rand::{RngExt, seq::IndexedRandom};
use sightgrid::{
    games::arena::{Say, Travel},
    protocol::{self, Emit, Join, Login, Pose, Typed, emit::Audience, error::Code},
};
use sightgrid_sim::{Error, Notification, Session};
use sightgrid_test_game::{
    Note,
    cluster::TIMEOUT,
    peer::{Reply, Request},
};

use crate::{Outcome, bot::Crowd};

const WHIM_SECONDS: Range<f64> = 1.0..20.0;
const STRIDE_STEPS: f64 = 200.0;
/// Someone else may have been quicker, or the bot may have been sent out meanwhile.
const ROOM_RACES: &[Code] = &[Code::NotFound, Code::Full, Code::Forbidden, Code::NotInZone];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Walker,
    Traveller,
    Roomer,
}

struct Awaited {
    request_id: u32,
    since: Instant,
    excuses: &'static [Code],
}

#[derive(Default)]
pub struct Visit {
    pub session: Session,
    pub is_logged_in: bool,
    role: Role,
    awaited: Option<Awaited>,
    /// What its next `Join` names, if not its role's home.
    bound_for: Option<String>,
    /// In steps: x and z.
    goal: Option<[i32; 2]>,
    is_bound_for_portal: bool,
    whim_at: Option<Instant>,
    /// It steps at every other beat.
    is_on_beat: bool,
    /// Its last move had an id, so the answer shows that the zone has had them all.
    has_stopped: bool,
}

impl Visit {
    pub fn begin(role: Role, login: Login) -> Outcome<Self> {
        let mut visit = Self { role, ..Self::default() };
        visit.ask(Request::Login(login), &[]).map(|()| visit)
    }

    pub fn is_at_rest(&self) -> bool {
        self.has_stopped && self.awaited.is_none() && self.session.view().is_some() && !self.session.is_reconnecting()
    }

    pub fn hear(&mut self, input: &[u8], crowd: &mut Crowd<'_>) -> Result<(), Error> {
        let mut news = Vec::new();
        let outcome = self.session.receive(input, |notification| match notification {
            Notification::Sight { .. } | Notification::Event(_) => {}
            other => news.push(other),
        });
        news.into_iter().try_for_each(|notification| self.follow(notification, crowd)).and(outcome)
    }

    fn follow(&mut self, notification: Notification, crowd: &mut Crowd<'_>) -> Result<(), Error> {
        match notification {
            Notification::Joined => {
                (self.goal, self.is_bound_for_portal, self.has_stopped) = (None, false, false);
                self.whim_at = Some(crowd.after(WHIM_SECONDS));
                crowd.count(if self.session.room().is_some() { "joins to rooms" } else { "joins to zones" });
            }
            Notification::Resumed { .. } => crowd.count("resumes"),
            Notification::Transferred(_) => {
                self.bound_for = Some(String::new());
                crowd.count("transfers");
            }
            Notification::Matched(seat) => {
                self.bound_for = seat.zone.map(|zone| zone.id);
                crowd.count("matched");
            }
            Notification::ReplyLost { request_id, .. } => drop(self.awaited.take_if(|it| it.request_id == request_id)),
            Notification::Reply { request_id, result, .. } => {
                let excuses = self.awaited.take_if(|it| it.request_id == request_id).map(|it| it.excuses);
                match result {
                    Ok(reply) => self.follow_reply(*reply, crowd),
                    Err(refusal) if excuses.unwrap_or(&[Code::NotInZone]).contains(&refusal.code()) => {}
                    Err(refusal) => return Err(Error::Refused(refusal)),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn follow_reply(&mut self, reply: Reply, crowd: &mut Crowd<'_>) {
        match reply {
            Reply::LoggedIn(logged_in) => {
                (self.is_logged_in, self.bound_for) = (true, logged_in.resumed.then(String::new));
                crowd.count(if logged_in.resumed { "takeovers" } else { "logins" });
            }
            Reply::RoomCreated(seat) => {
                self.bound_for = seat.zone.map(|zone| zone.id).filter(|_| crowd.random.random());
                crowd.count(if self.bound_for.is_some() { "rooms made to play in" } else { "rooms abandoned" });
            }
            Reply::RoomList(list) => self.bound_for = list.rooms.choose(&mut crowd.random).map(|room| room.id.clone()),
            _ => {}
        }
    }

    pub fn act(&mut self, crowd: &mut Crowd<'_>) -> Outcome {
        self.is_on_beat = !self.is_on_beat;
        if self.awaited.as_ref().is_some_and(|awaited| awaited.since.elapsed() > TIMEOUT) {
            return Err("a request was never answered".into());
        }
        if self.awaited.is_some() || self.session.is_reconnecting() {
            return Ok(());
        }
        let Some(pose) = self.session.pose() else {
            let home = if self.role == Role::Traveller { "meadow" } else { "town" };
            let excuses = if self.bound_for.is_some() { ROOM_RACES } else { &[] };
            let zone_id = self.bound_for.take().unwrap_or(home.into());
            return self.ask(Request::Join(Join { zone_id, ..Join::default() }), excuses);
        };
        if std::mem::replace(&mut self.has_stopped, crowd.is_resting) && crowd.is_resting {
            Ok(())
        } else if crowd.is_resting {
            let last = Pose { y: crowd.random.random_range(0..100), pitch: crowd.random.random(), ..pose };
            self.ask(self.session.movement(last, 0)?, &[Code::NotInZone])
        } else if self.bound_for.is_some() {
            self.ask(Request::Leave(protocol::Leave {}), &[Code::NotInZone])
        } else if self.whim_at <= Some(Instant::now()) {
            self.whim_at = Some(crowd.after(WHIM_SECONDS));
            self.indulge(crowd)
        } else if self.is_on_beat {
            self.step(pose, crowd)
        } else {
            Ok(())
        }
    }

    fn indulge(&mut self, crowd: &mut Crowd<'_>) -> Outcome {
        let (note, choice) = (Typed::pack(&Note { number: crowd.random.random() }), crowd.random.random_range(0..8));
        let request = match (self.role, self.session.room(), choice) {
            (_, _, 0) | (_, Some(_), 1..=3) => Request::Leave(protocol::Leave {}),
            (_, Some(_), 4) => Request::SetReady(protocol::SetReady { ready: true }),
            (_, Some(_), 5) => Request::StartPlay(protocol::StartPlay {}),
            (_, Some(room), 6) => {
                let other = room.members.iter().find(|member| member.number != room.own_number);
                let Some(number) = other.map(|member| member.number) else { return Ok(()) };
                Request::KickMember(protocol::KickMember { number, ..Default::default() })
            }
            (Role::Roomer, None, 1..=3) => Request::CreateRoom(protocol::CreateRoom::default()),
            (Role::Roomer, None, 4 | 5) => Request::QuickMatch(protocol::QuickMatch { size: 2, ..Default::default() }),
            (Role::Roomer, None, _) => Request::ListRooms(protocol::ListRooms::default()),
            (Role::Traveller, None, 1) => to_rules(Typed::pack(&Say { text: "Hello".into(), world: false })),
            (Role::Traveller, None, _) => {
                let portal = self.session.view().and_then(|view| view.others().find(|seen| seen.kind == "portal"));
                (self.goal, self.is_bound_for_portal) = (portal.map(|it| [it.pose.x, it.pose.z]), portal.is_some());
                return Ok(());
            }
            (_, _, 1..=3) => {
                Request::SetComponent(protocol::SetComponent { component: Some(note), removed: choice == 1 })
            }
            _ => Request::Emit(Emit { message: Some(note), audience: Audience::Nearby.into(), ..Emit::default() }),
        };
        self.ask(request, if self.role == Role::Roomer { ROOM_RACES } else { &[] })
    }

    fn step(&mut self, pose: Pose, crowd: &mut Crowd<'_>) -> Outcome {
        let zone = self.session.view().expect("it has a pose").zone();
        let anywhere = || [zone.min_x..=zone.max_x, zone.min_z..=zone.max_z].map(|it| crowd.random.random_range(it));
        let [x, z] = *self.goal.get_or_insert_with(anywhere);
        let [dx, dz] = [x - pose.x, z - pose.z].map(f64::from);
        if [dx, dz] == [0.0; 2] {
            self.goal = None;
            let is_at_portal = std::mem::take(&mut self.is_bound_for_portal);
            return if is_at_portal { self.ask(to_rules(Typed::pack(&Travel {})), &[]) } else { Ok(()) };
        }
        let share = (STRIDE_STEPS / dx.hypot(dz)).min(1.0);
        let next = Pose { x: pose.x + (dx * share) as i32, z: pose.z + (dz * share) as i32, yaw: pose.yaw + 1, ..pose };
        crowd.count("moves");
        Ok(self.session.send(self.session.movement(next, 0)?)?)
    }

    fn ask(&mut self, request: Request, excuses: &'static [Code]) -> Outcome {
        self.awaited = Some(Awaited { request_id: self.session.request(request)?, since: Instant::now(), excuses });
        Ok(())
    }
}

fn to_rules(message: Typed) -> Request {
    Request::Emit(Emit { message: Some(message), ..Emit::default() })
}
