//! The vectors in `clients/vectors` are what this codec writes, and what this view makes of it.

use std::{collections::BTreeMap, env, fs, path::Path};

use prost::Message;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value, json};
use sightgrid_protocol::{
    ComponentChange, Crowd, Entity, Joined, Moves, Pose, ServerMessage, Typed, Update, ZoneInfo,
    packed::{BitWriter, MoveStream, Step, patch, samples, samples::Sample, unzigzag},
    server_message::Body,
    view::{Change, Seen, View},
};

const TURN: u32 = 1024;

/// A vector plays the server, and notes what a view makes of each message.
struct Vector {
    stream: MoveStream,
    view: View,
    steps: Vec<Value>,
}

impl Vector {
    fn new(now_ms: u64) -> Self {
        let bounds =
            ZoneInfo { min_x: -1 << 29, min_z: -1 << 29, max_x: 1 << 29, max_z: 1 << 29, ..ZoneInfo::default() };
        let units = ZoneInfo { tick_rate: 20, steps_per_metre: 100, steps_per_turn: TURN, view_radius: 5000, ..bounds };
        let zone = Some(ZoneInfo { id: "field".into(), name: "field".into(), ..units });
        let joined = Joined { zone, avatar: Some(entity(1, 0, &[])), zone_time_ms: now_ms, ..Joined::default() };
        let view = View::new(&joined);
        Self { stream: MoveStream::new(TURN), view, steps: vec![json!({ "receive": encoded(Body::Joined(joined)) })] }
    }

    /// Packs the clock and `moves` into the update, and sends it.
    fn send(&mut self, tick: u64, now_ms: u64, moves: &[(u32, Step)], mut update: Update) {
        let mut writer = BitWriter::new(&mut update.packed);
        if !self.stream.write_clock(tick, now_ms, &mut writer) {
            update.tick = tick;
            update.zone_time_ms = now_ms;
        }
        update.leave_sight.iter().for_each(|&slot| self.stream.leave(slot));
        for entity in &update.enter_sight {
            self.stream.enter(entity.slot, (now_ms as u32).wrapping_sub(entity.age_ms));
        }
        self.stream.write_moves(moves, &mut writer);
        writer.finish();
        self.receive(update);
    }

    fn receive(&mut self, update: Update) {
        let mut news = Vec::new();
        let outcome = self.view.apply(&update, |change, Seen { id, .. }| {
            news.push(match change {
                Change::Component(kind) => format!("component {id} {kind}"),
                other => format!("{other:?} {id}").to_lowercase(),
            });
        });
        let receive = encoded(Body::Update(update));
        if outcome.is_err() {
            return self.steps.push(json!({ "receive": receive, "refused": true }));
        }
        let mut all: Vec<_> = self.view.avatar().into_iter().chain(self.view.others()).collect();
        all.sort_by_key(|seen| seen.id);
        let describe = |&Seen { id, pose, pose_time_ms, ref components, .. }: &Seen| {
            let pose = json!([pose.x, pose.y, pose.z, pose.yaw, pose.pitch, pose.roll]);
            json!({ "id": id, "pose": pose, "timeMs": pose_time_ms, "components": by_type(components) })
        };
        let (view, of_zone): (Vec<_>, _) =
            (all.into_iter().map(describe).collect(), by_type(self.view.zone_components()));
        self.steps.push(json!({ "receive": receive, "news": news, "view": view, "zoneComponents": of_zone }));
    }

