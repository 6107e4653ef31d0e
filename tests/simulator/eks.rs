//! The EKS API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::sigv4::authenticate;
use super::{ACCOUNT, Request, Response, Simulator, World};

#[derive(Default)]
pub struct State {
    /// DescribeCluster's reply for each cluster, by name. A cluster is in the region of its ARN.
    pub clusters: BTreeMap<String, Value>,
    /// Operations that nobody may call.
    pub denied: Vec<&'static str>,
}

impl Simulator {
    /// Adds an active cluster in eu-west-1, and gives its ARN.
    pub fn cluster(&self, name: &str, endpoint: &str, ca_data: &str) -> String {
        let arn = format!("arn:aws:eks:eu-west-1:{ACCOUNT}:cluster/{name}");
        let cluster = json!({
            "name": name, "arn": arn, "status": "ACTIVE", "endpoint": endpoint, "certificateAuthority": { "data": ca_data },
            "accessConfig": { "authenticationMode": "API" },
            "resourcesVpcConfig": { "endpointPublicAccess": true, "endpointPrivateAccess": false, "publicAccessCidrs": ["0.0.0.0/0"] },
        });
        self.world().eks.clusters.insert(name.to_owned(), cluster);
        arn
    }
}

/// Two items a page, whatever is asked for, so that every list is paged.
fn page(request: &Request, field: &str, items: Vec<Value>) -> Response {
    let start = request.param("nextToken").map_or(0, |token| token.trim_start_matches("at/+=").parse().unwrap());
    let next = (start + 2 < items.len()).then(|| format!("at/+={}", start + 2));
    Response::json(json!({ field: items.iter().skip(start).take(2).collect::<Vec<_>>(), "nextToken": next }))
}

pub fn handle(world: &mut World, request: &Request) -> Response {
    if let Err((code, message)) = authenticate(world, request, "eks") {
        return Response::aws_error(403, code, &message);
    }
    let region = request.header("authorization").unwrap().split('/').nth(2).unwrap();
    let in_region = |cluster: &&Value| cluster["arn"].as_str().unwrap().split(':').nth(3) == Some(region);
    let path: Vec<_> = request
        .path
        .split('/')
        .skip(2)
        .map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy())
        .collect();
    let cluster = path.first().and_then(|name| world.eks.clusters.get(&**name)).filter(in_region);
    let not_found = || Response::aws_error(404, "ResourceNotFoundException", "No cluster found");
    let (operation, response) = match path.len() {
        0 => (
            "ListClusters",
            page(
                request,
                "clusters",
                world.eks.clusters.values().filter(in_region).map(|cluster| cluster["name"].clone()).collect(),
            ),
        ),
        _ => {
            ("DescribeCluster", cluster.map_or_else(not_found, |cluster| Response::json(json!({ "cluster": cluster }))))
        }
    };
    match world.eks.denied.contains(&operation) {
        true => {
            Response::aws_error(403, "AccessDeniedException", &format!("not authorized to perform: eks:{operation}"))
        }
        false => response,
    }
}
