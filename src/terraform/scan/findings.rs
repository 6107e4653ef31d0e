//! The tokens seen in one file. A reader meets a token before it knows what holds it, since JSON and protobuf put
//! fields in any order. So it takes a [`Mark`], reads on, and then describes whatever was seen since.

use std::collections::HashMap;
use std::io::Read;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::error::Outcome;
use super::search::{Search, without_tokens};
use super::{Format, Scanned};
use crate::base::names::{ClusterName, Region};
use crate::base::text::shortened;
use crate::token::Presigned;

/// These two bound the memory that a file full of tokens can take.
pub(super) const MAX_SIGHTINGS: usize = 5_000;
const LONGEST_ADDRESS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// An apply takes this token from the plan, and does not get a new one.
    Replayed,
    Stored,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub address: String,
    pub effect: Effect,
    pub expires: Option<DateTime<Utc>>,
    pub access_key: Option<String>,
    pub region: Option<Region>,
    /// A token does not name its cluster, but the data source that made it does.
    pub cluster: Option<ClusterName>,
    #[serde(skip)]
    fingerprint: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

pub(super) struct Findings {
    search: Search,
    seen: Vec<Finding>,
    truncated: bool,
}

impl Findings {
    /// Gives one finding for each token at each address, the replayed ones first.
    pub fn gather(read: impl FnOnce(&mut Self) -> Outcome<Format>) -> Outcome<Scanned> {
        let mut sightings = Self {
            search: Search::new(),
            seen: Vec::new(),
            truncated: false,
        };
        let format = read(&mut sightings)?;
        sightings.name_the_rest(Mark(0), "(top level)");
        let Self {
            seen: mut findings,
            truncated,
            ..
        } = sightings;

        let clusters: HashMap<u32, ClusterName> = findings
            .iter()
            .filter_map(|finding| Some((finding.fingerprint, finding.cluster.clone()?)))
            .collect();
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.cluster.is_none())
        {
            finding.cluster = clusters.get(&finding.fingerprint).cloned();
        }
        let identity = |finding: &Finding| {
            (
                finding.address.clone(),
                finding.expires,
                finding.fingerprint,
            )
        };
        findings.sort_by_cached_key(|finding| (identity(finding), finding.effect));
        findings.dedup_by_key(|finding| identity(finding));
        findings.sort_by_key(|finding| finding.effect);
        Ok(Scanned {
            format,
            findings,
            truncated,
        })
    }

    /// Reads `input` to its end. Its tokens count as stored until they are said to be replayed.
    pub fn search(&mut self, input: &mut dyn Read) -> Outcome<()> {
        Ok(self.search.run(input, |hit| {
            if self.seen.len() == MAX_SIGHTINGS {
                self.truncated = true;
                return;
            }
            let url = hit.url();
            let url = url.as_ref();
            self.seen.push(Finding {
                address: String::new(),
                effect: Effect::Stored,
                expires: url.and_then(Presigned::expires),
                access_key: url.and_then(Presigned::masked_key),
                region: url.and_then(Presigned::region),
                cluster: None,
                fingerprint: url.map(Presigned::fingerprint).unwrap_or_default(),
            });
        })?)
    }

    /// Searches `input`, and gives as much of it as an address can use.
    pub fn text(&mut self, input: &mut dyn Read) -> Outcome<String> {
        let mut head: Vec<u8> = Vec::new();
        input
            .take(4 * LONGEST_ADDRESS as u64)
            .read_to_end(&mut head)?;
        self.search(&mut head.as_slice().chain(input))?;
        Ok(String::from_utf8_lossy(&head).into_owned())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.seen.len())
    }

    /// Puts `parts` in front of the addresses, which thus grow from the inside out.
    pub fn prefix(&mut self, Mark(since): Mark, parts: &[&str]) {
        if since < self.seen.len() {
            let prefix = without_tokens(&parts.concat());
            for finding in &mut self.seen[since..] {
                finding.address =
                    shortened(&format!("{prefix}{}", finding.address), LONGEST_ADDRESS)
                        .into_owned();
            }
        }
    }

    /// Names the tokens that belong to no resource, variable or output after the part of the file that holds them.
    pub fn name_the_rest(&mut self, Mark(since): Mark, part: &str) {
        for finding in self.seen[since..]
            .iter_mut()
            .filter(|finding| finding.address.is_empty())
        {
            finding.address = shortened(&without_tokens(part), LONGEST_ADDRESS).into_owned();
        }
    }

    pub fn set_effect(&mut self, Mark(since): Mark, effect: Effect) {
        self.seen[since..]
            .iter_mut()
            .for_each(|finding| finding.effect = effect);
    }

    /// Takes only what EKS allows as a name: it is shown in the report, and other text could be anything.
    pub fn set_cluster(&mut self, Mark(since): Mark, name: &str) {
        let is_eks_name = name.len() <= 100
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        self.seen[since..]
            .iter_mut()
            .for_each(|finding| finding.cluster = name.parse().ok().filter(|_| is_eks_name));
    }

    /// For a resource of a type whose `name` is not a cluster's.
    pub fn unset_cluster(&mut self, Mark(since): Mark) {
        self.seen[since..]
            .iter_mut()
            .for_each(|finding| finding.cluster = None);
    }
}
