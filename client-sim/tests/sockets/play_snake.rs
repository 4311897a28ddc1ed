//! `play snake`: it passes on a good server, and names the rule that a bad one breaks.

use sightgrid::games::snake::{self, Field, GameOver, Killed, Ranking, Status};
use sightgrid_sim::GameMessage;
use sightgrid_sim::protocol::{Event, Typed, server_message::Body};

use crate::play::{checks, update};
use sightgrid_test_kit::proxy::tampering;

use crate::support::{run_bots, start_bots, summary, text, with_demo_world, with_server};

/// It ends as soon as it has its answer, so only a failing test takes this long.
const UNTIL_DECIDED: &str = "play snake --json --quick --seconds 180";
/// So small that everything happens soon.
const PIT: &str = "rules = 'snake'\nsettings = { radius = 25, npcs = 2, food = 150 }";

fn assert_caught(check: &str, tamper: fn(&mut Body)) {
    with_server(PIT, |server| {
        let found = summary(&run_bots(tampering(server, tamper), "play snake --json --seconds 180"), 1);
        assert_eq!(checks(&found, "failed"), [check], "{found}");
    });
}

/// Changes every component and event of one type.
fn edit<M: GameMessage>(body: &mut Body, change: fn(&mut M)) {
    for update in update(body) {
        let entering = update.enter_sight.iter_mut().flat_map(|it| &mut it.components);
        let changed = update.changes.iter_mut().flat_map(|it| &mut it.component);
        let events = update.events.iter_mut().flat_map(|it| &mut it.message);
        for typed in entering.chain(changed).chain(events).filter(|typed| typed.is::<M>()) {
            let mut message = typed.unpack().unwrap();
            change(&mut message);
            *typed = Typed::pack(&message);
        }
    }
}

fn withhold<M: GameMessage>(body: &mut Body) {
    update(body).for_each(|it| it.events.retain(|event| !event.message.as_ref().is_some_and(Typed::is::<M>)));
}

fn add(body: &mut Body, message: impl GameMessage) {
    let event = Event { message: Some(Typed::pack(&message)), ..Event::default() };
    update(body).for_each(|it| it.events.push(event.clone()));
}

#[test]
fn two_runs_at_once_exercise_every_check_in_a_lone_zone() {
    with_server(PIT, |server| {
        for run in [(); 2].map(|()| start_bots(server, UNTIL_DECIDED)) {
            let found = summary(&run.wait_with_output().unwrap(), 0);
            assert!(checks(&found, "not_exercised").is_empty(), "{found}");
        }
    });
}

#[test]
fn the_demo_world_passes() {
    with_demo_world(|server| {
        let found = summary(&run_bots(server, "play snake --json --seconds 5"), 0);
        assert!(found["players"] == 4 && checks(&found, "passed").contains(&"refusal"), "{found}");
    });
}

#[test]
fn a_zone_with_other_rules_cannot_be_played() {
    with_server("", |server| {
        let output = run_bots(server, "play snake");
        assert!(output.status.code() == Some(2) && text(&output.stderr).contains("rules = \"snake\""), "{output:?}");
    });
}

#[test]
fn wrong_motion_is_caught() {
    assert_caught("turn", |body| edit(body, |field: &mut Field| field.turn_degrees *= 1.2));
    assert_caught("speed", |body| edit(body, |field: &mut Field| field.speed *= 1.5));
    assert_caught("dash", |body| edit(body, |status: &mut Status| status.dashing = false));
}

#[test]
fn a_wrong_body_is_caught() {
    assert_caught("growth", |body| edit(body, |status: &mut Status| status.length += 1));
    assert_caught("body", |body| edit(body, |circle: &mut snake::Body| circle.number ^= 1 & (circle.number >> 1)));
}

#[test]
fn a_wrong_view_is_caught() {
    assert_caught("start", |body| update(body).flat_map(|it| &mut it.enter_sight).for_each(|it| it.name.push('!')));
    assert_caught("sight", |body| {
        let food = update(body).flat_map(|it| &mut it.enter_sight).filter(|it| it.kind == "food");
        food.flat_map(|it| &mut it.pose).for_each(|pose| pose.x += 10_000);
    });
}

#[test]
fn events_that_go_missing_are_caught() {
    assert_caught("ranking", withhold::<Ranking>);
    assert_caught("game_over", withhold::<GameOver>);
    assert_caught("kill", withhold::<Killed>);
}

#[test]
fn events_that_are_for_others_are_caught() {
    assert_caught("kill", |body| add(body, Killed::default()));
    assert_caught("game_over", |body| add(body, GameOver::default()));
}
