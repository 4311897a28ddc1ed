//! Those who wait for a quick match.

use std::collections::{BTreeSet, HashMap};

use sightgrid_cluster::wire;
use sightgrid_zone::PlayerKey;

use super::GameVersion;

/// Players are matched when theirs are equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::space) struct MatchKey {
    pub(in crate::space) template: String,
    pub(in crate::space) map: String,
    pub(in crate::space) size: u32,
    pub(in crate::space) game_version: GameVersion,
}

/// A player keeps its number while it is away, though it is in no queue then.
#[derive(Clone)]
pub(in crate::space) struct Ticket {
    pub(in crate::space) wish: MatchKey,
    pub(in crate::space) number: u64,
}

impl Ticket {
    pub(in crate::space) fn pack(&self) -> wire::Ticket {
        let MatchKey { template, map, size, .. } = self.wish.clone();
        wire::Ticket { template, map, size, number: self.number }
    }

    pub(in crate::space) fn unpack(ticket: wire::Ticket, game_version: GameVersion) -> Self {
        let wire::Ticket { template, map, size, number } = ticket;
        Self { wish: MatchKey { template, map, size, game_version }, number }
    }
}

#[derive(Default)]
pub(in crate::space) struct Queues {
    waiting: HashMap<MatchKey, BTreeSet<(u64, PlayerKey)>>,
    /// Who has entered or left, since the cluster was last told.
    pub(in crate::space) changed: BTreeSet<PlayerKey>,
}

impl Queues {
    pub(in crate::space) fn has(&self, player: PlayerKey, ticket: &Ticket) -> bool {
        self.waiting.get(&ticket.wish).is_some_and(|queue| queue.contains(&(ticket.number, player)))
    }

    pub(in crate::space) fn enter(&mut self, player: PlayerKey, ticket: &Ticket) {
        self.changed.insert(player);
        self.waiting.entry(ticket.wish.clone()).or_default().insert((ticket.number, player));
    }

    pub(in crate::space) fn leave(&mut self, player: PlayerKey, ticket: &Ticket) {
        self.changed.insert(player);
        if let Some(queue) = self.waiting.get_mut(&ticket.wish)
            && queue.remove(&(ticket.number, player))
            && queue.is_empty()
        {
            self.waiting.remove(&ticket.wish);
        }
    }

    /// Those who have waited longest come first.
    pub(in crate::space) fn waiting(&self, wish: &MatchKey) -> impl Iterator<Item = PlayerKey> {
        self.waiting.get(wish).into_iter().flatten().map(|&(_, player)| player)
    }

    /// Those who have waited longest, if there are enough.
    pub(in crate::space) fn next_match(&self, wish: &MatchKey) -> Option<Vec<PlayerKey>> {
        let queue = self.waiting.get(wish).filter(|queue| queue.len() >= wish.size as usize)?;
        Some(queue.iter().take(wish.size as usize).map(|&(_, player)| player).collect())
    }

    pub(in crate::space) fn wishes(&self) -> Vec<MatchKey> {
        self.waiting.keys().cloned().collect()
    }
}
