//! Whether a shell would do more with a command than split it into words. The Go SDK gives a
//! `credential_process` to `sh -c`, or to `cmd.exe /C` on Windows.

/// Commands that exist only inside a shell.
const BUILT_INS: [&str; 7] = ["exec", "eval", "command", ".", "source", "cd", "!"];

pub fn needs_shell(line: &str) -> bool {
    if cfg!(windows) {
        needs_cmd(line)
    } else {
        needs_sh(line)
    }
}

fn needs_cmd(line: &str) -> bool {
    line.contains(['%', '&', '|', '<', '>', '^', '\n'])
}

fn needs_sh(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    if first_word.contains('=') || BUILT_INS.contains(&first_word) {
        return true;
    }
    let mut open_quote: Option<char> = None;
    let mut previous = ' ';
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (Some(quote), _) if character == quote => open_quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`') => return true,
            (_, '\\') => {
                // Shells and word splitters disagree on these escapes.
                if matches!(characters.next(), Some('$' | '`' | '\n')) {
                    return true;
                }
            }
            (None, '"' | '\'') => open_quote = Some(character),
            (None, '~' | '#') if previous.is_whitespace() => return true,
            (None, _) if "|&;<>()*?[{\n".contains(character) => return true,
            _ => {}
        }
        previous = character;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_need_no_shell() {
        for line in ["a --b=c d~e f#g", "'a b' '$c|d' \"e;f\"", r"a\ b \;"] {
            assert!(!needs_sh(line), "{line}");
        }
        for line in [
            "cat ~/a", "a \"$B\"", "a | b", "A=b c", "exec a", "a *.json", "a 2>b", "a\nb",
        ] {
            assert!(needs_sh(line), "{line}");
        }
        assert!(needs_cmd(r"type %HOME%\a") && !needs_cmd(r#""C:\a b.exe" ~c"#));
    }
}
