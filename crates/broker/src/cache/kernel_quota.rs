//! Keeping our keys to a quarter of what the Linux kernel allows a user, since Kerberos, container
//! runtimes and disk encryption draw on the same quota.

use std::fs;

use linux_keyutils::{KeyRing, KeyRingIdentifier};

/// The kernel's quota for a user other than root, unless the system has changed it.
const DEFAULT_MAX_KEYS: usize = 200;
const DEFAULT_MAX_BYTES: usize = 20_000;
/// What one of our keys is charged: 104 bytes, and four for each keyring that links to it.
const BYTES_PER_KEY: usize = 128;
/// The most links that are read from one keyring.
const MAX_LINKS: usize = 4096;

/// How many more keys we may add. It is negative when there are too many.
pub fn room() -> isize {
    let uid = rustix::process::getuid().as_raw().to_string();
    let users = fs::read_to_string("/proc/key-users").unwrap_or_default();
    let keys = fs::read("/proc/keys").unwrap_or_default();
    // A container may hide the list, which otherwise shows the keys of all the user's sessions.
    let count = if keys.is_empty() {
        count_linked()
    } else {
        count_listed(&String::from_utf8_lossy(&keys), &uid)
    };
    allowance(&users, &uid) as isize - count as isize
}

/// How many keys we may hold, going by the text of `/proc/key-users`.
fn allowance(users: &str, uid: &str) -> usize {
    let mut max_keys = DEFAULT_MAX_KEYS;
    let mut max_bytes = DEFAULT_MAX_BYTES;
    for line in users.lines() {
        let fields: Vec<&str> = line.split_whitespace().collect();
        if let [user, _, _, keys, bytes] = fields[..]
            && user.strip_suffix(':') == Some(uid)
        {
            max_keys = limit_in(keys).unwrap_or(max_keys);
            max_bytes = limit_in(bytes).unwrap_or(max_bytes);
        }
    }
    max_keys.min(max_bytes / BYTES_PER_KEY) / 4
}

/// The second number of `USED/LIMIT`.
fn limit_in(field: &str) -> Option<usize> {
    let (_used, limit) = field.split_once('/')?;
    limit.parse().ok()
}

/// Our keys in the text of `/proc/keys`. One that has expired is charged until it is collected.
fn count_listed(keys: &str, uid: &str) -> usize {
    let mut count = 0;
    for line in keys.lines() {
        let fields: Vec<&str> = line.split_whitespace().collect();
        if let [_, _, _, _, _, owner, _, "user", description, ..] = fields[..]
            && owner == uid
            && is_ours(description.trim_end_matches(':'))
        {
            count += 1;
        }
    }
    count
}

/// Our keys in the persistent keyring, or in the session's if the kernel has no persistent one.
fn count_linked() -> usize {
    let keyring = KeyRing::get_persistent(KeyRingIdentifier::Session)
        .or_else(|_| KeyRing::from_special_id(KeyRingIdentifier::Session, false));
    let Ok(links) = keyring.and_then(|keyring| keyring.get_links(MAX_LINKS)) else {
        return 0;
    };
    let mut count = 0;
    for link in links.iter() {
        if let Some(key) = link.as_key()
            && let Ok(metadata) = key.metadata()
            && is_ours(metadata.get_description())
        {
            count += 1;
        }
    }
    count
}

fn is_ours(description: &str) -> bool {
    description.ends_with("@ekstoken")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_allowance_is_a_quarter_of_the_tighter_limit() {
        let users = "    0:    11 10/10 3/1000000 40/25000000\n 1000:     2 2/2 2/40 9/20000\n";
        for (uid, keys) in [("0", 48_828), ("1000", 10), ("100", 39)] {
            assert_eq!(allowance(users, uid), keys, "{uid}");
        }
    }

    #[test]
    fn only_this_users_keys_of_ours_are_counted() {
        let keys = "\
            01 I--Q---  2  12h 3f010000  1000  1000 user  keyring:cache-01@ekstoken: 64\n\
            02 I--Q---  2 expd 3f010000  1000  1000 user  keyring:cache-02@ekstoken: 64\n\
            03 I--Q---  2 perm 3f010000  1001  1000 user  keyring:cache-03@ekstoken: 64\n\
            04 I--Q---  2 perm 3f010000  1000  1000 user  keyring:me@other: 9\n\
            05 I--Q---  2 perm 3f030000  1000  1000 keyring  _ses: 2\n";
        assert_eq!(count_listed(keys, "1000"), 2);
    }
}
