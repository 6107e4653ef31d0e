//! Reading the command line of a helper program.

/// How much of a command line only a shell would act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShellSyntax {
    None,
    /// It has characters such as `$` or `;`, which may also be meant as part of an argument.
    Possible,
    /// It starts with an assignment or a command of the shell itself, or has an operator such as
    /// `|` as a word of its own.
    Certain,
}

impl ShellSyntax {
    pub fn of(line: &str) -> Self {
        let unquoted = unquoted_text(line);
        let is_operator = |word: &str| matches!(word, "|" | "||" | "&&" | ";" | "<" | ">");
        if assigned_variable(line).is_some()
            || unquoted.split_whitespace().any(is_operator)
            || (cfg!(windows) && starts_with_cmd_built_in(line))
        {
            Self::Certain
        } else if unquoted.contains(|c| "|&;<>()$`~*#%\n".contains(c)) {
            Self::Possible
        } else {
            Self::None
        }
    }
}

/// Windows has no program called `echo` or `type`: they are part of `cmd.exe`.
fn starts_with_cmd_built_in(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    matches!(
        first_word.to_ascii_lowercase().as_str(),
        "call" | "echo" | "type"
    )
}

/// The line with `_` for each quoted character that a shell would leave alone.
fn unquoted_text(line: &str) -> String {
    let mut open_quote: Option<char> = None;
    let mut text = String::new();
    for character in line.chars() {
        match (open_quote, character) {
            (None, '"' | '\'') => open_quote = Some(character),
            (None, _) | (Some('"'), '$' | '`') => text.push(character),
            (Some(quote), _) if quote == character => open_quote = None,
            (Some(_), _) => text.push('_'),
        }
    }
    text
}

/// The `NAME` of a text that starts with `NAME=`.
pub fn assigned_variable(text: &str) -> Option<&str> {
    let (name, _) = text.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(name)
}

/// Splits a command as the AWS CLI does on this system. `None` if a quote is not closed.
pub fn split(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) {
        split_windows(line)
    } else {
        split_posix(line)
    }
}

// Private-use characters, which stand in for those that shlex must not treat as special.
const HIDDEN_HASH: &str = "\u{e000}";
const HIDDEN_APOSTROPHE: &str = "\u{e001}";

/// Splits a command as the AWS CLI does on Unix: like a shell, except that `#` starts no comment.
fn split_posix(line: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(&line.replace('#', HIDDEN_HASH))?;
    for word in &mut words {
        *word = word.replace(HIDDEN_HASH, "#");
    }
    Some(words)
}

/// Splits a command as the AWS CLI does on Windows: only `"` quotes, and `\` escapes only `"`.
fn split_windows(line: &str) -> Option<Vec<String>> {
    let line = line
        .replace('\\', r"\\")
        .replace(r#"\\""#, r#"\""#)
        .replace('\'', HIDDEN_APOSTROPHE);
    let mut words = split_posix(&line)?;
    for word in &mut words {
        *word = word.replace(HIDDEN_APOSTROPHE, "'");
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_with_no_shell() {
        assert_eq!(
            split_posix("'my tool' #1 $HOME a\\ b;c").unwrap(),
            ["my tool", "#1", "$HOME", "a b;c"]
        );
        assert_eq!(
            split_windows(r#""C:\Program Files\a.exe" C:\it's \"q"#).unwrap(),
            [r"C:\Program Files\a.exe", r"C:\it's", "\"q"]
        );
        assert_eq!(split_posix("a 'b"), None);
    }

    #[test]
    fn shell_syntax_counts_only_outside_quotes() {
        for (line, syntax) in [
            ("otp --name=a b", ShellSyntax::None),
            ("sh -c 'a | b $c'", ShellSyntax::None),
            ("otp \"$NAME\"", ShellSyntax::Possible),
            ("otp a|b", ShellSyntax::Possible),
            ("otp 'a' | cut -c5-", ShellSyntax::Certain),
            ("A=b otp", ShellSyntax::Certain),
        ] {
            assert_eq!(ShellSyntax::of(line), syntax, "{line}");
        }
    }
}
