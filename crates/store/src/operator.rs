//! What an operator does to accounts. None of it reads an account's saved state, which may be the thing that is damaged.

use super::{Key, Records, StoreError, database::Value};

pub struct Standing {
    pub id: String,
    pub name: String,
    pub is_banned: bool,
}

impl Records {
    pub fn id_of(&mut self, key: &Key) -> Result<Option<String>, StoreError> {
        let (column, value) = key.column_and_value();
        let rows = self.0.query(&format!("SELECT id FROM sightgrid_accounts WHERE {column} = $1"), &[value.into()])?;
        rows.first().map(|row| row.text(0)).transpose()
    }

    /// In pages, by name.
    pub fn for_each_account(&mut self, mut visit: impl FnMut(Standing) -> bool) -> Result<(), StoreError> {
        let sql = "SELECT id, name, banned, name_key FROM sightgrid_accounts WHERE name_key > $1 ORDER BY name_key LIMIT 1000";
        let mut after = Value::from("");
        while let rows @ [.., last] = &self.0.query(sql, &[after])?[..] {
            after = last.0[3].clone();
            for row in rows {
                if !visit(Standing { id: row.text(0)?, name: row.text(1)?, is_banned: row.integer(2)? != 0 }) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    pub fn set_password(&mut self, id: &str, hash: &str) -> Result<(), StoreError> {
        let sql = "UPDATE sightgrid_accounts SET password_hash = $2 WHERE id = $1";
        self.change(sql, &[id.into(), hash.into()], Some("the account's password was changed"))
    }

    pub fn set_banned(&mut self, id: &str, banned: bool) -> Result<(), StoreError> {
        let sql = "UPDATE sightgrid_accounts SET banned = $2 WHERE id = $1";
        self.change(sql, &[id.into(), Value::Integer(banned.into())], banned.then_some("the account is banned"))
    }

    pub fn delete(&mut self, id: &str) -> Result<(), StoreError> {
        self.change("DELETE FROM sightgrid_accounts WHERE id = $1", &[id.into()], Some("the account was deleted"))
    }

    /// The first parameter is the account's id. With a reason, a running server disconnects its player.
    fn change(&mut self, sql: &str, parameters: &[Value], reason: Option<&str>) -> Result<(), StoreError> {
        self.0.write(|database| {
            if let Some(reason) = reason {
                let evict = "INSERT INTO sightgrid_evictions VALUES ($1, $2) ON CONFLICT DO NOTHING";
                database.query(evict, &[parameters[0].clone(), reason.into()])?;
            }
            database.query(sql, parameters).map(drop)
        })
    }
}
