//! Recordings of a game that takes every kind of input, replayed with its own rules and with changed ones.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use sightgrid::{
    protocol::EditRoom,
    testing::{Ending, Replay, ReplayError},
};
use sightgrid_sim::{Client, Notification};

use crate::support::*;

/// The recordings in `tests/recordings` were made with these rules, so what they do must never change.
struct Clockwork {
    /// What to do differently, once a `Poke` has come.
    change: &'static str,
    wolf: Option<EntityId>,
    pokes: u32,
}

static JOBS_RUN: AtomicU64 = AtomicU64::new(0);

impl Clockwork {
    fn poke(&mut self, zone: &mut Zone, from: EntityId, _: Poke) -> Result<Purse, Refusal> {
        let (wolf, by) = (self.wolf.unwrap(), |change| u32::from(self.change == change));
        self.pokes += 1;
        // By far less than a step.
        zone.spawn("stone", at(0.0001 * by("pose") as f32, 0.0));
        zone.set(wolf, Secret { value: by("component") });
        zone.set_visibility_for(wolf, from, Some([Visibility::Near, Visibility::Hidden][by("sight") as usize]));
        zone.set_max_speed(from, 20.0 + by("speed") as f32);
        zone.emit_to(from, Note { number: by("event").into() });
        if self.change == "audience" {
            zone.emit_to_all(Wave {})
        } else {
            _ = zone.emit_to(from, Wave {})
        }
        zone.after(SECOND * (100 + by("timer")), |_: &mut Self, _| {});
        (0..=by("random")).for_each(|_| _ = zone.random());
        zone.post_to_all(Note { number: by("post").into() }).unwrap();
        assert!(self.change != "panic", "a new fault");
        Ok(Purse { coins: by("reply") })
    }

    fn obey(&mut self, zone: &mut Zone, from: EntityId, order: Order, reply: Reply) {
        let answer = |_: &mut Self, zone: &mut Zone, reply, number| _ = zone.reply(reply, Ok(Note { number }));
        match &*order.what {
            "job" | "dungeon" if self.change == "idle" => answer(self, zone, reply, 0),
            "job" => zone.job(
                // JSON could hold neither the key nor the value.
                || BTreeMap::from([((JOBS_RUN.fetch_add(1, Ordering::Relaxed), rand::random::<u64>()), f32::NAN)]),
                move |rules, zone, found| {
                    let ((_, number), value) = found.unwrap().pop_first().unwrap();
                    answer(rules, zone, reply, if value.is_nan() { number } else { 0 });
                },
            ),
            "save" => {
                zone.set(from, Purse { coins: 7 });
                zone.set_on_zone(Purse { coins: 9 });
                zone.when_saved(move |rules, zone| answer(rules, zone, reply, 1)).unwrap();
            }
            "dungeon" => {
                let enter = move |rules: &mut Self, zone: &mut Zone, id: Result<String, ZoneError>| {
                    answer(rules, zone, reply, 2);
                    zone.transfer(from, &id.unwrap(), Some(at(1.0, 2.0))).unwrap();
                };
                zone.reserve("cave", "key", &[from], enter);
            }
            _ if self.change == "mended" => answer(self, zone, reply, 3),
            other => panic!("what is {other}?"),
        }
    }
}

impl Rules for Clockwork {
    fn routes(routes: &mut Routes<Self>) {
        routes.on(Self::poke);
        routes.on_deferred(Self::obey);
        routes.on_post(|_, zone, _, note: Note| zone.emit_to_all(note));
        routes.component::<Purse>().saved();
        routes.component::<Hat>().set_by_client();
    }

    fn on_start(&mut self, zone: &mut Zone) {
        let place = zone.random_position();
        self.wolf = Some(zone.spawn("wolf", place));
        zone.every(SECOND / 7, |rules: &mut Self, zone| {
            let place = zone.random_position();
            zone.move_to(rules.wolf.unwrap(), place);
        });
    }
}

fn game(change: &'static str) -> Server {
    Server::new().rules("game", move || Clockwork { change, wolf: None, pokes: 0 })
}

fn order(client: &mut Client, what: &str) -> Result<Note, sightgrid_sim::Error> {
    client.ask(Order { what: what.into() })
}

fn wait_for_transfer(client: &mut Client) {
    while !matches!(client.poll(20 * SECOND).unwrap().unwrap(), Notification::Transferred { .. }) {}
}

