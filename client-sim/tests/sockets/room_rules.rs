//! Rules that read a join's message, close their room, or send players away.

use std::net::SocketAddr;

use sightgrid::games::arena::Said;
use sightgrid::{Admission, Applicant, Config, EntityId, LeaveCause, Refusal, Rules, Server, Zone};
use sightgrid_sim::Notification;
use sightgrid_sim::protocol::{CreateRoom, Join, Left, error::Code, left::Cause, server_message::Body};
use sightgrid_test_kit::proxy::cutting_at;

use crate::rooms::{guest, heard_so_far, host, note, refusal};
use crate::support::{run_bots, summary, wait_for};

/// Lets in a spectator who says "watch", closes a room that anyone leaves, and has nobody stay in its lasting zone.
struct Doorman;

impl Rules for Doorman {
    fn admit(&mut self, _: &mut Zone, applicant: &Applicant<'_>) -> Result<Admission, Refusal> {
        match applicant.message::<Said>() {
            None => Ok(Admission::Player),
            Some(said) if said.text == "watch" => Ok(Admission::Spectator),
            Some(_) => Err(Refusal::Forbidden),
        }
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        if !zone.is_instance() {
            zone.dismiss(player, "not here");
        }
    }

    fn on_leave(&mut self, zone: &mut Zone, _: EntityId, _: LeaveCause) {
        zone.close("time");
    }
}

fn with_doorman(test: impl FnOnce(SocketAddr)) {
    let text =
        "[server]\ntcp = '127.0.0.1:0'\nstore = 'memory'\n[[zone]]\nname = 'club'\nrules = 'doorman'\nrooms = true";
    let server = Server::new().rules("doorman", || Doorman).start(Config::parse(text, "test.toml").unwrap()).unwrap();
    test(server.tcp());
    server.stop().unwrap();
}

#[test]
fn the_rules_read_the_message_of_a_join() {
    with_doorman(|server| {
        let [mut ada, mut bob] = ["Ada", "Bob"].map(|name| guest(server, name));
        let id = host(&mut ada, CreateRoom::default());
        let saying = |text| Join { zone_id: id.clone(), message: note(text), ..Default::default() };
        assert_eq!(refusal(bob.join_with(saying("shove"))), Some(Code::Forbidden));
        assert_eq!(bob.join_with(saying("watch")).unwrap().avatar, None);
    });
}

#[test]
fn a_room_that_closes_says_why_even_to_a_member_whose_link_is_cut() {
    with_doorman(|server| {
        let [mut ada, mut eve] = ["Ada", "Eve"].map(|name| guest(server, name));
        let mut bob = guest(cutting_at(server, |body| matches!(body, Body::Left(_))), "Bob");
        let id = host(&mut eve, CreateRoom::default());
        ada.join(&id).and_then(|_| bob.join(&id)).unwrap();
        eve.leave().unwrap();
        let closed = Notification::Left(Left { cause: Cause::Closed.into(), detail: "time".into() });
        for client in [&mut ada, &mut bob] {
            wait_for(client, |heard| *heard == closed);
            assert!(!heard_so_far(client).contains(&Notification::Joined) && client.view().is_none());
        }
    });
}

#[test]
fn a_bot_that_is_dismissed_fails_the_run() {
    with_doorman(|server| {
        let found = summary(&run_bots(server, "--json --players 1 --seconds 1"), 1);
        assert!(found["problems"].to_string().contains("not here"), "{found}");
    });
}
