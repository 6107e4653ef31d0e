//! Searching the regions of one account.

use std::sync::{Mutex, PoisonError};

use ekstoken_args::Options;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::ClusterArn;
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_broker::{Broker, Cluster, Eks, RegionChoice, enabled_regions, is_opt_in};

use super::parallel::in_parallel;
use super::sources::SearchSource;
use super::{RecordedClusters, SearchResults};
use crate::add::entries::Found;
use crate::add::lookup::{LookupCaller, cluster_names};
use crate::add::omissions::SearchPlace;
use crate::options::Add;

/// How many calls are made at once for one source.
const MAX_CALLS: usize = 4;

/// The regions that have not answered during this search, so that each is waited for only once.
#[derive(Default)]
pub struct SilentRegions(Mutex<Vec<(Region, Error)>>);

impl SilentRegions {
    fn list_clusters(&self, eks: &Eks) -> Result<Vec<ClusterName>> {
        let silent = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, error)) = silent().iter().find(|(region, _)| region == eks.region()) {
            return Err(error.clone());
        }
        cluster_names(eks).inspect_err(|error| {
            if error.kind == Kind::Unreachable && error.aws.is_none() {
                silent().push((eks.region().clone(), error.clone()));
            }
        })
    }
}

pub struct AccountSearch<'a> {
    pub silent: &'a SilentRegions,
    pub add: &'a Add,
    pub source: &'a SearchSource,
    /// The options of the entries for this source's clusters.
    pub options: Options,
    pub broker: &'a Broker<'a>,
    pub signer: &'a LookupCaller,
    /// The clusters that an earlier run wrote, by account.
    pub recorded: &'a RecordedClusters<'a>,
}

/// A cluster to describe.
struct ListedCluster<'a> {
    eks: &'a Eks<'a>,
    name: ClusterName,
    /// Its ARN, if an earlier run wrote it.
    recorded: Option<&'a ClusterArn>,
}