/// Gives the files of the field's first run, which panics, of its second, and of the cave.
fn record(folder: &Path) -> [PathBuf; 3] {
    fs::write(folder.join("map.txt"), "..#\r\n...\r\n...\r\n").unwrap();
    let shared = "rules = 'game'\nrecord = 'out'\nmin = [-9, -9]\nmax = [9, 9]\nspawn_points = [[0, 0, 0]]";
    let zones = format!(
        "[[zone]]\nname = 'field'\nmap = 'map.txt'\n{shared}\n[[zone]]\nname = 'cave'\nlasting = false\n{shared}"
    );
    fs::write(folder.join("w.toml"), format!("[server]\ntcp = '127.0.0.1:0'\nadmin = '127.0.0.1:0'\n{zones}")).unwrap();
    let server = game("").start(Config::load(folder.join("w.toml")).unwrap()).unwrap();
    let mut ann = Client::connect(server.tcp()).unwrap();
    ann.create_account("ann", "correct horse").unwrap();
    let entity = ann.join("").unwrap().avatar.unwrap().id;
    ann.move_to(protocol::Pose { x: 50, z: 25, ..Default::default() }).unwrap();
    ann.set_component(Hat { style: "tall".into() }).unwrap();
    ann.ask::<Purse>(Poke::default()).unwrap();
    assert_ne!(order(&mut ann, "job").unwrap().number, 0);
    order(&mut ann, "save").unwrap();
    for (path, body) in [
        ("zones/field/teleport", format!(r#"{{"entity": {entity}, "x": -3, "z": 1}}"#)),
        ("announce", r#"{"text": "hello"}"#.into()),
        ("drain", String::new()),
    ] {
        let (status, answer) =
            sightgrid_test_kit::http(server.admin().unwrap(), &format!("POST /api/{path}"), "", &body);
        assert_eq!(status, 200, "{answer}");
    }
    order(&mut ann, "nonsense").unwrap_err();
    wait_for_transfer(&mut ann);
    ann.join("").unwrap();
    order(&mut ann, "dungeon").unwrap();
    wait_for_transfer(&mut ann);
    ann.join("").unwrap();
    ann.ask::<Purse>(Poke::default()).unwrap();
    ann.set_ready(true).unwrap();
    let _ = ann.edit_room(EditRoom { title: Some("den".into()), ..Default::default() });
    ann.logout().unwrap();
    server.stop().unwrap();

    let mut files: Vec<_> = fs::read_dir(folder.join("out")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort_by_key(|file| {
        let name = file.file_name().unwrap().to_str().unwrap();
        (!name.ends_with(".panic.sgrec"), name.starts_with("cave"))
    });
    // A replay needs no file but its own.
    fs::remove_file(folder.join("map.txt")).unwrap();
    files.try_into().unwrap()
}

fn check([first, second, cave]: &[PathBuf; 3]) {
    let open = |change, file| Replay::open(&game(change), file).unwrap();
    let error = open("", first).run().unwrap_err();
    assert!(
        matches!(&error, ReplayError::Panicked { as_recorded: true, message, .. } if message == "what is nonsense?"),
        "{error}"
    );
    assert_eq!(open("mended", first).run().unwrap(), Ending::PanicGone);
    // Its job and its booking are answered although it makes neither.
    assert!(open("idle", first).unchecked().run().unwrap_err().to_string().ends_with("what is nonsense?"));
    assert_eq!(open("idle", second).unchecked().run().unwrap(), Ending::Complete);
    for file in [second, cave] {
        assert_eq!(open("", file).run().unwrap(), Ending::Complete);
    }
    let mut restarted = open("", second);
    restarted.step().unwrap();
    assert_eq!(restarted.act(|_: &mut Clockwork, zone| zone.get_from_zone()), Some(Purse { coins: 9 }));

    let mut unchanged = open("", cave);
    while unchanged.step().unwrap().is_none() && unchanged.act(|rules: &mut Clockwork, _| rules.pokes == 0) {}
    for (change, part) in [
        ("pose", "poses"),
        ("component", "components"),
        ("sight", "sight"),
        ("speed", "speed"),
        ("event", "events"),
        ("audience", "events"),
        ("reply", "replies"),
        ("timer", "timers"),
        ("random", "random"),
        ("post", "posts"),
    ] {
        let Err(ReplayError::Differs { tick, parts, .. }) = open(change, cave).run() else { panic!("{change}") };
        assert!(tick == unchanged.tick() && parts.iter().any(|it| it.contains(part)), "{change}: {tick} {parts:?}");
        assert_eq!(open(change, cave).unchecked().run().unwrap(), Ending::Complete);
    }
    let error = open("panic", cave).run().unwrap_err();
    assert!(matches!(error, ReplayError::Panicked { as_recorded: false, tick, .. } if tick == unchanged.tick()));
    let error = Replay::open(&Server::new(), cave).err().unwrap().to_string();
    assert!(error.contains(r#"`rules` cannot be "game""#), "{error}");
}

#[test]
fn a_recording_replays_exactly_and_any_change_is_caught_at_its_first_tick() {
    let folder = tempfile::tempdir().unwrap();
    let files = record(folder.path());
    check(&files);
    assert_eq!(JOBS_RUN.load(Ordering::Relaxed), 1, "a replay runs no job");
}

/// Each folder is what `record` left, in the release that brought its format in. None may ever be changed.
#[test]
fn recordings_of_every_format_still_replay() {
    let formats: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../recordings")).unwrap().collect();
    assert!(!formats.is_empty());
    for format in formats {
        let folder = format.unwrap().path();
        check(&["panic", "restart", "instance"].map(|name| folder.join(name).with_extension("sgrec")));
    }
}
