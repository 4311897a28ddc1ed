//! A run is one server's or node's time on a store, and has a row in `sightgrid_runs`.
//!
//! A lock goes with its connection or its file, so it cannot say who has had the store in between. The row can: whoever
//! takes the store marks the runs that it excludes as over, and every save of a run first checks that it is not.

use std::path::{Path, PathBuf};

use super::{
    Location, Records, StoreError,
    database::{Database, Hold, Value},
    unsaved,
};

#[derive(Clone)]
pub(crate) struct Run {
    /// It is random, so no other store has it.
    pub(crate) id: i64,
    /// How many saves it has committed. A copy of the store that has fewer is out of date.
    pub(crate) saves: i64,
    /// Where it may keep what the store does not take, best first.
    pub(crate) folders: Vec<PathBuf>,
}

/// What a connection knows of its right to the store.
#[derive(Default)]
pub(crate) struct Tenure {
    pub(crate) run: Option<Run>,
    /// Why the server must stop. Once this is set, nothing more is written.
    pub(crate) loss: Option<StoreError>,
}

impl Run {
    /// Counts the transaction as the next save, unless the run is over. Returns whether it did.
    pub(crate) fn count_save(&self, database: &mut dyn Database) -> Result<bool, StoreError> {
        let sql = "UPDATE sightgrid_runs SET saves = $2 WHERE id = $1 AND is_over = 0 RETURNING id";
        Ok(!database.query(sql, &[Value::Integer(self.id), Value::Integer(self.saves + 1)])?.is_empty())
    }
}

impl Records {
    /// For a server or a node that has just reserved the store. It first applies what earlier runs could not save.
    pub fn begin_run(&mut self, location: &Location, config_folder: &Path) -> Result<(), StoreError> {
        let Some(folders) = unsaved::folders(location, config_folder) else { return Ok(()) };
        self.0.begin_watching()?;
        unsaved::apply_all(&mut *self.0, &folders)?;
        let run = Run { id: rand::random_range(1..i64::MAX), saves: 0, folders };
        let is_node = Value::Integer(self.0.is_shared().into());
        self.0.write(|database| {
            // A node excludes only servers that were alone.
            let end_others =
                "UPDATE sightgrid_runs SET is_over = 1 WHERE is_over = 0 AND (is_node = 0 OR is_node <> $1)";
            database.query(end_others, std::slice::from_ref(&is_node))?;
            database.query("INSERT INTO sightgrid_runs VALUES ($1, $2, 0, 0)", &[Value::Integer(run.id), is_node])
        })?;
        self.1.run = Some(run);
        Ok(())
    }

    /// Fails unless a save would now reach the store, and be this server's to make.
    pub(crate) fn check(&mut self) -> Result<(), StoreError> {
        self.check_hold()?;
        self.check_run()
    }

    /// As [`check`](Self::check), for what costs no round trip.
    pub(crate) fn check_files(&mut self) -> Result<(), StoreError> {
        if self.0.dialect().is_server { Ok(()) } else { self.check_hold() }
    }

    /// After an error, and never within a transaction: connects again if need be, and takes the lock again.
    pub fn recover(&mut self) -> Result<(), StoreError> {
        let outcome = self.0.recover().and_then(|is_reserved| {
            self.check_run()?;
            // The lock may still be with this server's last connection, so this alone is no reason to stop.
            if is_reserved { Ok(()) } else { Err(StoreError("another server has taken the store".into())) }
        });
        if outcome.is_err() {
            // Whoever ignores the error must not find a connection that writes without the lock.
            self.0.disconnect();
        }
        outcome
    }

    pub(crate) fn lose_run(&mut self) -> StoreError {
        self.lose("another server has had the store, or it has been restored, so this server is out of date".into())
    }

    fn lose(&mut self, reason: String) -> StoreError {
        self.1.loss.get_or_insert(StoreError(reason)).clone()
    }

    fn check_hold(&mut self) -> Result<(), StoreError> {
        if let Some(loss) = &self.1.loss {
            return Err(loss.clone());
        }
        if self.1.run.is_none() {
            return Ok(());
        }
        match self.0.check()? {
            Hold::Kept => Ok(()),
            Hold::Lost(reason) => Err(self.lose(reason)),
        }
    }

    fn check_run(&mut self) -> Result<(), StoreError> {
        if let Some(loss) = &self.1.loss {
            return Err(loss.clone());
        }
        let Some(run) = &self.1.run else { return Ok(()) };
        let sql = "SELECT id FROM sightgrid_runs WHERE id = $1 AND is_over = 0";
        if self.0.query(sql, &[Value::Integer(run.id)])?.is_empty() {
            return Err(self.lose_run());
        }
        Ok(())
    }
}
