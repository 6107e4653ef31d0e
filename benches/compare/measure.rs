//! hyperfine times each case in turn, round after round, so that drift falls on all alike.

use std::collections::BTreeMap;

use crate::rig::Rig;

pub struct Case<'a> {
    pub name: &'static str,
    pub rig: &'a Rig,
    pub command: String,
    /// In each round.
    pub runs: u32,
    /// A command to run, untimed, before each run.
    pub prepare: Option<&'static str>,
}

#[derive(Default)]
pub struct Samples {
    pub seconds: Vec<f64>,
    pub peak_bytes: u64,
    pub requests: usize,
}

pub fn measure(rounds: usize, cases: &[Case]) -> Vec<(&'static str, Samples)> {
    let mut all: Vec<_> = cases
        .iter()
        .map(|case| (case.name, Samples::default()))
        .collect();
    // The first round fills the caches, and is not counted.
    for round in 0..=rounds {
        for (
            Case {
                rig,
                command,
                runs,
                prepare,
                ..
            },
            (_, samples),
        ) in cases.iter().zip(&mut all)
        {
            let prepare = prepare
                .map(|command| format!("--prepare {command:?}"))
                .unwrap_or_default();
            rig.aws.world().calls.clear();
            rig.tool(
                "hyperfine",
                &format!("--shell none --output pipe --runs {runs} {prepare} --export-json times.json {command:?}"),
            )
            .ok();
            let result = &serde_json::from_str::<serde_json::Value>(&rig.read("times.json"))
                .unwrap()["results"][0];
            let column = |name: &str| {
                result[name]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|value| value.as_f64().unwrap())
            };
            if round > 0 {
                samples.seconds.extend(column("times"));
                samples.peak_bytes = column("memory_usage_byte")
                    .fold(samples.peak_bytes, |most, bytes| most.max(bytes as u64));
                samples.requests += rig.aws.actions().len();
            }
        }
    }
    all
}

/// Prints a row for each case, and gives the medians.
pub fn print_table(samples: &[(&'static str, Samples)]) -> BTreeMap<&'static str, f64> {
    let mut medians = BTreeMap::new();
    println!(
        "| Case | Median, ms | Peak memory, MB | Calls to AWS in each run | Runs |\n|---|---|---|---|---|"
    );
    for (
        name,
        Samples {
            seconds,
            peak_bytes,
            requests,
        },
    ) in samples
    {
        let mut sorted = seconds.clone();
        sorted.sort_by(f64::total_cmp);
        let median = *medians
            .entry(*name)
            .or_insert(sorted[sorted.len() / 2] * 1e3);
        println!(
            "| {name} | {median:.2} | {:.1} | {} | {} |",
            *peak_bytes as f64 / 1e6,
            *requests as f64 / seconds.len() as f64,
            seconds.len()
        );
    }

    medians
}
