//! `snippet`: Terraform provider blocks that call ekstoken.

use std::collections::BTreeSet;
use std::io::Write;

use crate::base::error::{Kind, Result};
use crate::cli::args::Dialect;
use crate::cli::args::{HostSource, ProviderKind, Snippet};
use crate::cli::request::Request;
use crate::os::env::Environment;
use crate::os::host::Host;
use crate::terraform::hcl::{Block, Expression, exec_attributes};

type Attributes = Vec<(&'static str, Expression)>;

pub fn run(snippet: &Snippet, _: &Host, out: &mut dyn Write) -> Result<()> {
    snippet.options.refuse_output_options()?;
    // A module is run by others and elsewhere, so nothing in it comes from this environment.
    let request = Request::new(&snippet.options, Dialect::Own, &Environment::default())?;
    let providers: BTreeSet<ProviderKind> = snippet.provider.iter().copied().collect();
    if providers.contains(&ProviderKind::Helm2) && providers.contains(&ProviderKind::Helm3) {
        return Err(Kind::Usage.error(
            "a module has one version of the helm provider",
            "Give helm3 or helm2, not both",
        ));
    }

    let (mut parts, place) = place(
        snippet.host_from,
        Expression::text(request.required_cluster()?.as_str()),
    );
    let exec = exec_attributes(
        snippet.command.as_str(),
        &snippet.options.token_arguments()?,
    );
    parts.extend(
        providers
            .into_iter()
            .map(|provider| provider_block(provider, place.clone(), exec.clone())),
    );
    Ok(out.write_all(parts.join("\n").as_bytes())?)
}

/// The blocks that supply the cluster's address and certificate authority, and the attributes that read them.
fn place(source: HostSource, cluster: Expression) -> (Vec<String>, Attributes) {
    let variable = |head: &'static str, description: &str| {
        Block::new(
            head,
            [
                ("description", Expression::text(description)),
                ("type", Expression::code("string")),
            ],
        )
    };
    let (blocks, host, authority) = match source {
        HostSource::Data => (
            vec![Block::new(
                r#"data "aws_eks_cluster" "ekstoken""#,
                [("name", cluster)],
            )],
            "data.aws_eks_cluster.ekstoken.endpoint",
            "base64decode(data.aws_eks_cluster.ekstoken.certificate_authority[0].data)",
        ),
        HostSource::Variables => (
            vec![
                variable(
                    r#"variable "cluster_endpoint""#,
                    "The URL of the cluster's API server",
                ),
                variable(
                    r#"variable "cluster_ca_data""#,
                    "The cluster's certificate authority, in base64 as EKS gives it",
                ),
            ],
            "var.cluster_endpoint",
            "base64decode(var.cluster_ca_data)",
        ),
    };
    let attributes = vec![
        ("host", Expression::code(host)),
        ("cluster_ca_certificate", Expression::code(authority)),
    ];
    (blocks.iter().map(Block::to_string).collect(), attributes)
}

fn provider_block(provider: ProviderKind, mut place: Attributes, exec: Attributes) -> String {
    if provider == ProviderKind::Kubectl {
        place.push(("load_config_file", Expression::code("false")));
    }
    let settings = |head: &'static str, exec_head: &'static str| {
        Block::new(head, place).around(Block::new(exec_head, exec))
    };
    let helm = Block::new(r#"provider "helm""#, []);
    match provider {
        ProviderKind::Kubernetes => settings(r#"provider "kubernetes""#, "exec").to_string(),
        ProviderKind::Helm3 => helm.around(settings("kubernetes =", "exec =")).to_string(),
        ProviderKind::Helm2 => helm.around(settings("kubernetes", "exec")).to_string(),
        ProviderKind::Kubectl => format!(
            "# Name its source in required_providers: alekc/kubectl or gavinbunney/kubectl.\n{}",
            settings(r#"provider "kubectl""#, "exec")
        ),
    }
}
