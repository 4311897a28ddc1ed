//! Every answer to "why can't A see B", held against what the client really has.

use sightgrid::{
    Admission, Applicant, Config, EntityId, Refusal, Rules, Running, Server, Visibility, Zone, protocol::Announcement,
};

use crate::{admin_support::*, room_support::resumable, support::*};

/// Treats players as their names say.
struct Typecast;

impl Rules for Typecast {
    fn admit(&mut self, _: &mut Zone, applicant: &Applicant<'_>) -> Result<Admission, Refusal> {
        Ok(if applicant.name() == "ghost" { Admission::Spectator } else { Admission::Player })
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        match zone.name(player) {
            Some("thief") => _ = zone.set_visibility(player, Visibility::Hidden),
            Some("boss") => _ = zone.set_visibility(player, Visibility::Everywhere),
            _ => {}
        }
    }

    fn on_tick(&mut self, zone: &mut Zone) {
        for player in zone.players() {
            if zone.name(player) == Some("deaf") {
                zone.emit_to(player, Announcement { text: "a".repeat(50_000) });
            }
        }
    }
}

fn start(zone: &str) -> Running {
    let text = config(&format!("{ADMIN}limits.unsent_bytes = 100_000_000"), &format!("rules = 'cast'\n{zone}"));
    Server::new().rules("cast", || Typecast).start(Config::parse(&text, "test.toml").unwrap()).unwrap()
}

fn why(server: &Running, viewer: &str, target: &str) -> serde_json::Value {
    get(server, &format!("/api/zones/field/why?viewer={}&target={}", id_of(server, viewer), id_of(server, target)))
}

fn settles_on(server: &Running, viewer: &str, target: &str, visible: bool, reason: &str) {
    eventually(|| {
        let answer = why(server, viewer, target);
        answer["visible"] == visible && answer["reason"] == reason
    });
}

fn holds(viewer: &mut Peer, name: &str) -> bool {
    viewer.ask(step(0, 0));
    viewer.view.as_ref().unwrap().others().any(|seen| seen.name == name)
}

#[test]
fn distance_and_the_rules_are_explained() {
    let server = start("view_radius = 30");
    let mut ann = Peer::player(server.tcp(), "ann", 0);
    let places = [("near", 3000), ("rim", 3001), ("thief", 1), ("boss", 40_000), ("ghost", 0)];
    let [near, ..] = &mut places.map(|(name, x)| Peer::player(server.tcp(), name, x));
    let mut check = |target, visible, reason| {
        settles_on(&server, "ann", target, visible, reason);
        assert_eq!(holds(&mut ann, target), visible, "{target}");
    };
    check("near", true, "in_range");
    check("rim", false, "too_far");
    check("thief", false, "hidden_by_rules");
    check("boss", true, "shown_by_rules");
    check("ghost", false, "spectator");
    near.ask(step(3300, 0));
    check("near", true, "held_by_margin");
    near.ask(step(3301, 0));
    check("near", false, "too_far");
    settles_on(&server, "ann", "ann", true, "own_entity");
    settles_on(&server, "ghost", "ann", true, "in_range");

    let answer = why(&server, "ann", "near");
    assert_eq!([&answer["distance"], &answer["view_radius"], &answer["view_margin"]], [33.01, 30.0, 3.0]);
    assert!(answer["detail"].as_str().unwrap().contains("33.01 m"), "{answer}");
}

#[test]
fn a_full_view_is_explained() {
    let server = start("max_in_view = 1");
    let mut peers = [("ann", 0), ("near", 100), ("far", 2000)].map(|(name, x)| Peer::player(server.tcp(), name, x));
    settles_on(&server, "ann", "far", false, "crowded_out");
    settles_on(&server, "ann", "near", true, "in_range");
    assert!(!holds(&mut peers[0], "far"));
}

#[test]
fn a_wait_for_bandwidth_is_explained() {
    let server = start("bandwidth = 1");
    let mut peers = [("near", 100), ("far", 2000), ("ann", 0)].map(|(name, x)| Peer::player(server.tcp(), name, x));
    settles_on(&server, "ann", "far", false, "waiting_for_bandwidth");
    assert!(!holds(&mut peers[2], "far"));
    let ann = get(&server, &format!("/api/zones/field/entities/{}", id_of(&server, "ann")));
    assert!(ann["player"]["waiting"].as_array().unwrap().contains(&id_of(&server, "far").into()), "{ann}");
}

#[test]
fn a_reader_that_stalls_or_has_gone_is_explained() {
    let server = start("");
    let (mut ann, _) = resumable(&server, "ann");
    ann.ask(join("", 0));
    let _deaf = Peer::player(server.tcp(), "deaf", 0);
    settles_on(&server, "deaf", "ann", true, "reader_stalled");
    let _late = Peer::player(server.tcp(), "late", 0);
    settles_on(&server, "deaf", "late", false, "reader_stalled");
    drop(ann);
    settles_on(&server, "ann", "late", false, "disconnected");
}
