//! The EKS API, and the access entries that it keeps.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::sigv4::authenticate;
use super::{ACCOUNT, Request, Response, Simulator, World, account_of, canonical};

#[derive(Default)]
pub struct State {
    /// DescribeCluster's reply for each cluster, which is in the region of its ARN. One that is
    /// kept by its name shows in every account, and one that is kept by its ARN only in its own.
    pub clusters: BTreeMap<String, Value>,
    /// Operations that nobody may call.
    pub denied: Vec<&'static str>,
    /// Users and pathless roles that may call nothing.
    pub outsiders: Vec<String>,
    /// Each account that has not enabled an opt-in region, with that region.
    pub regions_off: Vec<(String, &'static str)>,
    /// Regions that the organisation's policy bars.
    pub barred_regions: Vec<&'static str>,
    /// Regions that are enabled, and take no session from STS's global endpoint.
    pub regions_rejecting: Vec<&'static str>,
    /// Who each cluster lets in, by its name. A cluster that is not here lets in every valid token.
    pub access: BTreeMap<String, Access>,
}

#[derive(Default)]
pub struct Access {
    /// By principal ARN, path included.
    pub entries: BTreeMap<String, AccessEntry>,
    /// The ARNs in aws-auth, as they are written there.
    pub aws_auth: Vec<String>,
}

#[derive(Default)]
pub struct AccessEntry {
    /// Each policy's name, with its namespace unless it is for the whole cluster.
    pub policies: Vec<(String, Option<String>)>,
    /// Its role has been deleted and created again, which leaves the entry pointing at nobody.
    pub is_stale: bool,
    /// `None` is STANDARD.
    pub kind: Option<&'static str>,
}

impl State {
    pub(super) fn is_denied(&self, operation: &str, caller: &str) -> bool {
        self.denied.contains(&operation) || self.outsiders.iter().any(|arn| arn == caller)
    }

    pub(super) fn is_region_off(&self, region: &str, caller: &str) -> bool {
        let mut off = self.regions_off.iter();
        off.any(|(account, name)| account == account_of(caller) && *name == region)
    }

    /// The clusters that a caller sees in a region, each with its name.
    fn visible(&self, region: &str, caller: &str) -> Vec<(&str, &Value)> {
        let mut clusters = Vec::new();
        // Keys that are ARNs sort together, so a large fleet is not gone through for each call.
        let own = format!("arn:aws:eks:{region}:{}:", account_of(caller));
        let range = |from: &str, to: &str| self.clusters.range(from.to_owned()..to.to_owned());
        let by_name = range("", "arn:").chain(range("arn;", "\u{10ffff}"));
        for (key, cluster) in by_name.chain(range(&own, &format!("{own}\u{10ffff}"))) {
            let arn = cluster["arn"].as_str().unwrap();
            if arn.split(':').nth(3) == Some(region) {
                clusters.push((key.rsplit('/').next().unwrap(), cluster));
            }
        }
        clusters
    }

    /// The Kubernetes groups of a user or pathless role, or `None` if the cluster does not know it.
    /// A policy becomes a group of the same name as `access_entry` takes, for a test to bind.
    pub(super) fn groups(&self, cluster: &str, arn: &str) -> Option<Vec<String>> {
        let Some(access) = self.access.get(cluster) else {
            return Some(vec![]);
        };
        let mode = &self.clusters[cluster]["accessConfig"]["authenticationMode"];
        let pathless = |entry: &str| {
            entry
                .split_once(":role/")
                .map(|_| super::role_arn(entry.rsplit('/').next().unwrap()))
        };
        let entry = access
            .entries
            .iter()
            .find(|(entry, _)| *entry == arn || pathless(entry).as_deref() == Some(arn));
        if let Some((_, entry)) = entry.filter(|(_, entry)| mode != "CONFIG_MAP" && !entry.is_stale)
        {
            let group = |(name, namespace): &(String, Option<String>)| {
                namespace
                    .as_ref()
                    .map_or(name.clone(), |namespace| format!("{name}@{namespace}"))
            };
            return Some(entry.policies.iter().map(group).collect());
        }
        (mode != "API"
            && access
                .aws_auth
                .iter()
                .any(|listed| listed.eq_ignore_ascii_case(arn)))
        .then(Vec::new)
    }
}

impl Simulator {
    /// Adds an active cluster in eu-west-1, and gives its ARN.
    pub fn cluster(&self, name: &str, endpoint: &str, ca_data: &str) -> String {
        let arn = format!("arn:aws:eks:eu-west-1:{ACCOUNT}:cluster/{name}");
        let cluster = description(&arn, endpoint, ca_data);
        self.world().eks.clusters.insert(name.to_owned(), cluster);
        arn
    }

