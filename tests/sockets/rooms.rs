use sightgrid::{
    Config, EntityId, Refusal, Routes, Rules, Running, Server, Zone,
    games::relay::{Finished, Started, Tick},
    protocol::{
        CreateRoom, Emit, KickMember, ListRooms, Login, Room, Typed, error::Code, left::Cause, login::Credential,
        member::Status,
    },
};

use crate::{room_support::*, support::*};

fn kick(number: u32) -> Ask {
    Ask::KickMember(KickMember { number, reason: "rude".into() })
}

fn statuses(room: &Room) -> Vec<Status> {
    room.members.iter().map(|member| member.status()).collect()
}

fn account(server: &Running, create_account: bool) -> (Peer, String) {
    let credential = Some(Credential::Password("correct horse".into()));
    let (peer, logged_in) =
        log_in(server, Login { name: "ann".into(), credential, create_account, ..Login::default() });
    (peer, logged_in.zone.unwrap().id)
}

fn log_out(mut peer: Peer) {
    assert!(matches!(peer.ask(Ask::Logout(Default::default())), Say::Disconnect(_)));
}

#[test]
fn a_seat_counts_once_through_a_resume_and_the_longest_present_who_is_connected_succeeds() {
    let server = serve_rooms("", "");
    let (mut ann, (mut bo, token), [mut cy, mut di]) =
        (guest(&server, "ann"), resumable(&server, "bo"), ["cy", "di"].map(|name| guest(&server, name)));
    let id = ann.try_create(CreateRoom { size: 3, ..CreateRoom::default() }).unwrap();
    assert_eq!([bo.enter(&id, ""), cy.enter(&id, ""), di.enter(&id, "")], [Ok(()), Ok(()), Err(Code::Full)]);
    assert_eq!(statuses(cy.room()), [Status::Present, Status::Present, Status::Reserved]);
    ann.enter(&id, "").unwrap();
    drop(bo);
    cy.await_room(|room| statuses(room) == [Status::Away, Status::Present, Status::Present]);
    assert_eq!(di.enter(&id, ""), Err(Code::Full));
    ann.leave();
    cy.await_room(|room| room.owner == room.own_number);
    let (mut bo, logged_in) = resume(&server, token);
    assert_eq!((logged_in.zone.unwrap().id, bo.enter("", ""), di.enter(&id, "")), (id, Ok(()), Ok(())));
}

#[test]
fn a_kicked_member_is_told_stays_logged_in_and_stays_out() {
    let server = serve_rooms("", "");
    let ([mut ann, mut bo], (mut cy, token)) = (["ann", "bo"].map(|it| guest(&server, it)), resumable(&server, "cy"));
    let id = ann.host(CreateRoom::default());
    assert_eq!([bo.enter(&id, ""), cy.enter(&id, "")], [Ok(()); 2]);
    drop(cy);
    assert_eq!(bo.does(kick(1)), Err(Code::Forbidden));
    assert_eq!(
        [1, 9, 2, 3].map(|n| ann.does(kick(n))),
        [Err(Code::InvalidArgument), Err(Code::NotFound), Ok(()), Ok(())]
    );
    let left = bo.await_left();
    assert_eq!((left.cause(), &*left.detail, ann.room().members.len()), (Cause::Dismissed, "rude", 1));
    assert_eq!([bo.enter(&id, ""), bo.enter("", "")], [Err(Code::Forbidden), Ok(())]);
    log_out(bo);
    assert_eq!(guest(&server, "BO").enter(&id, ""), Err(Code::Forbidden));
    assert_eq!(resume(&server, token).1.left, Some(left));
}

#[test]
fn a_kick_in_the_middle_of_a_resume_seats_nobody_elsewhere_unawares() {
    let server = serve_rooms("", "");
    let (mut ann, (mut bo, token)) = (guest(&server, "ann"), resumable(&server, "bo"));
    bo.enter(&ann.host(CreateRoom::default()), "").unwrap();
    let (mut bo, _) = resume(&server, token);
    ann.does(kick(2)).unwrap();
    assert_eq!([bo.enter("", ""), bo.enter("", "")], [Err(Code::Forbidden), Ok(())]);
}

#[test]
fn a_reservation_runs_out_and_an_empty_room_closes() {
    let server = serve_rooms("", "reservation_timeout = 0.05\nlinger = 0.05");
    let mut ann = guest(&server, "ann");
    let id = ann.try_create(CreateRoom::default()).unwrap();
    eventually(|| ann.list(ListRooms::default()).total == 0);
    assert_eq!(ann.enter(&id, ""), Err(Code::NotFound));
}

#[test]
fn a_join_that_races_the_closing_gets_a_live_room_or_not_found() {
    let server = serve_rooms("limits.messages_per_second = 100000", "linger = 0.004\ntick_rate = 1000");
    let [mut ann, mut bo] = ["ann", "bo"].map(|name| guest(&server, name));
    for pause in (0..40).chain([1000]) {
        let id = ann.host(CreateRoom::default());
        ann.leave();
        std::thread::sleep(std::time::Duration::from_millis(pause));
        match bo.enter(&id, "") {
            Ok(()) => {
                bo.does(Ask::StartPlay(Default::default())).unwrap();
                bo.leave();
            }
            Err(code) => assert_eq!(code, Code::NotFound),
        }
    }
}

