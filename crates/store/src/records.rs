//! Opening a store, and the queries on accounts. These block, so only the store's and the lease's threads and the
//! operator's commands call them.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::{
    Location, NodeIncarnation, StoreError,
    database::{Database, Row, Tenancy, Value},
    names::{is_taken_by_account, lock_name, write_skeletons},
    postgres,
    runs::Tenure,
    saved::{SavedPlayer, SavedZone},
    schema,
    sqlite::Sqlite,
};

/// How long a server that is just going gets to let go of the store.
const RESERVE_TIMEOUT: Duration = Duration::from_secs(3);

const COLUMNS: &str = "id, name, password_hash, identity, banned, generation, state";

pub struct Account {
    pub id: String,
    pub name: String,
    pub password_hash: Option<String>,
    /// For a JWT's account: its issuer and subject.
    pub identity: Option<String>,
    pub is_banned: bool,
    /// Rises with each load. A save that does not have the latest is refused.
    pub generation: i64,
    pub state: SavedPlayer,
}

impl Account {
    fn read(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.text(0)?,
            name: row.text(1)?,
            password_hash: row.optional_text(2)?,
            identity: row.optional_text(3)?,
            is_banned: row.integer(4)? != 0,
            generation: row.integer(5)?,
            state: row.message(6)?,
        })
    }
}

#[derive(Clone)]
pub struct NewAccount {
    pub name: String,
    pub name_key: String,
    pub password_hash: Option<String>,
    pub identity: Option<String>,
}

#[derive(Clone)]
pub enum Key {
    Id(String),
    Name(String),
    Identity(String),
}

impl Key {
    pub(crate) fn column_and_value(&self) -> (&'static str, &str) {
        match self {
            Self::Id(id) => ("id", id),
            Self::Name(name_key) => ("name_key", name_key),
            Self::Identity(identity) => ("identity", identity),
        }
    }
}

pub struct Records(pub(crate) Box<dyn Database>, pub(crate) Tenure);

impl Records {
    /// Makes the store or brings it up to date, and keeps nobody out.
    #[cfg(test)]
    pub fn open(location: &Location) -> Result<Self, StoreError> {
        Self::open_with(location, |_| Ok(()))?.0.migrate(location)
    }

    fn migrate(mut self, location: &Location) -> Result<Self, StoreError> {
        let is_new = schema::migrate(&mut *self.0, schema::FORMAT).map_err(cannot_open(location))?;
        self.add_missing_skeletons().map_err(cannot_open(location))?;
        if is_new && !matches!(location, Location::Memory) {
            log::info!("made {location}, which is new and empty");
        }
        Ok(self)
    }

    /// For an operator's command, which must neither make a store nor migrate it under the server that is using it.
    pub fn open_existing(location: &Location) -> Result<Self, StoreError> {
        let missing = || StoreError(format!("there is no store in {location}"));
        if matches!(location, Location::Sqlite(path) if !path.exists()) {
            return Err(missing());
        }
        let (mut records, format) = Self::open_with(location, schema::format)?;
        let make_durable = records.0.dialect().make_durable;
        if format == 0 { Err(missing()) } else { records.0.run(make_durable).map(|()| records) }
    }

