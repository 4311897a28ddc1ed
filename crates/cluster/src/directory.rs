//! This node's copy of the directory: each node's load, rooms and waiting players.

use std::{
    collections::{BTreeMap, HashMap},
    time::Instant,
};

use super::{
    connection::PATIENCE,
    wire::{Entries, Entry, Load, RoomEntry, Waiter, entry::Body},
};
use crate::store::Life;

#[derive(Default)]
pub(crate) struct Shelf {
    pub(crate) load: Load,
    /// By id.
    pub(crate) rooms: HashMap<String, RoomEntry>,
    pub(crate) waiters: HashMap<String, Waiter>,
    /// Never, for this node's own.
    stale_at: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Directory(BTreeMap<Life, Shelf>);

impl Directory {
    pub(crate) fn hear(&mut self, from: Life, Entries { entries, is_whole }: Entries) {
        if is_whole {
            self.0.remove(&from);
        }
        self.0.entry(from).or_default().stale_at = Some(Instant::now() + PATIENCE);
        entries.into_iter().for_each(|entry| self.set(entry));
    }

    pub(crate) fn set(&mut self, Entry { life, key, body }: Entry) {
        let shelf = self.0.entry(life).or_default();
        match body {
            Some(Body::Load(load)) => shelf.load = load,
            Some(Body::Room(room)) => _ = shelf.rooms.insert(key, room),
            Some(Body::Waiter(waiter)) => _ = shelf.waiters.insert(key, waiter),
            None => _ = (shelf.rooms.remove(&key), shelf.waiters.remove(&key)),
        }
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(Life) -> bool) {
        self.0.retain(|&life, _| keep(life));
    }

    /// Oldest first, and only those of the nodes that are being heard.
    pub(crate) fn shelves(&self) -> impl Iterator<Item = (Life, &Shelf)> {
        let now = Instant::now();
        self.0.iter().filter(move |(_, shelf)| shelf.stale_at.is_none_or(|at| now < at)).map(|(&life, it)| (life, it))
    }

    pub(crate) fn load(&self, life: Life) -> Option<Load> {
        self.shelves().find(|&(other, _)| other == life).map(|(_, shelf)| shelf.load)
    }

    pub(crate) fn room(&self, id: &str) -> Option<(Life, &RoomEntry)> {
        self.shelves().find_map(|(life, shelf)| Some((life, shelf.rooms.get(id)?)))
    }

    /// Counts a room until that node's own figures do, or a burst of them would all go to one node.
    pub(crate) fn expect_room(&mut self, life: Life) {
        self.0.entry(life).and_modify(|shelf| shelf.load.rooms += 1);
    }
}