#[test]
fn an_account_returns_to_its_instance_or_to_the_last_lasting_zone() {
    let server = serve_rooms("", "linger = 0\n[[zone]]\nname = 'town'");
    let ((mut ann, _), mut bo) = (account(&server, true), guest(&server, "bo"));
    let id = bo.host(CreateRoom::default());
    ann.enter("town", "").unwrap();
    ann.leave();
    ann.enter(&id, "").unwrap();
    log_out(ann);
    let (mut ann, zone) = account(&server, false);
    assert_eq!((zone, ann.enter("", "")), (id, Ok(())));
    log_out(ann);
    bo.leave();
    eventually(|| bo.list(ListRooms::default()).total == 0);
    assert_eq!(account(&server, false).1, "town");
}

/// Takes the relay's messages as orders, since this crate has none of its own.
struct Dungeons;

impl Rules for Dungeons {
    fn routes(routes: &mut Routes<Self>) {
        routes.on(|_, zone, _, Tick { number }| {
            let party = zone.players();
            zone.reserve("duel", &number.to_string(), &party.clone(), move |_: &mut Self, zone, id| match id {
                Ok(id) => party.iter().for_each(|&member| zone.transfer(member, &id, None).unwrap()),
                Err(_) => zone.emit_to_all(Finished {}),
            });
            Ok(())
        });
        routes.on(|_, zone, from: EntityId, Started { seed, .. }| match seed {
            0 => panic!("as the test asks"),
            1 => Ok(zone.transfer(from, "duel-00000000", None)?),
            _ => zone.close("won").then_some(()).ok_or(Refusal::Forbidden),
        });
        routes.on_post(|_, zone, _, tick: Tick| zone.emit_to_all(tick));
    }

    fn on_close(&mut self, zone: &mut Zone) {
        zone.post("field", Tick { number: zone.room().unwrap().key().unwrap().parse().unwrap() }).unwrap();
    }
}

fn dungeons() -> Running {
    let zones = "rules = 'game'\n[[zone]]\nname = 'duel'\nrules = 'game'\nlasting = false\nmax_players = 2";
    Server::new().rules("game", || Dungeons).start(Config::parse(&config("", zones), "w.toml").unwrap()).unwrap()
}

fn order(peer: &mut Peer, message: Typed) {
    peer.write(&frame(0, Ask::Emit(Emit { message: Some(message), ..Emit::default() })));
}

#[test]
fn rules_seat_a_whole_party_or_nobody_and_hear_when_its_dungeon_closes() {
    let server = dungeons();
    let [mut ann, mut bo] = ["ann", "bo"].map(|name| Peer::player(server.tcp(), name, 0));
    order(&mut ann, Typed::pack(&Tick { number: 7 }));
    let dungeon = ann.await_transfer();
    assert_eq!((&*dungeon.name, bo.await_transfer(), ann.enter("", "")), ("duel", dungeon.clone(), Ok(())));

    let mut cy = Peer::player(server.tcp(), "cy", 0);
    order(&mut cy, Typed::pack(&Tick { number: 7 }));
    cy.until(|cy, _, _| cy.events.first().map(|event| assert!(event.message.as_ref().unwrap().is::<Finished>())));

    order(&mut ann, Typed::pack(&Started { seed: 2, interval_ms: 0 }));
    let left = ann.await_left();
    assert_eq!((left.cause(), &*left.detail), (Cause::Closed, "won"));
    cy.until(|cy, _, _| {
        cy.events.get(1).map(|event| assert_eq!(event.message, Some(Typed::pack(&Tick { number: 7 }))))
    });
    eventually(|| ann.enter(&dungeon.id, "") == Err(Code::NotFound));
    assert!(matches!(bo.ask(join("", 0)), Say::Transfer(transfer) if transfer.zone.as_ref().unwrap().id == "field"));
}

#[test]
fn a_panic_closes_its_instance_alone() {
    let server = dungeons();
    let mut ann = Peer::player(server.tcp(), "ann", 0);
    order(&mut ann, Typed::pack(&Tick { number: 1 }));
    let id = ann.await_transfer().id;
    ann.enter(&id, "").unwrap();
    order(&mut ann, Typed::pack(&Started::default()));
    assert_eq!(ann.await_left().cause(), Cause::Closed);
    assert_eq!([ann.enter(&id, ""), ann.enter("", "")], [Err(Code::NotFound), Ok(())]);
}

#[test]
fn a_player_sent_to_an_instance_that_has_gone_comes_straight_back() {
    let server = dungeons();
    let mut ann = Peer::player(server.tcp(), "ann", 1234);
    order(&mut ann, Typed::pack(&Started { seed: 1, interval_ms: 0 }));
    assert_eq!((&*ann.await_transfer().id, ann.enter("", "")), ("field", Ok(())));
    assert_eq!(ann.view.unwrap().avatar().unwrap().pose.x, 1234);
}

#[test]
fn a_zone_that_has_fallen_asleep_wakes_for_a_move() {
    let server = serve("", "");
    let [mut ann, mut bo] = ["ann", "bo"].map(|name| Peer::player(server.tcp(), name, 0));
    std::thread::sleep(std::time::Duration::from_millis(1500));
    ann.write(&frame(0, step(5, 0)));
    bo.await_sight("ann", 5);
}