    pub(crate) fn open_with<T>(
        location: &Location,
        prepare: impl FnOnce(&mut (dyn Database + 'static)) -> Result<T, StoreError>,
    ) -> Result<(Self, T), StoreError> {
        let open = || {
            let mut database: Box<dyn Database> = match location {
                Location::Memory => Box::new(Sqlite::open(None)?),
                Location::Sqlite(path) => Box::new(Sqlite::open(Some(path))?),
                Location::Postgres(url) => postgres::open(url)?,
            };
            prepare(&mut *database).map(|found| (Self(database, Tenure::default()), found))
        };
        open().map_err(cannot_open(location))
    }

    /// Makes the store or brings it up to date, and keeps other servers out: two on one store would double items.
    pub fn open_alone(location: &Location) -> Result<Self, StoreError> {
        let mut records = Self::open_as(location, Tenancy::Alone)?;
        records.dissolve_cluster().map(|()| records)
    }

    /// For a node, which keeps out only a server that is not of the cluster.
    pub fn open_shared(location: &Location, lease: Duration) -> Result<Self, StoreError> {
        Self::open_as(location, Tenancy::Shared { lease })
    }

    /// The store is reserved first, so that a server that is refused has not migrated it under another.
    fn open_as(location: &Location, tenancy: Tenancy) -> Result<Self, StoreError> {
        let share = if matches!(location, Location::Postgres(_)) { "give both a [cluster], " } else { "" };
        let advice = format!(", {share}or set `store` under [server] to another");
        Self::reserve(location, tenancy, &advice)?.migrate(location)
    }

    pub(crate) fn reserve(location: &Location, tenancy: Tenancy, advice: &str) -> Result<Self, StoreError> {
        if let Location::Postgres(url) = location {
            postgres::refuse_transaction_mode(url).map_err(cannot_open(location))?;
        }
        let (mut records, ()) = Self::open_with(location, |_| Ok(()))?;
        wait_for_store(location, advice, || Ok(records.0.reserve(tenancy)?.then_some(())))?;
        Ok(records)
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.0.set_timeout(timeout);
    }

    pub fn find(&mut self, key: &Key) -> Result<Option<Account>, StoreError> {
        let (column, value) = key.column_and_value();
        let sql = format!("SELECT {COLUMNS} FROM sightgrid_accounts WHERE {column} = $1");
        account(&mut *self.0, &sql, &[value.into()])
    }

    /// `None` if the identity is taken, or the name, or one that looks like it.
    pub fn create(&mut self, new: &NewAccount) -> Result<Option<Account>, StoreError> {
        let sql = format!(
            "INSERT INTO sightgrid_accounts VALUES ($1, $2, $3, $4, $5, 0, 1, $6) ON CONFLICT DO NOTHING RETURNING {COLUMNS}"
        );
        let id = Value::Text(format!("{:032x}", rand::random::<u128>()));
        let [name, name_key] = [&new.name, &new.name_key].map(|text| text.as_str().into());
        let [hash, identity] = [&new.password_hash, &new.identity].map(|text| text.as_deref().into());
        self.0.write(|database| {
            if database.is_shared() && !lock_name(database, &new.name, &new.name_key, "")? {
                return Ok(None);
            }
            if is_taken_by_account(database, &new.name, &new.name_key)? {
                return Ok(None);
            }
            let made = database.query(&sql, &[id, name, name_key, hash, identity, Value::Bytes(Vec::new())])?;
            let Some(account) = made.first() else { return Ok(None) };
            write_skeletons(database, &made)?;
            Account::read(account).map(Some)
        })
    }

    /// Loads an account for a new session, which ends any earlier session's right to save it.
    pub fn claim(&mut self, id: &str) -> Result<Option<Account>, StoreError> {
        self.0.write(|database| load_account(database, id))
    }

    pub fn zone(&mut self, id: &str) -> Result<SavedZone, StoreError> {
        let rows = self.0.query("SELECT state FROM sightgrid_zones WHERE id = $1", &[id.into()])?;
        let state = rows.first().map_or(Ok(SavedZone::default()), |row| row.message(0));
        state.map_err(|error| StoreError(format!("zone {id:?} in sightgrid_zones: {error}")))
    }

    /// The accounts that an operator has changed since last asked, each with what to tell its player.
    /// A node reads only those of the sessions that its `incarnation` holds, and leaves them for the account's next load to
    /// delete, since the player may be on its way to another node.
    pub(crate) fn take_evictions(
        &mut self,
        incarnation: Option<NodeIncarnation>,
    ) -> Result<Vec<(String, String)>, StoreError> {
        let rows = if let Some(incarnation) = incarnation {
            let sql = "SELECT account, reason FROM sightgrid_evictions JOIN sightgrid_sessions ON player = account \
                WHERE life = $1";
            self.0.query(sql, &[Value::Integer(incarnation)])?
        } else if self.0.query("SELECT account FROM sightgrid_evictions LIMIT 1", &[])?.is_empty() {
            // Nearly always, and a read needs no lock.
            Vec::new()
        } else {
            self.0.query("DELETE FROM sightgrid_evictions RETURNING account, reason", &[])?
        };
        rows.iter().map(|row| Ok((row.text(0)?, row.text(1)?))).collect()
    }
}

/// Tries to `reserve` the store until that gives something. `advice` ends the error if it never does.
pub(crate) fn wait_for_store<T>(
    location: &Location,
    advice: &str,
    mut reserve: impl FnMut() -> Result<Option<T>, StoreError>,
) -> Result<T, StoreError> {
    let deadline = Instant::now() + RESERVE_TIMEOUT;
    loop {
        match reserve().map_err(cannot_open(location))? {
            Some(reserved) => return Ok(reserved),
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(100)),
            None => return Err(StoreError(format!("another server is using {location}: stop it first{advice}"))),
        }
    }
}

fn cannot_open(location: &Location) -> impl Fn(StoreError) -> StoreError {
    move |error| StoreError(format!("cannot open {location}: {error}"))
}

pub(crate) fn load_account(database: &mut dyn Database, id: &str) -> Result<Option<Account>, StoreError> {
    database.query("DELETE FROM sightgrid_evictions WHERE account = $1", &[id.into()])?;
    let sql = format!("UPDATE sightgrid_accounts SET generation = generation + 1 WHERE id = $1 RETURNING {COLUMNS}");
    account(database, &sql, &[id.into()])
}

fn account(database: &mut dyn Database, sql: &str, parameters: &[Value]) -> Result<Option<Account>, StoreError> {
    database.query(sql, parameters)?.first().map(Account::read).transpose()
}
