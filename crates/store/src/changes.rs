//! The changes that wait to be saved.

use std::collections::BTreeMap;

use prost::Message;

use super::{
    NodeIncarnation, SessionChange, StoreError,
    database::{Database, Value},
    saved::{SavedPlayer, SavedZone},
};

/// `Changes` holds what one transaction writes, each row by its id. A player's state comes with its session's generation.
#[derive(Default)]
pub struct Changes {
    pub players: BTreeMap<String, (i64, SavedPlayer)>,
    pub zones: BTreeMap<String, SavedZone>,
    pub sessions: BTreeMap<String, SessionChange>,
    /// In a cluster, this is the writer. Once that incarnation has ended, none of this is written.
    pub incarnation: Option<NodeIncarnation>,
}

#[derive(Debug, PartialEq)]
pub enum Written {
    /// All was written but these accounts, which are deleted or have been claimed by a later session.
    AllBut(Vec<String>),
    /// Nothing was written, because the writer's incarnation has ended.
    Fenced(NodeIncarnation),
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.players.is_empty() && self.zones.is_empty() && self.sessions.is_empty()
    }

    /// Returns a copy without the sessions.
    pub(crate) fn states(&self) -> Self {
        Self {
            players: self.players.clone(),
            zones: self.zones.clone(),
            sessions: BTreeMap::new(),
            incarnation: self.incarnation,
        }
    }

    pub(crate) fn merge(&mut self, later: Self) {
        // What an ended incarnation could not save must not be slipped in under the next.
        if later.incarnation > self.incarnation {
            *self = Self { incarnation: later.incarnation, ..Self::default() };
        }
        self.players.extend(later.players);
        self.zones.extend(later.zones);
        for (player, change) in later.sessions {
            if !(matches!(change, SessionChange::Abandon) && self.sessions.contains_key(&player)) {
                self.sessions.insert(player, change);
            }
        }
    }
}

/// Returns the accounts that are deleted, or have been claimed by a later session.
pub(crate) fn write_states(database: &mut dyn Database, changes: &Changes) -> Result<Vec<String>, StoreError> {
    for (id, state) in &changes.zones {
        let sql = "INSERT INTO sightgrid_zones VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET state = $2";
        database.query(sql, &[id.as_str().into(), Value::Bytes(state.encode_to_vec())])?;
    }
    let mut refused = Vec::new();
    for (id, (generation, state)) in &changes.players {
        let sql = "UPDATE sightgrid_accounts SET state = $3 WHERE id = $1 AND generation = $2 RETURNING id";
        let parameters = [id.as_str().into(), Value::Integer(*generation), Value::Bytes(state.encode_to_vec())];
        if database.query(sql, &parameters)?.is_empty() {
            refused.push(id.clone());
        }
    }
    Ok(refused)
}
