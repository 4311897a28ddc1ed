//! The blocking client's typed messages, and spectators.

use sightgrid::games::arena::{Health, NotReady, Said, Say, Sneak, Sneaking, Strike, StrikeResult};
use sightgrid::{Admission, Applicant, Config, Refusal, Routes, Rules, Server, Zone};
use sightgrid_sim::protocol::{Pose, error::Code};
use sightgrid_sim::{Audience, Client, Error, GameMessage, view::Change};

use crate::support::{SMALL, player, wait_for, wait_for_change, with_server};

fn said(text: &str) -> Said {
    Said { text: text.into(), ..Said::default() }
}

/// The lines that a client hears, up to the one that says "end".
fn lines(client: &mut Client) -> Vec<String> {
    let heard = std::cell::RefCell::new(Vec::new());
    wait_for(client, |notification| {
        heard.borrow_mut().extend(notification.event::<Said>().map(|(said, _)| said.text));
        heard.borrow_mut().pop_if(|text| text == "end").is_some()
    });
    heard.into_inner()
}

#[test]
fn the_rules_answer_with_typed_results_and_reasons() {
    with_server("rules = \"arena\"\nsettings = { wolves = 0 }", |server| {
        let (mut ada, _) = player(server, "Ada");
        ada.emit(Sneak { on: true }).unwrap();
        assert_eq!(ada.component(), Some(Sneaking {}));
        assert!(matches!(ada.ask::<Health>(Sneak { on: false }), Err(Error::WrongResult { .. })));
        assert_eq!(ada.ask::<StrikeResult>(Strike {}).unwrap().hits, 0);

        let too_soon = (0..100).find_map(|_| ada.emit(Strike {}).err()).unwrap();
        assert!(too_soon.reason::<NotReady>().is_some() && too_soon.reason::<Health>().is_none());
        assert_eq!(ada.emit(Say::default()).unwrap_err().code(), Some(Code::InvalidArgument));
        assert_eq!(ada.set_component(Health::default()).unwrap_err().code(), Some(Code::Forbidden));
    });
}

#[test]
fn each_audience_gets_its_own_events() {
    with_server("view_radius = 5\nspawn_points = [[0, 0, 0]]", |server| {
        let [(mut ada, ada_id), (mut bob, _), (mut eve, eve_id)] = ["Ada", "Bob", "Eve"].map(|it| player(server, it));
        wait_for_change(&mut bob, ada_id, Change::Entered);
        wait_for_change(&mut eve, ada_id, Change::Entered);
        eve.move_to(Pose { x: 900, ..Pose::default() }).unwrap();
        wait_for_change(&mut eve, ada_id, Change::Left);

        ada.emit_to(Audience::Nearby, said("near")).unwrap();
        ada.emit_to(Audience::Target(eve_id), said("you")).unwrap();
        ada.emit_to(Audience::Zone, said("all")).unwrap();
        ada.emit_with_echo(Audience::Zone, said("end")).unwrap();
        assert_eq!([&mut ada, &mut bob, &mut eve].map(lines), [vec![], vec!["near", "all"], vec!["you", "all"]]);
    });
}

#[test]
fn a_component_is_set_and_removed() {
    with_server(SMALL, |server| {
        let [(mut ada, id), (mut bob, _)] = ["Ada", "Bob"].map(|name| player(server, name));
        wait_for_change(&mut bob, id, Change::Entered);
        let mut next_seen = || {
            wait_for_change(&mut bob, id, Change::Component(Health::TYPE));
            bob.view().unwrap().entity(id).unwrap().component::<Health>()
        };
        ada.set_component(Health { points: 3, most: 9 }).unwrap();
        assert_eq!(next_seen(), Some(Health { points: 3, most: 9 }));
        ada.remove_component::<Health>().unwrap();
        assert_eq!(next_seen(), None);
    });
}

struct Gallery;

impl Rules for Gallery {
    fn routes(routes: &mut Routes<Self>) {
        routes.on(|_: &mut Self, _: &mut Zone, _, say: Say| Ok(said(&say.text)));
    }

    fn admit(&mut self, _: &mut Zone, applicant: &Applicant<'_>) -> Result<Admission, Refusal> {
        Ok(if applicant.name() == "Eve" { Admission::Spectator } else { Admission::Player })
    }
}

#[test]
fn a_spectator_sees_and_asks_but_cannot_move() {
    let text =
        format!("[server]\ntcp = '127.0.0.1:0'\nstore = 'memory'\n[[zone]]\nname = 'a'\nrules = 'gallery'\n{SMALL}");
    let server = Server::new().rules("gallery", || Gallery).start(Config::parse(&text, "test.toml").unwrap()).unwrap();
    let (_ada, ada_id) = player(server.tcp(), "Ada");
    let mut eve = Client::connect(server.tcp()).unwrap();
    eve.login("Eve").unwrap();
    assert_eq!((eve.join("").unwrap().avatar, eve.pose(), eve.component::<Health>()), (None, None, None));
    wait_for_change(&mut eve, ada_id, Change::Entered);
    assert_eq!(eve.ask::<Said>(Say { text: "hi".into(), world: false }).unwrap(), said("hi"));
    assert!(matches!(eve.move_to(Pose::default()), Err(Error::NotInZone)));
}
