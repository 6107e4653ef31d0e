//! Collecting the tokens of one file. A reader meets a token before it knows what holds it, since
//! JSON and protobuf put fields in any order. So it takes a [`Checkpoint`], reads on, and then
//! describes whatever was found since.

use std::collections::HashMap;
use std::io::Read;

use chrono::{DateTime, Utc};
use ekstoken_base::names::ClusterName;
use ekstoken_base::redact::redacted;
use ekstoken_base::text::shortened;
use ekstoken_presigned::Presigned;

use super::error::{ScanError, ScanResult};
use super::facts::PlanFacts;
use super::limits::{MAX_FINDINGS, MAX_NAME};
use super::plan;
use super::scanned::{FoundToken, ScannedFile, ScannedKind, SignerFlags};
use super::search::{Hit, TokenSearch};
use crate::analysis::Pipeline;
use crate::finding::{Level, MAX_ADDRESS};

/// A point in the reading of a file: how many tokens had been found by then.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint(usize);

/// The tokens found so far, in the order in which they were met, and what else a plan has said.
pub(super) struct Findings {
    search: TokenSearch,
    list: Vec<FoundToken>,
    truncated: bool,
    pub facts: PlanFacts,
}

impl Findings {
    pub fn new() -> Self {
        Self {
            search: TokenSearch::new(),
            list: Vec::new(),
            truncated: false,
            facts: PlanFacts::default(),
        }
    }

    /// Searches `input` to its end. Its tokens count as stored until they are said to be replayed.
    pub fn search(&mut self, input: &mut dyn Read) -> ScanResult<()> {
        let on_hit = recorder(&mut self.list, &mut self.truncated);
        Ok(self.search.run(input, on_hit)?)
    }

    /// As [`Self::search`], for what is already in memory.
    #[inline(always)]
    pub fn search_bytes(&mut self, bytes: &[u8]) {
        let on_hit = recorder(&mut self.list, &mut self.truncated);
        self.search.run_on_bytes(bytes, on_hit);
    }

    /// Searches `input` to its end, and returns as much of its start as an address can use.
    pub fn search_name(&mut self, input: &mut dyn Read) -> ScanResult<String> {
        let start = self.search_keeping(input, MAX_NAME)?;
        Ok(String::from_utf8_lossy(&start).into_owned())
    }

    /// Searches `input` to its end, and returns up to `max_bytes` of its start.
    pub fn search_keeping(
        &mut self,
        input: &mut dyn Read,
        max_bytes: usize,
    ) -> ScanResult<Vec<u8>> {
        let mut start: Vec<u8> = Vec::new();
        input.take(max_bytes as u64).read_to_end(&mut start)?;
        self.search(&mut start.as_slice().chain(input))?;
        Ok(start)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.list.len())
    }

    fn since(&mut self, Checkpoint(count): Checkpoint) -> &mut [FoundToken] {
        &mut self.list[count..]
    }

    /// Puts `parts` in front of each address. Addresses thus grow from the inside out.
    pub fn prefix_addresses(&mut self, start: Checkpoint, parts: &[&str]) {
        let findings = self.since(start);
        if findings.is_empty() {
            return;
        }
        let prefix = redacted(&parts.concat());
        for finding in findings {
            let address = format!("{prefix}{}", finding.address);
            finding.address = shortened(&address, MAX_ADDRESS).into_owned();
        }
    }

    /// Gives the tokens that are in no resource, variable or output the name of a part of the file.
    pub fn set_missing_addresses(&mut self, start: Checkpoint, part: &str) {
        for finding in self.since(start) {
            if finding.address.is_empty() {
                finding.address = shortened(&redacted(part), MAX_ADDRESS).into_owned();
            }
        }
    }

    pub fn set_effect(&mut self, start: Checkpoint, effect: Level) {
        for finding in self.since(start) {
            finding.effect = effect;
        }
    }

    /// Takes a resource's `name` for the cluster's name, if it can be one.
    pub fn set_cluster(&mut self, start: Checkpoint, name: &str) {
        for finding in self.since(start) {
            finding.cluster = eks_cluster_name(name);
        }
    }

    /// Undoes [`Self::set_cluster`], for a resource whose `name` is not a cluster's.
    pub fn unset_cluster(&mut self, start: Checkpoint) {
        for finding in self.since(start) {
            finding.cluster = None;
        }
    }

    /// Ends the scan of a file that was read to its end.
    pub fn finish(mut self, kind: ScannedKind, pipeline: &Pipeline) -> ScanResult<ScannedFile> {
        if self.facts.is_errored {
            return Err(ScanError::Errored);
        }
        self.set_missing_addresses(Checkpoint(0), "(top level)");
        let mut findings = self.list;
        share_clusters(&mut findings);
        // Of the copies of a token at one address, the one with the worse effect is kept.
        findings.sort_by_cached_key(|finding| (address_and_token(finding), finding.effect));
        findings.dedup_by_key(|finding| address_and_token(finding));
        let mut scanned = ScannedFile {
            kind,
            tokens: findings,
            findings: Vec::new(),
            providers: Vec::new(),
            waived: 0,
            truncated: self.truncated,
        };
        plan::judge(&mut scanned, self.facts, pipeline);
        scanned.tokens.sort_by_key(|token| token.effect);
        Ok(scanned)
    }
}

/// A function that adds each hit to `list`, or sets `truncated` once that is full.
fn recorder(list: &mut Vec<FoundToken>, truncated: &mut bool) -> impl FnMut(Hit) {
    |hit| {
        if list.len() < MAX_FINDINGS {
            list.push(new_finding(hit.url().as_ref()));
        } else {
            *truncated = true;
        }
    }
}

/// A finding with no address yet. `url` is `None` when the token cannot be decoded.
fn new_finding(url: Option<&Presigned>) -> FoundToken {
    FoundToken {
        address: String::new(),
        effect: Level::Stored,
        expires: url.and_then(Presigned::expires),
        access_key: url.and_then(Presigned::masked_key),
        region: url.and_then(Presigned::region),
        cluster: None,
        places: Vec::new(),
        signer: SignerFlags::default(),
        fingerprint: url.map(Presigned::fingerprint).unwrap_or_default(),
    }
}

/// Accepts only what EKS allows as a name, because the name is shown in the report.
fn eks_cluster_name(name: &str) -> Option<ClusterName> {
    let has_allowed_characters = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if name.len() > 100 || !has_allowed_characters {
        return None;
    }
    name.parse().ok()
}

/// Gives each copy of a token the cluster that another copy's data source names.
fn share_clusters(findings: &mut [FoundToken]) {
    let mut clusters: HashMap<u32, ClusterName> = HashMap::new();
    for finding in findings.iter() {
        if let Some(cluster) = &finding.cluster {
            clusters.insert(finding.fingerprint, cluster.clone());
        }
    }
    for finding in findings {
        if finding.cluster.is_none() {
            finding.cluster = clusters.get(&finding.fingerprint).cloned();
        }
    }
}

/// The key that findings are sorted and told apart by.
fn address_and_token(finding: &FoundToken) -> (String, Option<DateTime<Utc>>, u32) {
    (
        finding.address.clone(),
        finding.expires,
        finding.fingerprint,
    )
}
