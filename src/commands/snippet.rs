//! `snippet`: Terraform provider blocks that call ekstoken.

use std::collections::BTreeSet;
use std::io::Write;

use ekstoken_args::{Dialect, ServerArg, VerifyOptions};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::names::ClusterName;
use ekstoken_base::os::env::Environment;
use ekstoken_guard::Job;
use ekstoken_terraform::hcl::{BlockCode, Code, exec_attributes, presence_check};

use crate::args::{HostSource, Snippet, SnippetProvider};
use ekstoken_plugin::checked_request;

/// Where a module gets the cluster's address and certificate authority.
struct ClusterSource {
    /// The blocks that declare them.
    declarations: Vec<BlockCode>,
    host: Code,
    /// PEM, in base64.
    ca_data: Code,
}

pub fn run(snippet: &Snippet, out: &mut dyn Write) -> Result<()> {
    snippet.options.refuse_output_options()?;
    // A module is run by others and elsewhere, so nothing in it comes from this environment.
    let request = checked_request(
        &snippet.options,
        Dialect::Own,
        &Job::outside_terraform(&Environment::default()),
    )?;
    let providers: BTreeSet<SnippetProvider> = snippet.provider.iter().copied().collect();
    if providers.contains(&SnippetProvider::Helm2) && providers.contains(&SnippetProvider::Helm3) {
        return Err(Kind::Usage.error(
            "a module has one version of the helm provider",
            "Give helm3 or helm2, not both",
        ));
    }

    // With the alias in their names, the blocks for two clusters fit in one module.
    let suffix = match &snippet.alias {
        Some(alias) => format!("_{}", alias.as_str()),
        None => String::new(),
    };
    let source = match snippet.host_from {
        HostSource::Data => from_data_source(request.required_cluster()?, &suffix),
        HostSource::Variables => {
            request.required_cluster()?;
            from_variables(&suffix)
        }
    };
    let mut parts: Vec<String> = source
        .declarations
        .iter()
        .map(BlockCode::to_string)
        .collect();
    for &provider in &providers {
        parts.push(provider_block(provider, &source, snippet)?);
    }
    if providers == BTreeSet::from([SnippetProvider::Helm3]) {
        let command = Code::command(snippet.command.as_str());
        let check = presence_check(&format!("ekstoken{suffix}"), command);
        parts.push(format!(
            "# Run `terraform init` to install the external provider.\n{check}"
        ));
    }
    Ok(out.write_all(parts.join("\n").as_bytes())?)
}

fn from_data_source(cluster: &ClusterName, suffix: &str) -> ClusterSource {
    let name = [("name", Code::text(cluster.as_str()))];
    let head = format!(r#"data "aws_eks_cluster" "ekstoken{suffix}""#);
    let data = format!("data.aws_eks_cluster.ekstoken{suffix}");
    ClusterSource {
        declarations: vec![BlockCode::new(head, name)],
        host: Code::source(format!("{data}.endpoint")),
        ca_data: Code::source(format!("{data}.certificate_authority[0].data")),
    }
}

fn from_variables(suffix: &str) -> ClusterSource {
    ClusterSource {
        declarations: vec![
            string_variable(
                format!(r#"variable "cluster_endpoint{suffix}""#),
                "The URL of the cluster's API server",
            ),
            string_variable(
                format!(r#"variable "cluster_ca_data{suffix}""#),
                "The cluster's certificate authority, in base64 as EKS gives it",
            ),
        ],
        host: Code::source(format!("var.cluster_endpoint{suffix}")),
        ca_data: Code::source(format!("var.cluster_ca_data{suffix}")),
    }
}

fn string_variable(head: String, description: &str) -> BlockCode {
    let description = ("description", Code::text(description));
    BlockCode::new(head, [description, ("type", Code::source("string"))])
}

fn provider_block(
    provider: SnippetProvider,
    source: &ClusterSource,
    snippet: &Snippet,
) -> Result<String> {
    let mut settings = route_settings(source, &snippet.options.verify);
    if provider == SnippetProvider::Kubectl {
        settings.push(("load_config_file", Code::source("false")));
    }
    let mut alias: Vec<(&str, Code)> = Vec::new();
    if let Some(name) = &snippet.alias {
        alias.push(("alias", Code::text(name.as_str())));
    }
    if matches!(
        provider,
        SnippetProvider::Kubernetes | SnippetProvider::Kubectl
    ) {
        settings.splice(..0, alias.clone());
    }
    let (head, exec_head) = match provider {
        SnippetProvider::Kubernetes => (r#"provider "kubernetes""#, "exec"),
        SnippetProvider::Kubectl => (r#"provider "kubectl""#, "exec"),
        SnippetProvider::Helm3 => ("kubernetes =", "exec ="),
        SnippetProvider::Helm2 => ("kubernetes", "exec"),
    };
    let args = exec_args(provider, source, snippet)?;
    let exec = BlockCode::new(
        exec_head,
        exec_attributes(Code::command(snippet.command.as_str()), Code::list(args)),
    );
    let block = BlockCode::new(head, settings).around(exec);

    Ok(match provider {
        SnippetProvider::Kubernetes => block.to_string(),
        SnippetProvider::Helm3 | SnippetProvider::Helm2 => {
            BlockCode::new(r#"provider "helm""#, alias)
                .around(block)
                .to_string()
        }
        SnippetProvider::Kubectl => format!(
            "# Name its source in required_providers: alekc/kubectl or gavinbunney/kubectl.\n\
             {block}"
        ),
    })
}

/// A provider's way to its server, which goes through any tunnel that the options name.
fn route_settings(source: &ClusterSource, given: &VerifyOptions) -> Vec<(&'static str, Code)> {
    let host = match &given.server {
        Some(ServerArg::Url(url)) => Code::text(url.as_str()),
        Some(ServerArg::Unknown) | None => source.host.clone(),
    };
    let mut settings = vec![("host", host)];
    if given.insecure_skip_tls_verify == Some(true) {
        settings.push(("insecure", Code::source("true")));
    } else {
        let pem = Code::source(format!("base64decode({})", source.ca_data));
        settings.push(("cluster_ca_certificate", pem));
    }
    if let Some(name) = &given.tls_server_name {
        settings.push(("tls_server_name", Code::text(name)));
    }
    if let Some(url) = &given.proxy_url {
        settings.push(("proxy_url", Code::text(url.expose())));
    }
    settings
}

/// helm 3.x drops its releases when the cluster is down or denies access, so ekstoken is told where
/// to ask. The other providers must not get the address: if it is unknown at plan time, they pass
/// no arguments.
fn exec_args(
    provider: SnippetProvider,
    source: &ClusterSource,
    snippet: &Snippet,
) -> Result<Vec<Code>> {
    let words = snippet.options.token_arguments()?;
    let mut args: Vec<Code> = words.iter().map(|word| Code::text(word)).collect();
    let given = &snippet.options.verify;
    if provider != SnippetProvider::Helm3 || given.verify == Some(false) {
        return Ok(args);
    }
    if given.server.is_none() {
        args.extend([Code::text("--server"), source.host.clone()]);
    }
    if given.ca_data.is_none() {
        args.extend([Code::text("--ca-data"), source.ca_data.clone()]);
    }
    Ok(args)
}
