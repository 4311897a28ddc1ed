//! The blocking client over links that fail.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use sightgrid::games::arena::{Health, Said};
use sightgrid_sim::protocol::Pose;
use sightgrid_sim::{Audience, Client, Notification, view::Change};
use sightgrid_test_kit::proxy::cutting;

use crate::support::{SMALL, TIMEOUT, player, wait_for, wait_for_change, with_server};

const ROUNDS: i32 = 30;

/// What a game would know from notifications alone.
#[derive(Default)]
struct Screen {
    shown: BTreeSet<u64>,
    enters: usize,
    lines: Vec<String>,
    resumes: usize,
}

impl Screen {
    fn watch(&mut self, client: &mut Client, until: impl Fn(&Self, &Client) -> bool) {
        let began = Instant::now();
        loop {
            assert!(began.elapsed() < TIMEOUT, "it shows {:?}, and has heard {:?}", self.shown, self.lines);
            match client.poll(Duration::from_millis(5)).unwrap() {
                None if until(self, client) => return,
                Some(Notification::Sight { entity, change: Change::Entered, .. }) => {
                    assert!(self.shown.insert(entity));
                    self.enters += 1;
                }
                Some(Notification::Sight { entity, change: Change::Left | Change::Destroyed, .. }) => {
                    assert!(self.shown.remove(&entity));
                }
                Some(Notification::Resumed { events_lost, .. }) => {
                    assert!(!events_lost);
                    self.resumes += 1;
                }
                heard => self.lines.extend(heard.and_then(|it| it.event::<Said>().map(|(said, _)| said.text))),
            }
        }
    }
}

fn say(client: &mut Client, text: String) {
    client.emit_with_echo(Audience::Zone, Said { text, ..Said::default() }).unwrap();
}

/// Cuts until `calm` is set. One link in four dies while it resumes, but never two running, which bounds the back-off.
fn stormy(server: SocketAddr, seed: u64, calm: Arc<AtomicBool>) -> SocketAddr {
    let (mut random, mut links) = (rand_pcg::Pcg64::seed_from_u64(seed), 0);
    cutting(server, move || {
        links += 1;
        match links % 4 {
            _ if calm.load(Relaxed) => [u64::MAX; 2],
            2 => [random.random_range(0..70), random.random_range(0..200)],
            _ => [random.random_range(60..200), random.random_range(300..800)],
        }
    })
}

fn weather_a_storm(server: SocketAddr, seed: u64) {
    let calm = Arc::new(AtomicBool::new(false));
    let [(mut bob, bob_id), (mut eve, eve_id)] = ["Bob", "Eve"].map(|name| player(server, name));
    let (mut ada, ada_id) = player(stormy(server, seed, calm.clone()), "Ada");
    let (mut screen, mut bobs_screen, mut script) = (Screen::default(), Screen::default(), Vec::new());
    screen.watch(&mut ada, |screen, _| screen.shown.contains(&eve_id));
    eve.logout().unwrap();
    for round in 1..=ROUNDS {
        bob.move_to(Pose { x: round, ..Pose::default() }).unwrap();
        bob.set_component(Health { points: round as _, most: 99 }).unwrap();
        for (client, name) in [(&mut bob, "Bob"), (&mut ada, "Ada")] {
            script.push(format!("{name} {round}"));
            say(client, format!("{name} {round}"));
        }
    }
    calm.store(true, Relaxed);
    say(&mut ada, "end".into());
    script.push("end".into());

    let has_ended = |screen: &Screen| screen.lines.last().is_some_and(|line| line == "end");
    screen.watch(&mut ada, |screen, ada| {
        let seen = ada.view().unwrap().others().map(|it| (it.id, Some(it.pose), it.component::<Health>()));
        has_ended(screen) && screen.shown.iter().eq([&bob_id]) && seen.eq([(bob_id, bob.pose(), bob.component())])
    });
    bobs_screen.watch(&mut bob, |screen, _| has_ended(screen));
    assert_eq!((&screen.lines, &bobs_screen.lines), (&script, &script), "seed {seed}");
    assert!(screen.resumes >= 3 && screen.enters == 2, "{} resumes, {} enters", screen.resumes, screen.enters);
    assert_eq!(bobs_screen.shown, [ada_id].into());
}

#[test]
fn links_cut_at_random_leave_an_exact_view_and_every_event_once() {
    std::thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || with_server("spawn_points = [[0, 0, 0]]", |server| weather_a_storm(server, seed)));
        }
    });
}

#[test]
fn joins_and_leaves_survive_cuts() {
    with_server("[[zone]]\nname = \"cave\"", |server| {
        let mut ada = Client::connect(stormy(server, 9, Arc::default())).unwrap();
        ada.login("Ada").unwrap();
        for zone in ["field", "cave"].repeat(10) {
            assert_eq!(ada.join(zone).unwrap().zone.unwrap().id, zone);
            ada.leave().unwrap();
            assert!(ada.view().is_none());
        }
        wait_for(&mut ada, |heard| matches!(heard, Notification::Resumed { .. }));
        ada.logout().unwrap();
    });
}

#[test]
fn dropping_a_client_takes_its_player_out() {
    let config =
        format!("[server]\ntcp = '127.0.0.1:0'\nstore = 'memory'\nresume_grace = 300\n[[zone]]\nname = 'a'\n{SMALL}");
    crate::support::with_config(&config, |server| {
        let [(mut ada, _), (bob, bob_id)] = ["Ada", "Bob"].map(|name| player(server, name));
        wait_for_change(&mut ada, bob_id, Change::Entered);
        drop(bob);
        wait_for_change(&mut ada, bob_id, Change::Destroyed);
    });
}

#[test]
fn a_restarted_program_carries_on_from_a_resume_point() {
    with_server("", |server| {
        let [(mut ada, ada_id), (mut bob, _)] = ["Ada", "Bob"].map(|name| player(server, name));
        say(&mut ada, "heard".into());
        let point = ada.suspend().unwrap();
        say(&mut bob, "missed".into());

        let mut ada = Client::connect(server).unwrap();
        assert!(ada.login_with_resume_point(&point).unwrap().in_zone);
        assert_eq!(ada.join("").unwrap().avatar.unwrap().id, ada_id);
        say(&mut ada, "back".into());
        let mut screen = Screen::default();
        screen.watch(&mut ada, |screen, _| screen.lines.last().is_some_and(|line| line == "back"));
        assert_eq!(screen.lines, ["missed", "back"]);
    });
}

#[test]
fn a_plain_join_to_a_full_zone_ends_in_the_zone_that_the_server_offers() {
    with_server("[[zone]]\nname = \"cave\"\nmax_players = 1", |server| {
        let [(mut ada, _), (mut bob, _)] = ["Ada", "Bob"].map(|name| player(server, name));
        ada.leave().unwrap();
        ada.join("cave").unwrap();
        ada.leave().unwrap();
        bob.leave().unwrap();
        bob.join("cave").unwrap();
        assert_eq!(ada.join("").unwrap().zone.unwrap().id, "field");
        while let Some(heard) = ada.poll(Duration::ZERO).unwrap() {
            assert!(!matches!(heard, Notification::Transferred(_)));
        }
    });
}
