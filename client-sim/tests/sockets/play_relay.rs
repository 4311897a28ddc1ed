//! `play relay`: it finds its zone, passes on a good server, and names the promise that a bad one breaks.

use std::cell::Cell;

use sightgrid::games::relay::{Started, Tick};
use sightgrid_sim::protocol::{Event, Typed, server_message::Body};

use crate::play::{checks, update};
use sightgrid_test_kit::proxy::tampering;

use crate::support::{run_bots, summary, text, with_demo_world, with_server};

const ONE_ROUND: &str = "play relay --json --quick --seconds 120";
const RELAY: &str = "rules = 'relay'\n";

fn assert_caught(expected: &[&str], tamper: fn(&mut Body)) {
    with_server(RELAY, |server| {
        let found = summary(&run_bots(tampering(server, tamper), ONE_ROUND), 1);
        assert_eq!(checks(&found, "failed"), expected, "{found}");
    });
}

/// The events of an update, if it is for the room's second member.
fn for_one_guest(body: &mut Body) -> impl Iterator<Item = &mut Vec<Event>> {
    thread_local! {
        /// The proxy has a thread for each connection.
        static NUMBER: Cell<u32> = const { Cell::new(0) };
    }
    if let Body::Joined(joined) = body {
        NUMBER.set(joined.room.as_ref().map_or(0, |room| room.own_number));
    }
    update(body).filter(|_| NUMBER.get() == 2).map(|update| &mut update.events)
}

fn tick_number(event: &Event) -> Option<u64> {
    Some(event.message.as_ref()?.unpack::<Tick>().ok()?.number)
}

#[test]
fn the_demo_worlds_template_passes_every_check() {
    with_demo_world(|server| {
        let found = summary(&run_bots(server, "play relay --json --seconds 2"), 0);
        assert_eq!((checks(&found, "passed").len(), found["players"].as_u64()), (7, Some(4)), "{found}");
    });
}

#[test]
fn the_zone_is_the_flags_or_the_one_named_after_the_game_or_the_first() {
    let first = format!("{RELAY}max_players = 2\n");
    let both = format!("{first}[[zone]]\nname = 'relay'\n{RELAY}max_players = 3\n");
    for (zones, flag, players) in [(&first, "", 2), (&both, "", 3), (&both, "--zone field", 2)] {
        with_server(zones, |server| {
            assert_eq!(summary(&run_bots(server, &format!("{ONE_ROUND} {flag}")), 0)["players"], players);
        });
    }
    with_server("[[zone]]\nname = 'arena'\nrules = 'arena'\nentry = 'anyone'", |server| {
        assert_eq!(summary(&run_bots(server, "play arena --json --seconds 0"), 0)["done"]["joins"], 7);
    });
}

#[test]
fn a_zone_with_other_rules_or_none_cannot_be_played() {
    for (settings, flag) in [("", ""), ("rooms = true", ""), (RELAY, "--zone nowhere")] {
        with_server(settings, |server| {
            let output = run_bots(server, &format!("play relay {flag}"));
            assert!(
                output.status.code() == Some(2) && text(&output.stderr).contains("rules = \"relay\""),
                "{output:?}"
            );
        });
    }
}

#[test]
fn a_wrong_stamp_is_caught() {
    assert_caught(&["stamp"], |body| {
        update(body).flat_map(|it| &mut it.events).for_each(|event| event.play_time_ms = Some(event.zone_time_ms + 1));
    });
}

#[test]
fn a_seed_that_differs_is_caught() {
    assert_caught(&["started", "state"], |body| {
        for message in for_one_guest(body).flatten().flat_map(|event| &mut event.message) {
            if let Ok(started) = message.unpack::<Started>() {
                *message = Typed::pack(&Started { seed: !started.seed, ..started });
            }
        }
    });
}

#[test]
fn messages_that_miss_one_player_are_caught() {
    assert_caught(&["delivery", "order", "state"], |body| {
        for_one_guest(body).for_each(|events| events.retain(|event| event.sender == 0));
    });
}

#[test]
fn a_message_that_one_player_gets_late_is_caught() {
    thread_local! {
        static HELD: Cell<Option<Event>> = const { Cell::new(None) };
    }
    // The last message before a tick comes after it instead.
    assert_caught(&["order", "state"], |body| {
        for events in for_one_guest(body) {
            for event in std::mem::take(events) {
                match HELD.take() {
                    None if event.sender != 0 => HELD.set(Some(event)),
                    Some(held) if event.sender != 0 => {
                        events.push(held);
                        HELD.set(Some(event));
                    }
                    held => events.extend([event].into_iter().chain(held)),
                }
            }
        }
    });
}

#[test]
fn a_gap_in_the_ticks_is_caught() {
    assert_caught(&["ticks"], |body| update(body).for_each(|it| it.events.retain(|it| tick_number(it) != Some(2))));
}

#[test]
fn ticks_that_stop_in_silence_are_caught() {
    thread_local! {
        static HAS_NEWS: Cell<bool> = const { Cell::new(false) };
        static TICKS: Cell<u64> = const { Cell::new(0) };
    }
    // Only a tick that follows a message gets through, and is renumbered to leave no gap.
    assert_caught(&["silence"], |body| {
        for update in update(body) {
            update.events.retain_mut(|event| {
                if tick_number(event).is_none() {
                    HAS_NEWS.set(event.sender != 0);
                } else if HAS_NEWS.take() {
                    TICKS.set(TICKS.get() + 1);
                    event.message = Some(Typed::pack(&Tick { number: TICKS.get() }));
                } else {
                    return false;
                }
                true
            });
        }
    });
}
