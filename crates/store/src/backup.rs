use std::{fs, path::Path};

use super::{
    Location, Records, StoreError,
    database::{Database, Value},
    files, schema,
};

const TABLES: [(&str, &str); 2] =
    [("sightgrid_accounts", "$1, $2, $3, $4, $5, $6, $7, $8"), ("sightgrid_zones", "$1, $2")];

impl Records {
    /// Copies the store, as it is at one moment, into a new SQLite file. A server may go on using it meanwhile.
    pub fn back_up(&mut self, path: &Path) -> Result<(), StoreError> {
        if path.exists() {
            return Err(StoreError(format!("{} exists already: name a new file", path.display())));
        }
        // The copy has the store's own format, so that the release that is running can open it.
        let format = schema::format(&mut *self.0)?;
        if format > schema::FORMAT {
            return Err(StoreError(format!(
                "the store has format {format}: back it up with the release that made that"
            )));
        }
        // Half a backup must not pass for one, even if this is killed.
        let unfinished = path.with_added_extension(format!("unfinished-{}", std::process::id()));
        let copied = Self::open_with(&Location::Sqlite(unfinished.clone()), |copy| schema::migrate(copy, format))
            .and_then(|(mut copy, _)| self.copy_into(&mut copy));
        let named = copied.and_then(|()| files::publish(&unfinished, path).map_err(StoreError::from_driver));
        named.inspect_err(|_| drop(fs::remove_file(&unfinished)))
    }

    fn copy_into(&mut self, copy: &mut Self) -> Result<(), StoreError> {
        // A write-ahead log would need the room twice, and folding it in on a full disk fails without a word.
        copy.0.run("PRAGMA journal_mode = DELETE")?;
        self.0.transaction(self.0.dialect().begin_snapshot, |source| copy.0.write(|target| copy_rows(source, target)))
    }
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
