//! An item in Secret Service's default collection.
//!
//! The keyring crates' own store asks the user to unlock or create that collection. Checking first
//! would take a second connection, which costs as much as the read.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use keyring_core::api::{Credential, CredentialApi};
use keyring_core::{Error, Result};
use secret_service::EncryptionType;
use secret_service::blocking::{Collection, Item, SecretService};

pub struct SecretItem {
    connection: SecretService<'static>,
    service: &'static str,
    name: String,
}

impl SecretItem {
    pub fn connect(service: &'static str, name: &str) -> Result<Self> {
        Ok(Self {
            connection: SecretService::connect(EncryptionType::Dh).map_err(failure)?,
            service,
            name: name.to_owned(),
        })
    }

    /// Items that are already stored are found by these, so they must not change.
    fn attributes(&self) -> HashMap<&str, &str> {
        HashMap::from([("service", self.service), ("username", &self.name)])
    }

    fn unlocked_collection(&self) -> Result<Collection<'_>> {
        let collection = self.connection.get_default_collection().map_err(failure)?;
        collection.ensure_unlocked().map_err(failure)?;
        Ok(collection)
    }

    fn find(&self) -> Result<Item<'_>> {
        let search = self.connection.search_items(self.attributes());
        let mut found = search.map_err(failure)?;
        if !found.locked.is_empty() {
            return Err(failure(secret_service::Error::Locked));
        }
        found.unlocked.pop().ok_or(Error::NoEntry)
    }
}

impl CredentialApi for SecretItem {
    fn get_secret(&self) -> Result<Vec<u8>> {
        self.find()?.get_secret().map_err(failure)
    }

    fn set_secret(&self, secret: &[u8]) -> Result<()> {
        let label = format!("keyring:{}@{}", self.name, self.service);
        let replace = true;
        let collection = self.unlocked_collection()?;
        collection
            .create_item(&label, self.attributes(), secret, replace, "text/plain")
            .map_err(failure)?;
        Ok(())
    }

    fn delete_credential(&self) -> Result<()> {
        self.find()?.delete().map_err(failure)
    }

    fn get_credential(&self) -> Result<Option<Arc<Credential>>> {
        Ok(None)
    }

    fn get_specifiers(&self) -> Option<(String, String)> {
        Some((self.service.to_owned(), self.name.clone()))
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

fn failure(error: secret_service::Error) -> Error {
    Error::PlatformFailure(error.into())
}
