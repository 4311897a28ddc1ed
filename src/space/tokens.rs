//! The tokens with which a session can be resumed. Only their hashes are kept.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::zone::PlayerKey;

/// Each resume whose reply is lost leaves one more token that the client may or may not have.
const KEPT_FOR_A_SESSION: usize = 8;

type Hash = [u8; 32];

#[derive(Default)]
pub(super) struct Tokens {
    owners: HashMap<Hash, PlayerKey>,
    /// Oldest first.
    issued: HashMap<PlayerKey, Vec<Hash>>,
}

impl Tokens {
    pub(super) fn issue(&mut self, player: PlayerKey) -> Vec<u8> {
        let token: [u8; 32] = rand::random();
        let (hash, issued) = (Sha256::digest(token).into(), self.issued.entry(player).or_default());
        // The oldest is the one that the client is known to have.
        if issued.len() == KEPT_FOR_A_SESSION {
            self.owners.remove(&issued.remove(1));
        }
        issued.push(hash);
        self.owners.insert(hash, player);
        token.into()
    }

    /// Using a token shows that the client has it, which ends the older ones.
    pub(super) fn redeem(&mut self, token: &[u8]) -> Option<PlayerKey> {
        let hash: Hash = Sha256::digest(token).into();
        let player = *self.owners.get(&hash)?;
        let issued = self.issued.get_mut(&player)?;
        for older in issued.drain(..issued.iter().position(|&other| other == hash)?) {
            self.owners.remove(&older);
        }
        Some(player)
    }

    pub(super) fn revoke(&mut self, player: PlayerKey) {
        for hash in self.issued.remove(&player).unwrap_or_default() {
            self.owners.remove(&hash);
        }
    }
}
