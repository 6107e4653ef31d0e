//! A run that serves thousands of profiles does once what an ordinary run does for each request.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ekstoken_base::error::Result;

use crate::aws::Ini;

static BATCH: OnceLock<Batch> = OnceLock::new();

#[derive(Default)]
struct Batch {
    files: Mutex<BTreeMap<PathBuf, Arc<Ini>>>,
    has_stored: AtomicBool,
}

/// From here on, each of AWS's files is read once, and the cache folder is swept once.
pub fn begin_batch() {
    BATCH.get_or_init(Batch::default);
}

pub(crate) fn load_ini(path: PathBuf) -> Result<Arc<Ini>> {
    let Some(batch) = BATCH.get() else {
        return Ini::load(path).map(Arc::new);
    };
    let mut files = batch.files.lock().unwrap_or_else(PoisonError::into_inner);
    if !files.contains_key(&path) {
        let file = Ini::load(path.clone())?.indexed();
        files.insert(path.clone(), Arc::new(file));
    }
    Ok(Arc::clone(&files[&path]))
}

/// Whether the cache folder is to be swept along with the entry that is now being stored.
pub(crate) fn claim_sweep() -> bool {
    BATCH
        .get()
        .is_none_or(|batch| !batch.has_stored.swap(true, Ordering::Relaxed))
}
