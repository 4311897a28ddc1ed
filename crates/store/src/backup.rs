//! A backup is a SQLite file with the accounts and the zones, whichever database it was taken from.

use std::{fs, path::Path};

use super::{
    Location, Records, StoreError,
    database::{Database, Value},
    files, schema,
};

const TABLES: [(&str, &str); 2] =
    [("sightgrid_accounts", "$1, $2, $3, $4, $5, $6, $7, $8"), ("sightgrid_zones", "$1, $2")];

pub(crate) fn back_up(database: &mut (dyn Database + 'static), path: &Path) -> Result<(), StoreError> {
    if path.exists() {
        return Err(StoreError(format!("{} exists already: name a new file", path.display())));
    }
    // The copy has the store's own format, so that the release that is running can open it.
    let format = schema::format(database)?;
    if format > schema::FORMAT {
        return Err(StoreError(format!("the store has format {format}: back it up with the release that made that")));
    }
    // Half a backup must not pass for one, even if this is killed.
    let unfinished = path.with_added_extension(format!("unfinished-{}", std::process::id()));
    let written = write_copy(database, format, &unfinished)
        .and_then(|()| files::publish(&unfinished, path).map_err(StoreError::from_driver));
    if written.is_err() {
        let _ = fs::remove_file(&unfinished);
    }
    written
}

fn write_copy(source: &mut (dyn Database + 'static), format: usize, path: &Path) -> Result<(), StoreError> {
    let (mut copy, _) = Records::open_with(&Location::Sqlite(path.into()), |copy| schema::migrate(copy, format))?;
    // A write-ahead log would need the room twice, and folding it in on a full disk fails without a word.
    copy.database.run("PRAGMA journal_mode = DELETE")?;
    source.transaction(source.dialect().begin_snapshot, |source| copy.database.write(|copy| copy_rows(source, copy)))
}

/// Copies all that a backup holds. These tables have the same columns in every format.
pub(crate) fn copy_rows(source: &mut dyn Database, target: &mut dyn Database) -> Result<(), StoreError> {
    for (table, values) in TABLES {
        let select = format!("SELECT * FROM {table} WHERE id > $1 ORDER BY id LIMIT 1000");
        let mut after = Value::from("");
        while let rows @ [.., last] = &source.query(&select, &[after])?[..] {
            after = last.0[0].clone();
            for row in rows {
                target.query(&format!("INSERT INTO {table} VALUES ({values})"), &row.0)?;
            }
        }
    }
    Ok(())
}
