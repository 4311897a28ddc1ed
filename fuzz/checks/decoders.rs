//! What a client makes of updates, and what anyone makes of a game's messages.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;

use super::input::{bracket, close_brackets, messages};
use crate::{
    GameMessage,
    games::{arena, snake, tanks},
    protocol::packed::{BitWriter, MoveStream, Step, patch, samples},
    protocol::{ComponentChange, Crowd, Entity, Field, Joined, Moves, Pose, Typed, Update, ZoneInfo},
    view::{Change, Seen, View, changed_components},
};

/// The input is a `Joined` and updates, with brackets for lengths. The first is also tried as a game's message.
pub fn check(input: &[u8]) {
    let stream = close_brackets(input);
    let mut messages = messages(&stream);
    let Some(first) = messages.next() else { return };
    // Repeats are what make a small message large in memory.
    for payload in [first.to_vec(), first.repeat(2000 / first.len().max(8))] {
        check_unpacking::<arena::Terrain>(&payload);
        check_unpacking::<snake::Ranking>(&payload);
        check_unpacking::<tanks::Duel>(&payload);
        let taken = check_unpacking::<Tree>(&payload).map_or(0, |tree| tree.heap_bytes());
        assert!(taken <= 32 * payload.len() + 16 * 1024, "{} bytes have become {taken}", payload.len());
    }
    if let Ok(joined) = Joined::decode(first) {
        check_view(&joined, messages.map_while(|bytes| Update::decode(bytes).ok()));
    }
}

/// It agrees with prost, unless memory is why it refuses.
fn check_unpacking<M: GameMessage + PartialEq + std::fmt::Debug>(payload: &[u8]) -> Option<M> {
    match (Typed { r#type: M::TYPE, payload: payload.into() }.unpack::<M>(), M::decode(payload)) {
        (Ok(unpacked), decoded) => return Some(unpacked).inspect(|it| assert_eq!(Ok(it), decoded.as_ref())),
        // No `.proto` of version 3 has groups, and only an unknown one can be skipped.
        (Err(_), Ok(_)) if payload.iter().any(|byte| byte & 7 == 3) => {}
        (Err(error), Ok(_)) => assert!(error.to_string().contains("memory"), "a valid message is refused: {error}"),
        (Err(_), Err(_)) => {}
    }
    None
}

/// A copy that follows only what the view reports must stay the same as the view.
fn check_view(joined: &Joined, updates: impl Iterator<Item = Update>) {
    let mut view = View::new(joined);
    let mut copy: BTreeMap<u64, Seen> = view.avatar().map(|seen| (seen.id, seen.clone())).into_iter().collect();
    let mut has_had_crowd = false;
    for update in updates {
        let (last_tick, mut reported) = (view.tick(), 0);
        let outcome = view.apply(&update, |change, seen| {
            let earlier = match change {
                Change::Left | Change::Destroyed => copy.remove(&seen.id),
                _ => copy.insert(seen.id, seen.clone()),
            };
            assert_eq!(earlier.is_none(), change == Change::Entered, "{change:?} for {seen:?}");
            reported += 1;
        });
        let held: Vec<_> = view.avatar().into_iter().chain(view.others()).collect();
        if outcome.is_err() {
            return;
        }
        has_had_crowd |= update.crowd.is_some();
        // A crowd slot can keep an entity in sight, so that its slot's enter and leave go unreported.
        if !has_had_crowd {
            check_count_of_reports(&update, reported, held.len());
        }
        assert!(last_tick < view.tick() && view.avatar().is_some() == joined.avatar.is_some());
        assert_eq!(held.len(), copy.len());
        for seen in held {
            assert!(is_same(&copy[&seen.id], seen) && view.entity(seen.id) == Some(seen), "{seen:?}");
        }
        let kinds: BTreeSet<_> = view.zone_components().iter().map(|component| component.r#type).collect();
        assert_eq!(kinds.len(), view.zone_components().len());
    }
}

/// Each leave, enter, row and change is reported once.
fn check_count_of_reports(update: &Update, reported: usize, held: usize) {
    let changes = update.changes.iter().filter(|change| !change.of_zone).count();
    let rows = reported - (update.leave_sight.len() + update.enter_sight.len() + changes);
    if update.packed.is_empty() {
        assert_eq!(rows, update.moves.as_ref().map_or(0, |moves| moves.dslot.len()));
    } else {
        assert!(rows <= held, "{rows} packed rows for {held} slots");
    }
}

/// A crowd can repeat a component, which changes only its place in the list.
fn is_same(one: &Seen, other: &Seen) -> bool {
    (&one.kind, &one.name, one.pose, one.pose_time_ms) == (&other.kind, &other.name, other.pose, other.pose_time_ms)
        && changed_components(&one.components, &other.components).next().is_none()
}

/// It has every kind of field that allocates, as no bundled message does.
#[derive(Clone, PartialEq, Message)]
struct Tree {
    #[prost(message, repeated, tag = "1")]
    branches: Vec<Tree>,
    #[prost(message, optional, boxed, tag = "2")]
    trunk: Option<Box<Tree>>,
    #[prost(uint64, repeated, tag = "3")]
    numbers: Vec<u64>,
    #[prost(string, repeated, tag = "4")]
    words: Vec<String>,
    #[prost(btree_map = "string, message", tag = "5")]
    grafts: BTreeMap<String, Tree>,
    #[prost(btree_map = "string, string", tag = "6")]
    labels: BTreeMap<String, String>,
}

impl GameMessage for Tree {
    const NAME: &'static str = "fuzz.Tree";
    const TYPE: u32 = sightgrid_codegen::type_hash(Self::NAME);
    const FAMILY: &'static [(u32, &'static str)] = &[];

    fn allocating_fields() -> &'static [(u32, Field)] {
        const FIELDS: &[(u32, Field)] = &[
            (1, Field::list_of::<Tree>()),
            (2, Field::one::<Tree>()),
            (3, Field::NUMBERS),
            (4, Field::STRINGS),
            (5, Field::map_to::<Tree>()),
            (6, Field::PLAIN_MAP),
        ];
        FIELDS
    }
}

