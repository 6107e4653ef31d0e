//! Saying where a refused identity's credentials came from.
//!
//! The job may be running as the right role while a saved plan replays the planner's credentials.

use ekstoken_base::error::Error;
use ekstoken_guard::Job;

use crate::Broker;
use crate::aws::Origin;

/// `origins` lead from the source of the credentials to the role that would sign.
pub fn with_origins(mut refusal: Error, origins: &[&Origin], broker: &Broker, job: &Job) -> Error {
    let mut names: Vec<String> = origins.iter().map(ToString::to_string).collect();
    names.dedup();
    refusal.cause += &format!("; its credentials come from {}", names.join(", then "));

    let mut variables = origins
        .iter()
        .filter_map(|origin| variable_behind(origin, broker));
    if let Some(variable) = variables.find(|name| job.is_set_by_module(name)) {
        refusal.cause += &format!(", and it is the module that sets {variable}, not the job");
        refusal.remedy =
            format!("Take {variable} out of the module, since a saved plan replays it");
    }
    refusal
}

fn variable_behind(origin: &Origin, broker: &Broker) -> Option<&'static str> {
    match (origin, &broker.settings().chosen_by) {
        (Origin::Variable(name), _) | (Origin::Profile { .. }, Origin::Variable(name)) => {
            Some(name)
        }
        _ => None,
    }
}
