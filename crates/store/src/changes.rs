//! What waits to be saved, and the one transaction that saves it.

use std::collections::BTreeMap;

use prost::Message;

use super::{
    NodeIncarnation, Records, SessionChange, StoreError,
    database::{Database, Value},
    nodes::fence,
    saved::{SavedPlayer, SavedZone},
};

/// What is written in one transaction, each by its id. A player's state comes with its session's generation.
#[derive(Default)]
pub struct Changes {
    pub players: BTreeMap<String, (i64, SavedPlayer)>,
    pub zones: BTreeMap<String, SavedZone>,
    pub sessions: BTreeMap<String, SessionChange>,
    /// In a cluster: the writer. Once that incarnation has ended, none of this is written.
    pub incarnation: Option<NodeIncarnation>,
}

#[derive(Debug, PartialEq)]
pub enum Written {
    /// But for these accounts, which are deleted or have been claimed by a later session.
    AllBut(Vec<String>),
    Fenced(NodeIncarnation),
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.players.is_empty() && self.zones.is_empty() && self.sessions.is_empty()
    }

    /// A copy without the sessions.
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

impl Records {
    pub fn save(&mut self, changes: &Changes) -> Result<Written, StoreError> {
        self.check_files()?;
        let run = self.1.run.as_ref();
        let written = self.0.write(|database| {
            if let Some(incarnation) = changes.incarnation
                && !fence(database, incarnation)?
            {
                return Ok(Some(Written::Fenced(incarnation)));
            }
            if let Some(run) = run
                && !run.count_save(database)?
            {
                return Ok(None);
            }
            let refused = write_states(database, changes)?;
            if let Some(incarnation) = changes.incarnation {
                changes.sessions.iter().try_for_each(|(player, change)| change.apply(database, player, incarnation))?;
            }
            Ok(Some(Written::AllBut(refused)))
        })?;
        let Some(written) = written else { return Err(self.lose_run()) };
        // A commit to a file that has just been deleted is not on disk.
        self.check_files()?;
        if let (Written::AllBut(_), Some(run)) = (&written, &mut self.1.run) {
            run.saves += 1;
        }
        Ok(written)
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
