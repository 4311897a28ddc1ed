//! The tokens with which a session can be resumed. Only their hashes are kept.

use std::collections::HashMap;

use rand::{RngExt, rngs::StdRng};
use sightgrid_store::TokenHash as Hash;
use sightgrid_support::crypto::sha256;
use sightgrid_zone::PlayerKey;

/// Each resume whose reply is lost leaves one more token that the client may or may not have.
const KEPT_FOR_A_SESSION: usize = 8;

const SECRET_BYTES: usize = 32;

/// A token ends with its player's id, by which any node of a cluster can find the session.
pub(crate) fn mint(random: &mut StdRng, player_id: &str) -> Vec<u8> {
    [&random.random::<[u8; SECRET_BYTES]>(), player_id.as_bytes()].concat()
}

pub(crate) fn player_id(token: &[u8]) -> Option<&str> {
    str::from_utf8(token.get(SECRET_BYTES..).filter(|id| is_player_id(id))?).ok()
}

pub(crate) fn is_player_id(id: &[u8]) -> bool {
    (1..=64).contains(&id.len()) && id.iter().all(u8::is_ascii_graphic)
}

pub(crate) fn hash(token: &[u8]) -> Hash {
    sha256(token)
}

#[derive(Default)]
pub(crate) struct Tokens {
    owners: HashMap<Hash, PlayerKey>,
    /// Oldest first.
    issued: HashMap<PlayerKey, Vec<Hash>>,
}

impl Tokens {
    pub(crate) fn add(&mut self, player: PlayerKey, token: &[u8]) {
        let (hash, issued) = (hash(token), self.issued.entry(player).or_default());
        // The oldest is the one that the client is known to have.
        if issued.len() == KEPT_FOR_A_SESSION {
            self.owners.remove(&issued.remove(1));
        }
        issued.push(hash);
        self.owners.insert(hash, player);
    }

    pub(crate) fn of(&self, player: PlayerKey) -> Vec<Hash> {
        self.issued.get(&player).cloned().unwrap_or_default()
    }

    /// Using a token shows that the client has it, which ends the older ones.
    pub(crate) fn redeem(&mut self, token: &[u8]) -> Option<PlayerKey> {
        let hash = hash(token);
        let player = *self.owners.get(&hash)?;
        let issued = self.issued.get_mut(&player)?;
        for older in issued.drain(..issued.iter().position(|&other| other == hash)?) {
            self.owners.remove(&older);
        }
        Some(player)
    }

    pub(crate) fn revoke(&mut self, player: PlayerKey) {
        for hash in self.issued.remove(&player).unwrap_or_default() {
            self.owners.remove(&hash);
        }
    }
}