impl AccountSearch<'_> {
    pub fn run(&self) -> Result<SearchResults> {
        let hinted = |error| self.signer.with_source(error);
        let account = self.account().map_err(hinted)?;
        let mut findings = SearchResults::default();
        let clients = match self.clients().map_err(hinted) {
            Err(error) if error.is_access_denied() => {
                let place = SearchPlace::Source(self.source.to_string());
                findings.omissions.deny(place, error);
                return Ok(findings);
            }
            clients => clients?,
        };
        findings.searchers.push(match self.source {
            SearchSource::Caller => format!("an identity of account {account}"),
            source => source.to_string(),
        });

        let silent = self.silent;
        let lists = in_parallel(&clients, MAX_CALLS, |eks| silent.list_clusters(eks));
        let mut candidates = Vec::new();
        for (eks, list) in clients.iter().zip(lists) {
            let place = SearchPlace::Region(format!("{} in {}", eks.region(), self.source));
            match list {
                Ok(names) => candidates.extend(self.candidates(eks, names, &account)),
                Err(error) if error.is_access_denied() => {
                    findings.omissions.deny(place, hinted(error));
                    continue;
                }
                Err(error)
                    if is_region_off(&error, eks.region()) && self.is_enabled(eks.region()) =>
                {
                    findings
                        .omissions
                        .fail(place, rejected_in_enabled_region(error));
                    continue;
                }
                Err(error) if is_region_off(&error, eks.region()) => {
                    let reason = "the account has not enabled the region";
                    findings.omissions.skip(place, reason);
                }
                Err(error) => {
                    findings.omissions.fail(place, hinted(error));
                    continue;
                }
            }
            findings.regions_answered += 1;
        }

        let replies = in_parallel(&candidates, MAX_CALLS, |candidate| {
            candidate.eks.describe_cluster(&candidate.name)
        });
        for (candidate, reply) in candidates.iter().zip(replies) {
            self.note(candidate, reply, &mut findings);
        }
        Ok(findings)
    }

    /// The ID of the account that EKS answers for. Asking STS also proves that the keys are valid,
    /// without which a region that rejects them could not be taken to be off.
    fn account(&self) -> Result<String> {
        if let Some(identity) = self.signer.identity() {
            return Ok(identity.account().to_owned());
        }
        if let Some(account) = self.source.account() {
            return Ok(account.id.to_string());
        }
        let identity = self.broker.ask_identity(self.signer.credentials())?;
        Ok(identity.account().to_owned())
    }

    fn is_enabled(&self, region: &Region) -> bool {
        let enabled = enabled_regions(self.broker.aws(), self.signer.credentials());
        enabled.is_ok_and(|enabled| enabled.contains(region))
    }

    /// A client for each region to search.
    fn clients(&self) -> Result<Vec<Eks<'_>>> {
        let aws = self.broker.aws();
        let credentials = self.signer.credentials();
        let endpoint_url = self.options.network.endpoint_url.as_ref();
        if self.add.regions.is_empty() {
            return Ok(vec![Eks::new(aws, credentials, endpoint_url)?]);
        }
        let mut wanted: Vec<Region> = Vec::new();
        for choice in &self.add.regions {
            match choice {
                RegionChoice::Named(region) => wanted.push(region.clone()),
                RegionChoice::All => {
                    wanted.extend(enabled_regions(aws, credentials)?);
                }
            }
        }
        wanted.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        wanted.dedup();
        let mut clients = Vec::new();
        for region in &wanted {
            clients.push(Eks::new(
                &aws.for_region(region),
                credentials,
                endpoint_url,
            )?);
        }
        Ok(clients)
    }

    /// The listed clusters of a region, and the recorded ones. Only DescribeCluster can confirm
    /// that one of those is gone.
    fn candidates<'s>(
        &'s self,
        eks: &'s Eks,
        mut names: Vec<ClusterName>,
        account: &str,
    ) -> Vec<ListedCluster<'s>> {
        let mut recorded: Vec<&ClusterArn> = Vec::new();
        let in_account = self.recorded.get(account).into_iter().flatten();
        recorded.extend(
            in_account
                .map(|it| &it.cluster)
                .filter(|arn| arn.region == *eks.region()),
        );
        recorded.sort_by_key(|arn| arn.name.as_str());
        names.extend(recorded.iter().map(|arn| arn.name.clone()));
        names.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        names.dedup();

        let mut candidates = Vec::new();
        for name in names {
            let position = recorded.binary_search_by_key(&name.as_str(), |arn| arn.name.as_str());
            let recorded = position.ok().map(|position| recorded[position]);
            candidates.push(ListedCluster {
                eks,
                name,
                recorded,
            });
        }
        candidates
    }

    fn note(
        &self,
        candidate: &ListedCluster,
        reply: Result<Cluster>,
        findings: &mut SearchResults,
    ) {
        let (name, region) = (&candidate.name, candidate.eks.region());
        let place = SearchPlace::Cluster(format!("{name} in {region} in {}", self.source));
        let omissions = &mut findings.omissions;
        match reply {
            Ok(cluster) if !cluster.is_ready() => {
                omissions.skip(place, format!("the cluster is {}", cluster.status));
            }
            Ok(cluster) if cluster.endpoint.is_none() => {
                omissions.skip(place, "the cluster has no endpoint in EKS");
            }
            Ok(cluster) => findings.clusters.push(Found {
                cluster,
                options: self.options.clone(),
                account_name: self.source.account().map(|account| account.name.clone()),
            }),
            Err(error) if error.is_not_found() => match candidate.recorded {
                Some(arn) => findings.gone.push(arn.clone()),
                None => omissions.skip(place, "the cluster was deleted during the search"),
            },
            Err(error) => omissions.fail(place, self.signer.with_source(error)),
        }
    }
}

fn rejected_in_enabled_region(error: Error) -> Error {
    Error {
        cause: "the region is enabled but rejects these credentials, as it does a session from \
         STS's global endpoint"
            .to_owned(),
        remedy: "Get them from a regional endpoint, with \
         AWS_STS_REGIONAL_ENDPOINTS=regional"
            .to_owned(),
        ..error
    }
}

/// An opt-in region that is off knows none of the account's keys.
fn is_region_off(error: &Error, region: &Region) -> bool {
    error.aws_code() == Some("UnrecognizedClientException") && is_opt_in(region)
}