impl Tree {
    /// At the least. A map's node has room for eleven.
    fn heap_bytes(&self) -> usize {
        let inner = self.branches.iter().chain(self.trunk.as_deref()).chain(self.grafts.values());
        (self.branches.capacity() + usize::from(self.trunk.is_some())) * size_of::<Self>()
            + self.numbers.capacity() * size_of::<u64>()
            + self.words.capacity() * size_of::<String>()
            + self.grafts.len().next_multiple_of(11) * size_of::<(String, Self)>()
            + self.labels.len().next_multiple_of(11) * size_of::<(String, String)>()
            + inner.map(Self::heap_bytes).sum::<usize>()
    }
}

/// A tree, and views in which entities enter, move, change and leave: plainly, packed, and in a crowd.
pub fn seeds() -> Vec<Vec<u8>> {
    let labels = [("a".into(), "b".into())].into();
    let leaf = Tree { numbers: vec![1, 300], words: vec!["w".into()], labels, ..Tree::default() };
    let (branches, grafts) = (vec![leaf.clone(), Tree::default()], [("g".into(), leaf.clone())].into());
    let tree = Tree { branches, grafts, trunk: Some(leaf.clone().into()), ..leaf };

    let (health, pose) = (Typed::pack(&arena::Health { points: 3, most: 9 }), Some(Pose { x: 5, ..Pose::default() }));
    let entity = |id, slot| Entity { id, slot, pose, components: vec![health.clone()], age_ms: 9, ..Entity::default() };
    let zone = Some(ZoneInfo { steps_per_turn: 1024, ..ZoneInfo::default() });
    let joined = Joined { zone, avatar: Some(entity(1, 0)), ..Joined::default() };
    let change = |of_zone, removed| ComponentChange {
        slot: 2,
        component: Some(health.clone()),
        removed,
        of_zone,
        patch: Vec::new(),
    };
    let (dslot, dx, dyaw, age_ms) = (vec![2, -2], vec![1, i32::MAX], vec![-3, 700], vec![0, 50]);
    let moves = Some(Moves { dslot, dx, dyaw, age_ms, snapped: vec![2], ..Moves::default() });
    let at = |tick| Update { tick, zone_time_ms: 50 * tick, ..Update::default() };
    let updates = [
        Update { enter_sight: vec![entity(2, 1), entity(3, 2)], changes: vec![change(true, false)], ..at(1) },
        Update { moves, changes: vec![change(false, true), change(true, false)], ..at(2) },
        Update { leave_sight: vec![1, 2], destroyed: vec![2], enter_sight: vec![entity(2, 2)], ..at(3) },
    ];
    let first = &updates[0];
    let mut seeds = vec![bracket(&tree.encode_to_vec())];
    for updates in [updates.to_vec(), packed_updates(first, &health), crowd_updates(first, &health)] {
        let mut view = View::new(&joined);
        let mut seed = bracket(&joined.encode_to_vec());
        for update in updates {
            view.apply(&update, |_, _| {}).expect("a seed keeps to the protocol");
            seed.extend(bracket(&update.encode_to_vec()));
        }
        seeds.push(seed);
    }
    seeds
}