    /// Adds an active cluster that only the account in its ARN sees.
    pub fn cluster_at(&self, arn: &str, endpoint: &str, ca_data: &str) {
        let cluster = description(arn, endpoint, ca_data);
        self.world().eks.clusters.insert(arn.to_owned(), cluster);
    }

    /// Lists 40 accounts in the portal, called `team-00` and so on. The first 25 have one cluster
    /// each, `app-00` and so on, in each of the regions in turn. Gives the clusters' ARNs.
    pub fn fleet(&self, regions: &[&str], endpoint: &str, ca_data: &str) -> Vec<String> {
        let mut arns = Vec::new();
        for number in 0..40 {
            let (account, name) = (
                format!("1000000000{number:02}"),
                format!("team-{number:02}"),
            );
            if number < 25 {
                let region = regions[number % regions.len()];
                let arn = format!("arn:aws:eks:{region}:{account}:cluster/app-{number:02}");
                self.cluster_at(&arn, endpoint, ca_data);
                arns.push(arn);
            }
            self.world().portal.accounts.insert(account, name);
        }
        arns
    }

    /// From the first entry on, the cluster lets in only those whom it knows. A policy is `NAME` or
    /// `NAME@NAMESPACE`.
    pub fn access_entry(&self, cluster: &str, arn: &str, policies: &[&str]) {
        let split = |policy: &&str| match policy.split_once('@') {
            Some((name, namespace)) => (name.to_owned(), Some(namespace.to_owned())),
            None => (policy.to_string(), None),
        };
        let entry = AccessEntry {
            policies: policies.iter().map(split).collect(),
            ..AccessEntry::default()
        };
        self.world()
            .eks
            .access
            .entry(cluster.to_owned())
            .or_default()
            .entries
            .insert(arn.to_owned(), entry);
    }
}

fn description(arn: &str, endpoint: &str, ca_data: &str) -> Value {
    json!({
        "name": arn.rsplit('/').next(),
        "arn": arn,
        "status": "ACTIVE",
        "createdAt": 1767225600,
        "endpoint": endpoint,
        "certificateAuthority": { "data": ca_data },
        "accessConfig": { "authenticationMode": "API" },
        "resourcesVpcConfig": {
            "endpointPublicAccess": true,
            "endpointPrivateAccess": false,
            "publicAccessCidrs": ["0.0.0.0/0"],
        },
    })
}

/// Two items a page, whatever is asked for, so that every list is paged.
fn page(request: &Request, field: &str, items: Vec<Value>) -> Response {
    let start = request.param("nextToken").map_or(0, |token| {
        token.trim_start_matches("at/+=").parse().unwrap()
    });
    let next = (start + 2 < items.len()).then(|| format!("at/+={}", start + 2));
    Response::json(
        json!({ field: items.iter().skip(start).take(2).collect::<Vec<_>>(), "nextToken": next }),
    )
}

fn associated((name, namespace): &(String, Option<String>)) -> Value {
    let kind = if namespace.is_some() {
        "namespace"
    } else {
        "cluster"
    };
    json!({
        "policyArn": format!("arn:aws:eks::aws:cluster-access-policy/{name}"),
        "accessScope": { "type": kind, "namespaces": Vec::from_iter(namespace) },
    })
}

pub fn handle(world: &mut World, request: &Request) -> Response {
    let caller = match authenticate(world, request, "eks") {
        Ok(keys) => canonical(&keys.arn),
        Err((code, message)) => return Response::aws_error(403, code, &message),
    };
    let mut scope = request.header("authorization").unwrap().split('/');
    let region = scope.nth(2).unwrap();
    if world.eks.barred_regions.contains(&region) {
        return Response::aws_error(
            403,
            "AccessDeniedException",
            "explicit deny in a service control policy",
        );
    }
    if world.eks.is_region_off(region, &caller) || world.eks.regions_rejecting.contains(&region) {
        let message = "The security token included in the request is invalid";
        return Response::aws_error(403, "UnrecognizedClientException", message);
    }
    let clusters = world.eks.visible(region, &caller);
    let (operation, response) = answer(&world.eks, &clusters, request);
    if world.eks.is_denied(operation, &caller) {
        return Response::aws_error(
            403,
            "AccessDeniedException",
            &format!("not authorized to perform: eks:{operation}"),
        );
    }
    response.unwrap_or_else(|| {
        Response::aws_error(404, "ResourceNotFoundException", "No cluster found")
    })
}

/// The operation's name, and its reply unless there is no such thing.
fn answer(
    state: &State,
    clusters: &[(&str, &Value)],
    request: &Request,
) -> (&'static str, Option<Response>) {
    let parts = request.path.split('/').skip(2);
    let path: Vec<_> = parts
        .map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy())
        .collect();
    let cluster = |name: &str| {
        let found = clusters.iter().find(|(listed, _)| *listed == name);
        found.map(|(_, cluster)| *cluster)
    };
    let entries = |name: &str| {
        state
            .access
            .get(name)
            .into_iter()
            .flat_map(|access| &access.entries)
    };
    match path.iter().map(|part| &**part).collect::<Vec<_>>()[..] {
        [] => {
            let names = clusters.iter().map(|(_, cluster)| cluster["name"].clone());
            (
                "ListClusters",
                Some(page(request, "clusters", names.collect())),
            )
        }
        [name] => (
            "DescribeCluster",
            cluster(name).map(|cluster| Response::json(json!({ "cluster": cluster }))),
        ),
        [name, "access-entries"] => {
            let reply = |cluster: &Value| match cluster["accessConfig"]["authenticationMode"]
                .as_str()
            {
                Some("CONFIG_MAP") => {
                    Response::aws_error(400, "InvalidRequestException", "The mode is CONFIG_MAP")
                }
                _ => page(
                    request,
                    "accessEntries",
                    entries(name).map(|(arn, _)| json!(arn)).collect(),
                ),
            };
            ("ListAccessEntries", cluster(name).map(reply))
        }
        [name, "access-entries", arn] => {
            let entry = cluster(name).and(entries(name).find(|(listed, _)| *listed == arn));
            let reply = entry.map(|(_, entry)| {
                let kind = entry.kind.unwrap_or("STANDARD");
                Response::json(json!({ "accessEntry": { "type": kind, "kubernetesGroups": [] } }))
            });
            ("DescribeAccessEntry", reply)
        }
        [name, "access-entries", arn, "access-policies"] => {
            let entry = cluster(name).and(entries(name).find(|(listed, _)| *listed == arn));
            let policies = entry.map(|(_, entry)| entry.policies.iter().map(associated).collect());
            (
                "ListAssociatedAccessPolicies",
                policies.map(|all| page(request, "associatedAccessPolicies", all)),
            )
        }
        _ => (
            "Unknown",
            Some(Response::aws_error(
                400,
                "UnknownOperationException",
                &request.path,
            )),
        ),
    }
}