    fn check(self, name: &str, about: &str) {
        let refusals: Vec<_> = (0..self.steps.len()).filter(|&n| self.steps[n].get("refused").is_some()).collect();
        assert_eq!(refusals, if name.starts_with("bad-") { vec![self.steps.len() - 1] } else { vec![] }, "{name}");
        let steps: Vec<_> = self.steps.iter().map(|step| format!("    {step}")).collect();
        let text = format!("{{\n  \"about\": {},\n  \"steps\": [\n{}\n  ]\n}}\n", json!(about), steps.join(",\n"));
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../clients/vectors/{name}.json"));
        if env::var_os("BLESS").is_some() {
            fs::write(&file, &text).unwrap();
        }
        assert!(fs::read_to_string(file).unwrap() == text, "{name}.json differs: released clients rely on it");
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn encoded(body: Body) -> String {
    hex(&ServerMessage::new(0, body).encode_to_vec())
}

fn by_type(components: &[Typed]) -> BTreeMap<u32, String> {
    components.iter().map(|component| (component.r#type, hex(&component.payload))).collect()
}

fn entity(id: u64, slot: u32, components: &[(u32, &[u8])]) -> Entity {
    let pose = Some(Pose { x: id as i32 * 100, z: -50, yaw: 1000, ..Pose::default() });
    let components = components.iter().map(|&(r#type, payload)| Typed { r#type, payload: payload.into() }).collect();
    Entity { id, slot, kind: "wolf".into(), pose, components, age_ms: slot % 50, ..Entity::default() }
}

fn entering(enter_sight: impl IntoIterator<Item = Entity>) -> Update {
    Update { enter_sight: enter_sight.into_iter().collect(), ..Update::default() }
}

fn set(slot: u32, kind: u32, payload: &[u8]) -> ComponentChange {
    ComponentChange { slot, component: Some(Typed { r#type: kind, payload: payload.into() }), ..Default::default() }
}

fn block(samples: &[(u32, [i32; 6], u32)]) -> Vec<u8> {
    let samples: Vec<_> = samples.iter().map(|&(slot, pose, age_ms)| Sample { slot, pose, age_ms }).collect();
    let mut bytes = Vec::new();
    samples::write(&samples, &mut bytes);
    bytes
}

#[test]
fn walk() {
    // The clock passes 2^32 on the way.
    let (start_ms, mut random) = ((1 << 32) - 700, Pcg64::seed_from_u64(1));
    let mut vector = Vector::new(start_ms);
    vector.send(7, start_ms, &[], entering((1..=4).map(|slot| entity(10 + u64::from(slot), slot, &[]))));
    for tick in 8..48 {
        let now_ms = start_ms + 50 * (tick - 7) + random.random_range(0..2);
        let (mut update, mut moves) = (Update::default(), Vec::new());
        for slot in 0..=4 {
            let is_resting = slot == 1 && (20..34).contains(&tick) || slot == 2 && (25..=28).contains(&tick);
            if (slot == 0 || u64::from(slot) % 2 == tick % 2) && !is_resting {
                let yaw = [0, 9, 64, -65, 0][slot as usize];
                let by = [random.random_range(30..33), -(slot as i32 / 4), -41, yaw, 0, 0];
                moves
                    .push((slot, Step { by, time_ms: (now_ms as u32).wrapping_sub(slot * random.random_range(5..8)) }));
            }
        }
        match tick {
            25 => update.leave_sight.push(2),
            28 => update.enter_sight.push(entity(20, 2, &[])),
            40 => update.moves = Some(Moves { snapped: vec![4], ..Moves::default() }),
            _ => {}
        }
        vector.send(tick, now_ms, &moves, update);
    }
    vector.check("walk", "Entities walk, turn, rest and teleport, and one slot is used again.");
}

#[test]
fn extremes() {
    let (mut vector, mut random) = (Vector::new(1 << 33), Pcg64::seed_from_u64(2));
    let (mut tick, mut now_ms) = (1, 1 << 33);
    vector.send(tick, now_ms, &[], entering([entity(2, 1, &[]), entity(3, 2, &[])]));
    let mut any_size = move || (random.random::<u64>() >> random.random_range(32..64)) as u32;
    for round in 0..40 {
        tick += 1 + u64::from(any_size());
        now_ms += if round % 16 == 15 { 1 << 32 } else { u64::from(any_size() / 2) };
        let mut step = |age_shift: u32| {
            let by = [0, 0, 0, 22, 22, 22].map(|shift| unzigzag(any_size() >> shift));
            Step { by, time_ms: (now_ms as u32).wrapping_sub(any_size() >> age_shift) }
        };
        let steady = Step { time_ms: 1000 * round + round * round, by: [i32::MAX - 7, i32::MIN, -3, 1, -1, 0] };
        vector.send(tick, now_ms, &[(0, step(0)), (1, step(20)), (2, steady)], Update::default());
    }
    vector.check("extremes", "Differences and times of every size, which wrap at 32 bits.");
}

#[test]
fn patches() {
    let values: [&[u8]; 4] =
        [b"\x08\x01\x12\x06sheath\x18\x05", b"\x08\x02\x12\x06sheath\x18\x06", b"\x12\x06sheath", b""];
    let mut vector = Vector::new(0);
    let changes = vec![set(0, 7, values[0]), ComponentChange { of_zone: true, ..set(0, 8, values[0]) }];
    vector.send(1, 50, &[], Update { changes, ..entering([entity(2, 1, &[(7, values[0])])]) });
    for (tick, pair) in (2..).zip(values.windows(2)) {
        let patched = |slot, kind, of_zone| ComponentChange {
            of_zone,
            patch: patch::between(pair[0], pair[1]),
            ..set(slot, kind, b"")
        };
        let changes = vec![patched(0, 7, false), patched(1, 7, false), patched(0, 8, true)];
        vector.send(tick, 50 * tick, &[], Update { changes, ..Update::default() });
    }
    vector.check("patches", "Components of the player, of another entity and of the zone are patched.");
}

#[test]
fn crowd() {
    let mut vector = Vector::new(1000);
    let with = |crowd| Update { crowd: Some(crowd), ..Update::default() };
    let enter_sight = vec![entity(3, 70_003, &[(7, b"a"), (8, b"b")]), entity(4, 9, &[]), entity(5, 12, &[])];
    let crowd = Some(Crowd { enter_sight, ..Crowd::default() });
    vector.send(1, 1050, &[], Update { crowd, ..entering([entity(2, 1, &[(7, b"a")])]) });

    // Slot 10 is not held, and the second block repeats a sample.
    let samples = vec![
        block(&[(9, [400, 0, -20, 3, 0, 0], 40), (10, [1, 0, 1, 0, 0, 0], 0), (70_003, [-310, 0, 7, 1023, 0, 0], 20)]),
        block(&[(12, [1 << 29, -9, -1 << 29, 0, 512, 1], 0), (9, [400, 0, -20, 3, 0, 0], 40)]),
    ];
    let removal = ComponentChange { removed: true, ..set(70_003, 8, b"") };
    let changes = vec![set(70_003, 7, b"a"), set(9, 7, b"c"), set(10, 7, b"d"), removal.clone(), removal];
    vector.send(2, 1100, &[], with(Crowd { samples, changes, snapped: vec![12], ..Crowd::default() }));

    // Entity 2 gains a crowd slot, whose sample must not become the baseline of its rows.
    let enter_sight = vec![entity(2, 51, &[(7, b"a")])];
    let samples = vec![block(&[(51, [260, 0, -50, 1000, 0, 0], 0)])];
    vector.send(3, 1150, &[], with(Crowd { enter_sight, samples, ..Crowd::default() }));
    vector.send(4, 1200, &[(1, Step { by: [90, 0, 0, 0, 0, 0], time_ms: 1190 })], Update::default());
    vector.send(5, 1250, &[], Update { leave_sight: vec![1], ..Update::default() });

    // Entity 3 passes the other way in one update, and entity 4 is refreshed.
    let enter_sight = vec![entity(4, 9, &[(8, b"e")])];
    let crowd = Some(Crowd { leave_sight: vec![70_003], enter_sight, snapped: vec![9], ..Crowd::default() });
    vector.send(6, 1300, &[], Update { crowd, ..entering([entity(3, 1, &[(7, b"f")])]) });

    let (leave_sight, enter_sight) = (vec![9, 10, 12], vec![entity(6, 9, &[])]);
    vector.send(7, 1350, &[], with(Crowd { leave_sight, destroyed: vec![12], enter_sight, ..Crowd::default() }));
    vector.check("crowd", "Entities are sampled and refreshed, and pass between slots and crowd slots.");
}

#[test]
fn protocol_errors() {
    let refused = |name, about, update: Update| {
        let mut vector = Vector::new(0);
        let crowd = Some(Crowd { enter_sight: vec![entity(3, 5, &[])], ..Crowd::default() });
        vector.send(1, 50, &[], Update { crowd, ..entering([entity(2, 1, &[(7, b"abc")])]) });
        vector.receive(Update { tick: 2, zone_time_ms: 100, ..update });
        vector.check(name, about);
    };
    let bits = |packed: &[u8]| Update { packed: packed.into(), ..Update::default() };
    refused("bad-short-row", "A row ends too soon.", bits(&[0b0001_0010]));
    refused("bad-large-number", "A number has more than 32 bits.", bits(&[0xff; 12]));
    refused("bad-gap", "A gap leads past the last slot.", bits(&[0b0000_0111]));
    refused("bad-free-slot", "A row is for a free slot.", Update { leave_sight: vec![1], ..bits(&[0b0000_0010]) });

    let patch = |kind, patch: &[u8]| Update {
        changes: vec![ComponentChange { patch: patch.into(), ..set(1, kind, b"") }],
        ..Update::default()
    };
    refused("bad-patch-length", "A patch runs past its component.", patch(7, &[2, 2, 0]));
    refused("bad-patch-target", "A patch is for a component that is not held.", patch(8, &[0, 0, 1, 9]));

    let crowd = |enter_sight, samples| Update {
        crowd: Some(Crowd { enter_sight, samples, ..Crowd::default() }),
        ..Update::default()
    };
    refused("bad-crowd-slot", "An enter takes another entity's crowd slot.", crowd(vec![entity(4, 5, &[])], vec![]));
    refused("bad-second-crowd-slot", "An entity gets two crowd slots.", crowd(vec![entity(3, 6, &[])], vec![]));
    refused("bad-own-crowd-slot", "The player's entity gets a crowd slot.", crowd(vec![entity(1, 6, &[])], vec![]));
    refused("bad-sample-width", "A block's rows take no bits.", crowd(vec![], vec![vec![0; 16]]));

    let mut vector = Vector::new(0);
    vector.receive(bits(&[0b0000_0100]));
    vector.check("bad-first-clock", "The first update has no plain tick.");
}