/// After `first`, which enters slots 1 and 2, they move, the health is patched, and slot 1 leaves.
fn packed_updates(first: &Update, health: &Typed) -> Vec<Update> {
    let mut stream = MoveStream::new(1024);
    stream.set_clock(first.tick, first.zone_time_ms);
    for entity in &first.enter_sight {
        stream.enter(entity.slot, first.zone_time_ms as u32 - entity.age_ms);
    }
    let mut updates = vec![first.clone()];
    for (tick, slots) in [(2, &[0, 1, 2][..]), (3, &[1, 2]), (5, &[1]), (6, &[2])] {
        let mut update = Update::default();
        if tick == 6 {
            update.leave_sight.push(1);
            stream.leave(1);
        }
        let mut writer = BitWriter::new(&mut update.packed);
        stream.write_clock(tick, 50 * tick, &mut writer);
        let step =
            |slot: u32| Step { by: [40, 0, -7 * slot as i32, 30, 0, tick as i32], time_ms: 50 * tick as u32 - 4 };
        stream.write_moves(&slots.iter().map(|&slot| (slot, step(slot))).collect::<Vec<_>>(), &mut writer);
        writer.finish();
        updates.push(update);
    }
    let patch = patch::between(&health.payload, &Typed::pack(&arena::Health { points: 2, most: 9 }).payload);
    let component = Some(Typed { r#type: health.r#type, payload: Vec::new() });
    let change = ComponentChange { slot: 2, component, patch, ..ComponentChange::default() };
    updates[2].changes = vec![change.clone(), ComponentChange { slot: 0, of_zone: true, ..change }];
    updates[3].moves = Some(Moves { snapped: vec![1], ..Moves::default() });
    updates
}

/// After `first`, an entity passes from its slot to a crowd slot and back, while another lives and dies in the crowd.
fn crowd_updates(first: &Update, health: &Typed) -> Vec<Update> {
    let passer = &first.enter_sight[0];
    let enter_sight = vec![Entity { slot: 70, ..passer.clone() }, Entity { id: 4, slot: 71, ..passer.clone() }];
    let mut block = Vec::new();
    let sample = |slot| samples::Sample { slot, pose: [slot as i32, 0, -300, 1000, 0, 0], age_ms: slot };
    samples::write(&[69, 70, 71].map(sample), &mut block);
    let change =
        |slot, removed| ComponentChange { slot, component: Some(health.clone()), removed, ..Default::default() };
    let changes = vec![change(70, false), change(71, true)];
    let with = |tick, crowd| Update { tick, zone_time_ms: 50 * tick, crowd: Some(crowd), ..Update::default() };
    let news = Crowd { samples: vec![block], changes, snapped: vec![71], ..Crowd::default() };
    let leaves = Crowd { leave_sight: vec![70, 71], destroyed: vec![71], ..Crowd::default() };
    vec![
        first.clone(),
        with(2, Crowd { enter_sight, ..Crowd::default() }),
        Update { leave_sight: vec![passer.slot], ..with(3, news) },
        Update { enter_sight: vec![passer.clone()], ..with(4, leaves) },
    ]
}
