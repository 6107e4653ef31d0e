//! The table of how each provider authenticates, and who signs for it.

use ekstoken_base::iam::RoleArn;
use ekstoken_guard::Verdict;
use ekstoken_terraform::analysis::{Guarding, Method, ProviderRecord, Signer, Signing};

use crate::table::Tone::{Bad, Good, Label, Plain, Warning};
use crate::table::{Cell, Table};

pub fn providers_table(providers: &[ProviderRecord]) -> Table {
    let headings = [
        "FILE",
        "PROVIDER",
        "USES",
        "PLANS AS",
        "APPLIES AS",
        "GUARDED",
    ];
    let mut table = Table::default();
    table.row(headings.map(|heading| Label.of(heading)));
    for provider in providers {
        let place = match (&provider.file, provider.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            _ => "unknown".to_owned(),
        };
        let name = match &provider.alias {
            Some(alias) => format!("{}.{alias}", provider.name),
            None => provider.name.clone(),
        };
        let methods: Vec<&str> = provider.methods.iter().map(describe).collect();
        table.row([
            Plain.of(place),
            Plain.of(name),
            Plain.of(methods.join(", ")),
            signer_cell(&provider.plan),
            signer_cell(&provider.apply),
            guard_cell(provider.guard),
        ]);
    }
    table
}

/// A role is shown as `ACCOUNT/NAME`.
fn signer_cell(signing: &Signing) -> Cell {
    let name = match &signing.signer {
        Signer::Role(arn) => match arn.parse::<RoleArn>() {
            Ok(role) => format!(
                "{}/{}",
                role.identity().account(),
                role.identity().short_name()
            ),
            Err(_) => arn.clone(),
        },
        Signer::Job => "the job".to_owned(),
        Signer::Unknown => "unknown".to_owned(),
    };
    match signing.verdict {
        Some(Verdict::Refused) => Bad.of(format!("{name} (refused)")),
        _ => Plain.of(name),
    }
}

fn describe(method: &Method) -> &'static str {
    match method {
        Method::DataToken => "a data source's token",
        Method::EphemeralToken => "an ephemeral token",
        Method::Token => "a token",
        Method::Ekstoken => "ekstoken",
        Method::AwsCli => "aws",
        Method::Authenticator => "aws-iam-authenticator",
        Method::OtherCommand => "another command",
        Method::ClientKey => "a client key",
        Method::Password => "a password",
        Method::Kubeconfig => "a kubeconfig",
        Method::Environment => "its environment",
        Method::Unknown => "unknown",
    }
}

fn guard_cell(guard: Guarding) -> Cell {
    match guard {
        Guarding::Guarded => Good.of("yes"),
        Guarding::JobVariables => Warning.of("if the job declares a role"),
        Guarding::Unknown => Warning.of("unknown"),
        Guarding::Unguarded => Bad.of("no"),
        Guarding::NotEks => Plain.of("not EKS"),
    }
}
