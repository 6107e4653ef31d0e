//! The EKS API, and the access entries that it keeps.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::sigv4::authenticate;
use super::{ACCOUNT, Request, Response, Simulator, World, canonical};

#[derive(Default)]
pub struct State {
    /// DescribeCluster's reply for each cluster, by name. A cluster is in the region of its ARN.
    pub clusters: BTreeMap<String, Value>,
    /// Operations that nobody may call.
    pub denied: Vec<&'static str>,
    /// Users and pathless roles that may call nothing.
    pub outsiders: Vec<String>,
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
}

impl State {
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
        let cluster = json!({
            "name": name,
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
        });
        self.world().eks.clusters.insert(name.to_owned(), cluster);
        arn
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
            is_stale: false,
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
    let (operation, response) = answer(&world.eks, request);
    if world.eks.denied.contains(&operation) || world.eks.outsiders.contains(&caller) {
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
fn answer(state: &State, request: &Request) -> (&'static str, Option<Response>) {
    let region = request
        .header("authorization")
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap();
    let in_region =
        |cluster: &&Value| cluster["arn"].as_str().unwrap().split(':').nth(3) == Some(region);
    let parts = request.path.split('/').skip(2);
    let path: Vec<_> = parts
        .map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy())
        .collect();
    let cluster = |name: &str| state.clusters.get(name).filter(in_region);
    let entries = |name: &str| {
        state
            .access
            .get(name)
            .into_iter()
            .flat_map(|access| &access.entries)
    };
    match path.iter().map(|part| &**part).collect::<Vec<_>>()[..] {
        [] => {
            let names = state
                .clusters
                .values()
                .filter(in_region)
                .map(|cluster| cluster["name"].clone());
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
