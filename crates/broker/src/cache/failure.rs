//! The note in which a process tells those waiting for it that the exchange has failed.
//!
//! It is sealed like the entry that they were waiting for, in a lock file that has been removed.

use ekstoken_base::error::{AwsError, Error, Kind};
use ekstoken_base::http::TimeBudget;
use serde::{Deserialize, Serialize};

use super::key::Exchange;
use super::seal::EntryCipher;

/// The note's version. A process that cannot read a note makes the exchange itself.
const LABEL: &[u8] = b"failure 1";
const SHARED_KINDS: [Kind; 3] = [Kind::SignIn, Kind::Rejected, Kind::Unreachable];

#[derive(Serialize, Deserialize)]
struct FailureNote {
    route: String,
    exit_code: u8,
    cause: String,
    remedy: String,
    aws: Option<(u16, Option<String>)>,
}

/// Whether another process that takes the same route would fail in the same way. It might instead
/// have other root certificates, more time, or a terminal on which to ask for a code.
pub fn is_shared(error: &Error, exchange: Exchange) -> bool {
    if exchange == Exchange::CredentialProcess {
        return false;
    }
    if error.aws.is_some() {
        return true;
    }
    match error.kind {
        Kind::Rejected => true,
        Kind::Unreachable => !error.is_certificate_fault && TimeBudget::time_left().is_none(),
        Kind::SignIn => !matches!(exchange, Exchange::MfaSession | Exchange::SessionToken),
        _ => false,
    }
}

pub fn seal(error: &Error, route: &str, cipher: &EntryCipher) -> Option<Vec<u8>> {
    let note = FailureNote {
        route: route.to_owned(),
        exit_code: error.exit_code(),
        cause: error.cause.clone(),
        remedy: error.remedy.clone(),
        aws: error.aws.clone().map(|aws| (aws.status, aws.code)),
    };
    let Ok(body) = serde_json::to_vec(&note) else {
        return None;
    };
    cipher.seal(LABEL, body).ok()
}

/// The failure in a note, if it was met on this route.
pub fn open(sealed: &mut [u8], route: &str, cipher: &EntryCipher) -> Option<Error> {
    let note: FailureNote = match serde_json::from_slice(cipher.open(sealed)?) {
        Ok(note) => note,
        Err(_) => return None,
    };
    if note.route != route {
        return None;
    }
    let mut kinds = SHARED_KINDS.into_iter();
    let kind = kinds.find(|&kind| kind as u8 == note.exit_code)?;
    Some(Error {
        aws: note.aws.map(|(status, code)| AwsError { status, code }),
        ..kind.error(note.cause, note.remedy)
    })
}
