use std::{
    fs::{File, TryLockError},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use rusqlite::{Connection, ErrorCode, params_from_iter, types};

use super::{
    StoreError,
    database::{Database, Dialect, Row, Tenancy, Value},
};

const WAIT_FOR_A_LOCK: Duration = Duration::from_secs(3);

const DIALECT: Dialect = Dialect {
    bytes_type: "BLOB",
    is_server: false,
    begin_writing: "BEGIN IMMEDIATE",
    begin_snapshot: "BEGIN",
    lock_schema: "",
    find_table: "SELECT name FROM sqlite_master WHERE name = $1",
    // With the usual NORMAL, a power cut can take the last commits. Only macOS heeds fullfsync, and needs it.
    make_durable: "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
};

pub(super) struct Sqlite {
    connection: Connection,
    lock: Option<File>,
}

impl Sqlite {
    /// Without a path, it is in memory.
    pub(super) fn open(path: Option<&Path>) -> Result<Self, StoreError> {
        if let Some(path) = path.filter(|path| !path.exists()) {
            create_private(path).map_err(StoreError::from_driver)?;
        }
        let connection =
            path.map_or_else(Connection::open_in_memory, Connection::open).map_err(StoreError::from_driver)?;
        connection.busy_timeout(WAIT_FOR_A_LOCK).map_err(StoreError::from_driver)?;
        Ok(Self { connection, lock: None })
    }

    fn rows(&mut self, sql: &str, parameters: &[Value]) -> rusqlite::Result<Vec<Row>> {
        // SQLite would number `$` parameters by their first appearance, not by their digits.
        let mut statement = self.connection.prepare_cached(&sql.replace('$', "?"))?;
        let columns = statement.column_count();
        let parameters = parameters.iter().map(|value| match value.clone() {
            Value::Null => types::Value::Null,
            Value::Integer(number) => number.into(),
            Value::Text(text) => text.into(),
            Value::Bytes(bytes) => bytes.into(),
        });
        let cell = |row: &rusqlite::Row<'_>, column| {
            Ok(match row.get(column)? {
                types::Value::Integer(number) => Value::Integer(number),
                types::Value::Text(text) => Value::Text(text),
                types::Value::Blob(bytes) => Value::Bytes(bytes),
                types::Value::Null | types::Value::Real(_) => Value::Null,
            })
        };
        let row =
            |row: &rusqlite::Row<'_>| (0..columns).map(|column| cell(row, column)).collect::<Result<_, _>>().map(Row);
        statement.query_map(params_from_iter(parameters), row)?.collect()
    }
}

impl Database for Sqlite {
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>, StoreError> {
        self.rows(sql, parameters).map_err(|error| StoreError(error.to_string()))
    }

    fn run(&mut self, sql: &str) -> Result<(), StoreError> {
        let deadline = Instant::now() + WAIT_FOR_A_LOCK;
        // When two turn a new file to WAL at once, SQLite fails one of them without waiting for its timeout.
        loop {
            let Err(error) = self.connection.execute_batch(sql) else { return Ok(()) };
            let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
            if !is_busy || !self.connection.is_autocommit() || Instant::now() >= deadline {
                return Err(StoreError(error.to_string()));
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// The lock is on a file beside the store, because the operator's commands must still get at the store itself.
    fn reserve(&mut self, _: Tenancy) -> Result<bool, StoreError> {
        let Some(path) = self.connection.path().filter(|path| !path.is_empty()) else { return Ok(true) };
        let lock = File::create(format!("{path}-lock")).map_err(StoreError::from_driver)?;
        match lock.try_lock() {
            Ok(()) => Ok(self.lock.replace(lock).is_none()),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(StoreError::from_driver(error)),
        }
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }
}

/// It will hold password hashes.
fn create_private(path: &Path) -> std::io::Result<()> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path).map(drop)
}
