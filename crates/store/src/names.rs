//! Whether a name is free. `name_key` says which account a name is, and skeletons say which names look like it.
//!
//! Skeletons are not unique, because accounts from before format 3 may look alike. They are worked out from the names,
//! so a backup leaves them out, and a server fills in those that are missing when it starts.

use sightgrid_support::skeleton::Skeletons;

use super::{
    StoreError,
    database::{Database, Row, Value},
    sessions::NOW_MS,
};

/// A guest's name is kept for it this long while no node holds it.
const NAME_KEPT_MS: i64 = 5000;

/// Batches are small enough that no statement holds up a node that is running.
const BATCH_SIZE: usize = 500;

/// This condition is for a query whose first two parameters are a name's skeletons.
const LOOKS_ALIKE: &str = "(written_skeleton IN ($1, $2) OR folded_skeleton IN ($1, $2))";

pub(crate) fn add_missing_skeletons(database: &mut dyn Database) -> Result<(), StoreError> {
    let sql = format!(
        "SELECT id, name FROM sightgrid_accounts WHERE id IN (SELECT id FROM sightgrid_accounts WHERE id > $1 \
        AND NOT EXISTS (SELECT 1 FROM sightgrid_skeletons WHERE account = id AND account > $1) \
        ORDER BY id LIMIT {BATCH_SIZE}) ORDER BY id"
    );
    let mut after = Value::from("");
    let mut done = 0;
    while let accounts @ [.., last] = &database.query(&sql, &[after])?[..] {
        after = last.0[0].clone();
        write_skeletons(database, accounts)?;
        done += accounts.len();
        if done % (100 * BATCH_SIZE) == 0 {
            log::info!("upgrading the store: {done} accounts' names are indexed so far");
        }
    }
    fill_empty_skeletons(database)
}

pub(crate) fn is_taken_by_account(database: &mut dyn Database, name: &str, name_key: &str) -> Result<bool, StoreError> {
    if database.is_shared() {
        fill_empty_skeletons(database)?;
    }
    let sql = format!(
        "SELECT id FROM sightgrid_skeletons JOIN sightgrid_accounts ON id = account WHERE {LOOKS_ALIKE} \
        UNION ALL SELECT id FROM sightgrid_accounts WHERE name_key = $3"
    );
    let Skeletons { written, folded } = Skeletons::of(name);
    Ok(!database.query(&sql, &[Value::Text(written), Value::Text(folded), name_key.into()])?.is_empty())
}

/// Until the transaction ends, no other node can take the name or one that looks like it. Returns whether no guest has
/// such a name, besides `player`.
pub(crate) fn lock_name(
    database: &mut dyn Database,
    name: &str,
    name_key: &str,
    player: &str,
) -> Result<bool, StoreError> {
    let Skeletons { written, folded } = Skeletons::of(name);
    // Every node takes them in the same order, so that two never wait for each other.
    let mut locks = [name_key, &written, &folded];
    locks.sort_unstable();
    for lock in locks {
        database.query("SELECT 'locked' FROM pg_advisory_xact_lock(7778, hashtext($1))", &[lock.into()])?;
    }
    let rivals = format!("FROM sightgrid_sessions WHERE ({LOOKS_ALIKE} OR name_key = $3) AND player <> $4");
    let parameters = [Value::Text(written), Value::Text(folded), name_key.into(), player.into()];
    database
        .query(&format!("DELETE {rivals} AND life IS NULL AND unheld_at < {NOW_MS} - {NAME_KEPT_MS}"), &parameters)?;
    Ok(database.query(&format!("SELECT player {rivals}"), &parameters)?.is_empty())
}

/// Each row starts with an account's id and its name.
pub(crate) fn write_skeletons(database: &mut dyn Database, accounts: &[Row]) -> Result<(), StoreError> {
    let mut tuples = Vec::new();
    let mut parameters = Vec::new();
    for account in accounts {
        let Skeletons { written, folded } = Skeletons::of(&account.text(1)?);
        let first = parameters.len() + 1;
        tuples.push(format!("(${first}, ${}, ${})", first + 1, first + 2));
        parameters.extend([account.0[0].clone(), Value::Text(written), Value::Text(folded)]);
    }
    let sql = format!(
        "INSERT INTO sightgrid_skeletons VALUES {} ON CONFLICT (account) DO UPDATE \
        SET written_skeleton = excluded.written_skeleton, folded_skeleton = excluded.folded_skeleton",
        tuples.join(", ")
    );
    database.query(&sql, &parameters).map(drop)
}

/// During a rolling upgrade, a trigger leaves an empty row for each account that a node of format 2 makes.
fn fill_empty_skeletons(database: &mut dyn Database) -> Result<(), StoreError> {
    let sql = format!(
        "SELECT id, name FROM sightgrid_accounts WHERE id IN \
        (SELECT account FROM sightgrid_skeletons WHERE written_skeleton IS NULL LIMIT {BATCH_SIZE}) ORDER BY id"
    );
    while let accounts @ [_, ..] = &database.query(&sql, &[])?[..] {
        write_skeletons(database, accounts)?;
    }
    Ok(())
}
