//! Stands in for the driver in a build without it. No URL parses, so nothing else can be reached.

use std::path::Path;

use crate::{StoreError, database::Database};

#[derive(Clone)]
pub enum PostgresUrl {}

impl PostgresUrl {
    pub fn parse(_url: &str, _folder: &Path) -> Result<Self, String> {
        Err(sightgrid_support::needs_feature("postgres"))
    }

    pub(crate) fn database(&self) -> &str {
        match *self {}
    }
}

pub(crate) fn open(url: &PostgresUrl) -> Result<Box<dyn Database>, StoreError> {
    match *url {}
}

pub(crate) fn refuse_transaction_mode(url: &PostgresUrl) -> Result<(), StoreError> {
    match *url {}
}
