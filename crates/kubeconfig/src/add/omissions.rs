//! What a search left out, summed up by reason.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::terminal::warn;

/// How many places a line names, unless `--verbose` is given.
const MAX_PLACES: usize = 3;

/// Something that was to be looked up, with the words that name it.
pub enum SearchPlace {
    /// An account or a profile.
    Source(String),
    Region(String),
    Cluster(String),
}

impl SearchPlace {
    fn label(&self) -> &str {
        let (Self::Source(label) | Self::Region(label) | Self::Cluster(label)) = self;
        label
    }
}

#[derive(Default)]
pub struct Omissions {
    /// The places that hold nothing to add, each with the reason.
    skipped: Vec<(SearchPlace, String)>,
    /// The places that could not be read, and so may hold anything.
    failed: Vec<(SearchPlace, Error)>,
    /// The places whose listing is denied. They fail a search only if no other place answers.
    denied: Vec<(SearchPlace, Error)>,
}

impl Omissions {
    pub fn skip(&mut self, place: SearchPlace, reason: impl Into<String>) {
        self.skipped.push((place, reason.into()));
    }

    pub fn fail(&mut self, place: SearchPlace, error: Error) {
        self.failed.push((place, error));
    }

    pub fn deny(&mut self, place: SearchPlace, error: Error) {
        self.denied.push((place, error));
    }

    /// For a search in which some place has answered.
    pub fn skip_denied(&mut self) {
        for (place, _) in std::mem::take(&mut self.denied) {
            self.skip(place, "that identity may not list clusters there");
        }
    }

    /// For a search in which none has.
    pub fn fail_denied(&mut self) {
        self.failed.append(&mut self.denied);
    }

    pub fn extend(&mut self, other: Self) {
        self.skipped.extend(other.skipped);
        self.failed.extend(other.failed);
        self.denied.extend(other.denied);
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.failed.iter().map(|(_, error)| error)
    }

    /// The failures as one error, if they all have the same cause.
    pub fn as_one_error(&self) -> Option<Error> {
        match groups(&self.failed, is_same_failure).as_slice() {
            [group] => Some(failure(group, MAX_PLACES)),
            _ => None,
        }
    }

    /// Prints a line for each reason. Fails, with the highest of their codes, if any lookup did.
    pub fn report(&self, verbose: bool) -> Result<()> {
        let max_places = if verbose { usize::MAX } else { MAX_PLACES };
        for group in groups(&self.skipped, |(_, a), (_, b)| a == b) {
            let (_, reason) = group[0];
            warn(&format!(
                "skipped {}: {reason}.",
                listed(&group, max_places)
            ));
        }
        let failures = groups(&self.failed, is_same_failure);
        if let [group] = failures.as_slice()
            && group[0].1.kind == Kind::SignIn
        {
            return Err(failure(group, max_places));
        }
        for group in failures {
            warn(&failure(&group, max_places).to_string());
        }
        let kinds = self.errors().map(|error| error.kind);
        let Some(kind) = kinds.max_by_key(|&kind: &Kind| kind as u8) else {
            return Ok(());
        };
        let count = self.failed.len();
        Err(kind.error(
            format!("the search is incomplete, since {count} of its lookups failed"),
            "Mend the causes above or narrow the search, and run it again",
        ))
    }
}

/// AWS's messages name the caller, so its errors are compared by their codes.
fn is_same_failure(
    (place, error): &(SearchPlace, Error),
    (other_place, other): &(SearchPlace, Error),
) -> bool {
    if error.aws.is_none() {
        return error.cause == other.cause;
    }
    error.aws == other.aws && std::mem::discriminant(place) == std::mem::discriminant(other_place)
}

/// The items that are alike, in the order in which each kind first appears.
fn groups<T>(items: &[T], is_alike: impl Fn(&T, &T) -> bool) -> Vec<Vec<&T>> {
    let mut groups: Vec<Vec<&T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| is_alike(group[0], item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The first error of a group, which stands for them all.
fn failure(group: &[&(SearchPlace, Error)], max_places: usize) -> Error {
    let (_, first) = group[0];
    // It is the sign-in that is wanting, wherever it was to be used.
    if first.kind == Kind::SignIn && first.aws.is_none() {
        return first.clone();
    }
    let places = listed(group, max_places);
    Error {
        cause: format!("cannot search {places}: {}", first.cause),
        ..first.clone()
    }
}

fn listed<T>(group: &[&(SearchPlace, T)], max_places: usize) -> String {
    let shown = group.iter().take(max_places);
    let labels: Vec<&str> = shown.map(|(place, _)| place.label()).collect();
    let text = labels.join(", ");
    match group.len() - labels.len() {
        0 => text,
        more => format!("{text} and {more} more"),
    }
}
