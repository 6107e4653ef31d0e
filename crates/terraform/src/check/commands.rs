//! Recognising the commands that make a token, in a script or a list of arguments.

use ekstoken_args::TokenProgram;

use super::report::Method;

/// The program that a command's name or path stands for.
pub fn method_of(command: &str) -> Method {
    match TokenProgram::named(command) {
        Some(TokenProgram::Ekstoken) => Method::Ekstoken,
        Some(TokenProgram::AwsCli) => Method::AwsCli,
        Some(TokenProgram::Authenticator) => Method::Authenticator,
        None => Method::OtherCommand,
    }
}

/// The words of a script, with its quotes dropped.
pub fn words(script: &str) -> impl Iterator<Item = &str> {
    let words = script.split(|c: char| c.is_whitespace() || "\"'`(){}=".contains(c));
    words.filter(|word| !word.is_empty())
}

/// The programs in a script that make a token, or write a kubeconfig entry that does.
pub fn token_makers(script: &str) -> Vec<Method> {
    let script = script.replace("\\\r\n", " ").replace("\\\n", " ");
    let mut makers: Vec<Method> = Vec::new();
    for line in script.lines() {
        if !line.trim_start().starts_with('#') {
            makers.extend(line.split([';', '|', '&']).filter_map(token_maker));
        }
    }
    makers
}

fn token_maker(command: &str) -> Option<Method> {
    let mut program = Method::OtherCommand;
    let mut is_eks = false;
    for word in words(command) {
        match (word, program) {
            ("token", Method::Ekstoken | Method::Authenticator) => return Some(program),
            ("get-token" | "update-kubeconfig", _) if is_eks => return Some(program),
            ("eks", _) => is_eks = true,
            (_, Method::OtherCommand) => program = method_of(word),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::Method::*;
    use super::*;

    #[test]
    fn only_commands_that_make_a_token_count() {
        for (script, expected) in [
            ("aws --region r eks \\\r\n get-token", vec![AwsCli]),
            ("T=$(/bin/aws-iam-authenticator token)", vec![Authenticator]),
            ("ekstoken token; aws eks get-token", vec![Ekstoken, AwsCli]),
            ("ekstoken --profile aws eks get-token", vec![Ekstoken]),
            ("* eks update-kubeconfig", vec![OtherCommand]),
            ("# aws eks get-token\naws eks list-clusters", vec![]),
            ("aws s3 cp token s3://bucket", vec![]),
        ] {
            assert_eq!(token_makers(script), expected, "{script}");
        }
    }
}
