//! Those who wait for a quick match.

use std::collections::{BTreeSet, HashMap};

use super::GameVersion;
use crate::{space::zones::TemplateKey, zone::PlayerKey};

/// Players are matched when theirs are equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::space) struct Wish {
    pub(in crate::space) template: TemplateKey,
    pub(in crate::space) map: String,
    pub(in crate::space) size: u32,
    pub(in crate::space) game_version: GameVersion,
}

/// A player keeps its number while it is away, though it is in no queue then.
#[derive(Clone)]
pub(in crate::space) struct Ticket {
    pub(in crate::space) wish: Wish,
    number: u64,
}

#[derive(Default)]
pub(in crate::space) struct Queues {
    waiting: HashMap<Wish, BTreeSet<(u64, PlayerKey)>>,
    last_number: u64,
}

impl Queues {
    pub(in crate::space) fn ticket(&mut self, wish: Wish) -> Ticket {
        self.last_number += 1;
        Ticket { wish, number: self.last_number }
    }

    pub(in crate::space) fn enter(&mut self, player: PlayerKey, ticket: &Ticket) {
        self.waiting.entry(ticket.wish.clone()).or_default().insert((ticket.number, player));
    }

    pub(in crate::space) fn leave(&mut self, player: PlayerKey, ticket: &Ticket) {
        if let Some(queue) = self.waiting.get_mut(&ticket.wish)
            && queue.remove(&(ticket.number, player))
            && queue.is_empty()
        {
            self.waiting.remove(&ticket.wish);
        }
    }

    /// Those who have waited longest, if there are enough.
    pub(in crate::space) fn next_match(&self, wish: &Wish) -> Option<Vec<PlayerKey>> {
        let queue = self.waiting.get(wish).filter(|queue| queue.len() >= wish.size as usize)?;
        Some(queue.iter().take(wish.size as usize).map(|&(_, player)| player).collect())
    }

    pub(in crate::space) fn wishes(&self) -> Vec<Wish> {
        self.waiting.keys().cloned().collect()
    }
}
