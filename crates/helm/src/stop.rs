//! Ending the provider, and getting a message past it to the user.

use std::io;

use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal;
use ekstoken_base::text::displayable;
use ekstoken_guard::is_provider;

use crate::provider::Provider;

/// Shows `reason`, then ends the provider.
pub fn stop(provider: &Provider, reason: &str) -> io::Result<()> {
    let text = format!(
        "{reason} Stopping the helm provider, which would otherwise drop its releases from state.\n"
    );
    show(provider, &text);
    provider.process().kill()
}

/// Repeats a warning on Terraform's stderr, where that is possible, if a provider hides ours.
pub fn tell_terraform(message: &str, host: &Host) {
    let ancestors = host.ancestors().iter();
    let mut from_provider = ancestors.skip_while(|process| process.running(is_provider).is_none());
    if let Some(terraform) = from_provider.nth(1) {
        let line = format!("ekstoken: {}\n", displayable(message));
        let _ = terminal::write_to_stderr_of(terraform.id(), &line);
    }
}

/// A dead provider prints nothing, so the reason needs another way out.
fn show(provider: &Provider, text: &str) {
    // Whatever started the provider is Terraform, even under a name that we do not know.
    if let Some(terraform) = provider.parent()
        && terminal::write_to_stderr_of(terraform.id(), text).is_ok()
    {
        return;
    }
    // Terraform prints a dead provider's stderr from a line that starts this way. OpenTofu 1.11
    // does not, so the terminal is tried as well.
    let _ = terminal::write_to_stderr_of(provider.process().id(), &format!("\npanic: {text}"));
    let _ = terminal::write_to_terminal(text);
}
