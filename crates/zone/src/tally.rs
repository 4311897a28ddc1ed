//! How many messages of each type have gone one way, and their bytes.

use rustc_hash::FxHashMap;

/// Under open rules, clients make up the types.
const MAX_TYPES: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    pub count: u64,
    pub bytes: u64,
}

impl Total {
    pub(crate) fn add(&mut self, count: usize, bytes: usize) {
        self.absorb(Self { count: count as u64, bytes: bytes as u64 });
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.bytes += other.bytes;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub moves: Total,
    /// This counts enters and leaves.
    pub entities: Total,
    pub by_type: FxHashMap<u32, Total>,
    pub others: Total,
}

impl Tally {
    pub(crate) fn of(&mut self, kind: u32) -> &mut Total {
        if self.by_type.len() >= MAX_TYPES && !self.by_type.contains_key(&kind) {
            return &mut self.others;
        }
        self.by_type.entry(kind).or_default()
    }

    /// Empties `other`, which keeps its memory.
    pub(crate) fn absorb(&mut self, other: &mut Self) {
        self.moves.absorb(std::mem::take(&mut other.moves));
        self.entities.absorb(std::mem::take(&mut other.entities));
        self.others.absorb(std::mem::take(&mut other.others));
        other.by_type.drain().for_each(|(kind, total)| self.of(kind).absorb(total));
    }
}
