//! Lists that come in pages, each with the token of the next.

use std::collections::HashSet;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::files::MIB;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call::Call;

/// The most pages, of 100 items each, that are read from a server that always offers another.
const MAX_PAGES: usize = 1000;
/// The most that the pages of one list may hold together.
const MAX_LIST_SIZE: u64 = 4 * MIB;

/// The wanted field of one reply.
pub struct Page<T> {
    pub content: T,
    /// The bytes in the whole reply.
    size: u64,
    /// Empty on the last page.
    next_token: String,
}

impl<T: DeserializeOwned> Page<T> {
    pub fn read(body: &str, field: &str, call: &Call) -> Result<Self> {
        let reply: Value = serde_json::from_str(body).map_err(|_| call.unreadable())?;
        Ok(Self {
            size: body.len() as u64,
            content: T::deserialize(&reply[field]).map_err(|_| call.unreadable())?,
            next_token: reply["nextToken"].as_str().unwrap_or_default().to_owned(),
        })
    }
}

/// The items of every page. `fetch` is given the token of the page to get, or none for the first.
pub fn read_all<T>(
    action: &str,
    fetch: impl Fn(Option<&str>) -> Result<Page<Vec<T>>>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let mut size = 0;
    let mut token: Option<String> = None;
    let mut seen_tokens = HashSet::new();
    for _ in 0..MAX_PAGES {
        let page = fetch(token.as_deref())?;
        size += page.size;
        if size > MAX_LIST_SIZE {
            let problem = format!("went past the limit of {} MiB", MAX_LIST_SIZE / MIB);
            return Err(endless(action, &problem));
        }
        items.extend(page.content);
        if page.next_token.is_empty() {
            return Ok(items);
        }
        if !seen_tokens.insert(page.next_token.clone()) {
            return Err(endless(action, "offers the same page again"));
        }
        token = Some(page.next_token);
    }
    let problem = format!("went past the limit of {MAX_PAGES} pages");
    Err(endless(action, &problem))
}

fn endless(action: &str, problem: &str) -> Error {
    Kind::Rejected.error(format!("{action} {problem}"), "Check any endpoint override")
}
