//! What waits to be saved, and the one transaction that saves it.

use std::collections::BTreeMap;

use prost::Message;

use super::{
    Life, Records, SessionChange, StoreError,
    database::{Database, Value},
    nodes::fence,
    saved::{SavedPlayer, SavedZone},
};

/// What is written in one transaction, each by its id. A player's state comes with its session's generation.
#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) players: BTreeMap<String, (i64, SavedPlayer)>,
    pub(crate) zones: BTreeMap<String, SavedZone>,
    pub(crate) sessions: BTreeMap<String, SessionChange>,
    /// In a cluster: the writer. Once that life has ended, none of this is written.
    pub(crate) life: Option<Life>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Written {
    /// But for these accounts, which are deleted or have been claimed by a later session.
    AllBut(Vec<String>),
    Fenced(Life),
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.players.is_empty() && self.zones.is_empty() && self.sessions.is_empty()
    }

    /// A copy without the sessions.
    pub(super) fn states(&self) -> Self {
        Self { players: self.players.clone(), zones: self.zones.clone(), sessions: BTreeMap::new(), life: self.life }
    }

    pub(super) fn merge(&mut self, later: Self) {
        // What an ended life could not save must not be slipped in under the next.
        if later.life > self.life {
            *self = Self { life: later.life, ..Self::default() };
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
    pub(crate) fn save(&mut self, changes: &Changes) -> Result<Written, StoreError> {
        self.check_files()?;
        let run = self.1.run.as_ref();
        let written = self.0.write(|database| {
            if let Some(life) = changes.life
                && !fence(database, life)?
            {
                return Ok(Some(Written::Fenced(life)));
            }
            if let Some(run) = run
                && !run.count_save(database)?
            {
                return Ok(None);
            }
            let refused = write_states(database, changes)?;
            if let Some(life) = changes.life {
                changes.sessions.iter().try_for_each(|(player, change)| change.apply(database, player, life))?;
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
pub(super) fn write_states(database: &mut dyn Database, changes: &Changes) -> Result<Vec<String>, StoreError> {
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
