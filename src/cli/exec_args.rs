//! From options back to the arguments of `token`, for a kubeconfig entry or a provider block.

use std::path::Path;

use clap::ValueEnum;

use crate::base::error::{Kind, Result};
use crate::broker::OidcSource;
use crate::broker::cache::Store;
use crate::cli::args::{Format, Options};

/// Everything that decides who signs and how. Options for one run's output or its calls to EKS are left out, and so
/// is `--no-verify-ssl`, which should not outlast the command that it was typed on.
pub fn token_arguments(options: &Options) -> Result<Vec<String>> {
    // Naming every field makes a new option a compile error here.
    let Options {
        cluster_name,
        cluster_id,
        region,
        profile,
        role_arn,
        external_id,
        session_name,
        forward_session_name,
        duration,
        oidc,
        oidc_audience,
        plan_role,
        apply_role,
        expect_role,
        phase,
        cache_store,
        timeout,
        ca_bundle,
        token_url,
        config,
        inherited,
        output: _,
        query: _,
        token_only: _,
        debug: _,
        endpoint_url: _,
    } = options;
    if let Some(OidcSource::File(path)) = oidc {
        path_text(path)?;
    }
    let store = cache_store.or((inherited.cache == Some(false)).then_some(Store::None));
    let mut line = Line(vec!["token".to_owned()]);
    line.add("--cluster-name", cluster_name);
    line.add("--cluster-id", cluster_id);
    line.add("--region", region);
    line.add("--profile", profile);
    line.add("--role-arn", role_arn);
    line.add("--external-id", external_id);
    line.add("--session-name", session_name);
    line.0
        .extend(forward_session_name.map(|is_on| format!("--forward-session-name={is_on}")));
    line.add("--duration", duration.map(|duration| duration.seconds()));
    line.add("--oidc", oidc);
    line.add("--oidc-audience", oidc_audience);
    line.add("--plan-role", plan_role);
    line.add("--apply-role", apply_role);
    line.add("--expect-role", expect_role);
    line.add("--phase", phase);
    line.add(
        "--cache-store",
        store.and_then(|store| Some(store.to_possible_value()?.get_name().to_owned())),
    );
    line.add("--timeout", timeout.map(|timeout| timeout.0.as_secs()));
    line.add(
        "--ca-bundle",
        ca_bundle.as_deref().map(path_text).transpose()?,
    );
    line.add("--token-url", token_url);
    line.add("--config", config.as_deref().map(path_text).transpose()?);
    Ok(line.0)
}

/// These would be dropped in silence, since a client can read only a whole ExecCredential.
pub fn refuse_output_options(options: &Options) -> Result<()> {
    match (options.output, &options.query, options.token_only) {
        (None | Some(Format::Text), None, None | Some(false)) => Ok(()),
        _ => Err(Kind::Usage.error(
            "--output, --query and --token-only do not apply to this command",
            "Drop them",
        )),
    }
}

struct Line(Vec<String>);

impl Line {
    fn add(&mut self, flag: &str, values: impl IntoIterator<Item: ToString>) {
        for value in values.into_iter().map(|value| value.to_string()) {
            match value.starts_with('-') {
                true => self.0.push(format!("{flag}={value}")),
                false => self.0.extend([flag.to_owned(), value]),
            }
        }
    }
}

fn path_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        Kind::Usage.error(
            format!("the path {} is not Unicode text", path.display()),
            "Rename the file",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::config::ExecEntry;

    #[test]
    fn arguments_come_back_as_they_were_read() {
        let line = "token --cluster-name=-odd --region eu-west-1 --profile 'a b' --role-arn arn:aws:iam::111122223333:role/p/r \
            --external-id id --session-name me --forward-session-name=false --duration 7200 --oidc env:JWT \
            --oidc-audience aud --plan-role a --plan-role b* --apply-role c --expect-role d --phase plan \
            --cache-store file --timeout 5 --ca-bundle ca.pem --token-url http://localhost:1 --config c.yaml";
        let args = shlex::split(&format!(
            "{line} --no-verify-ssl --debug --endpoint-url http://localhost:2"
        ));
        let entry = ExecEntry {
            command: "ekstoken".into(),
            args,
            env: None,
        };
        let (options, _) = crate::cli::exec_entry::options(&entry).unwrap();
        assert_eq!(token_arguments(&options).ok(), shlex::split(line));
    }
}
