//! A set of entities, with a bit for each index.

use crate::replication::packed_rows::set_bits;

/// An empty set holds no memory, so a viewer whose client is up to date pays nothing for its sets.
#[derive(Clone, Default, PartialEq)]
pub(super) struct EntitySet {
    words: Vec<u64>,
    len: usize,
}

impl EntitySet {
    pub(super) fn from_words(words: Vec<u64>) -> Self {
        Self { len: words.iter().map(|word| word.count_ones() as usize).sum(), words }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(super) fn contains(&self, entity: u32) -> bool {
        self.word(entity as usize / 64) >> (entity % 64) & 1 == 1
    }

    #[inline]
    pub(super) fn insert(&mut self, entity: u32) {
        self.len += usize::from(!self.contains(entity));
        if entity as usize / 64 >= self.words.len() {
            self.words.resize((entity as usize / 64 + 1).next_power_of_two(), 0);
        }
        self.words[entity as usize / 64] |= 1 << (entity % 64);
    }

    /// Returns whether the entity was in the set.
    #[inline]
    pub(super) fn remove(&mut self, entity: u32) -> bool {
        if !self.contains(entity) {
            return false;
        }
        self.words[entity as usize / 64] &= !(1 << (entity % 64));
        self.len -= 1;
        if self.len == 0 {
            self.clear();
        }
        true
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    /// Adds the members of `these` that `except` lacks.
    pub(super) fn add_difference(&mut self, these: &Self, except: &Self) {
        self.words.resize(self.words.len().max(these.words.len()), 0);
        for (index, (own, word)) in self.words.iter_mut().zip(&these.words).enumerate() {
            let added = word & !except.word(index) & !*own;
            self.len += added.count_ones() as usize;
            *own |= added;
        }
        if self.is_empty() {
            self.clear();
        }
    }

    pub(super) fn count_common(&self, other: &Self) -> usize {
        self.words.iter().zip(&other.words).map(|(own, word)| (own & word).count_ones() as usize).sum()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        self.words.iter().enumerate().flat_map(|(index, &word)| members(index, word))
    }

    /// Yields the members that `other` lacks.
    pub(super) fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u32> + 'a {
        self.words.iter().enumerate().flat_map(|(index, &word)| members(index, word & !other.word(index)))
    }

    /// Yields the members of either set from `start` on, and then those before it.
    pub(super) fn union_from<'a>(&'a self, other: &'a Self, start: u32) -> impl Iterator<Item = u32> + 'a {
        let (first, before) = (start as usize / 64, (1 << (start % 64)) - 1);
        let others = (first + 1..self.words.len().max(other.words.len())).chain(0..first);
        let masks =
            [(first, !before)].into_iter().chain(others.map(|index| (index, u64::MAX))).chain([(first, before)]);
        masks.flat_map(|(index, mask)| members(index, (self.word(index) | other.word(index)) & mask))
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }
}

/// Yields the entities that the word at this index stands for.
#[inline]
fn members(index: usize, word: u64) -> impl Iterator<Item = u32> {
    set_bits(word).map(move |bit| (64 * index + bit) as u32)
}
