//! The command lines that an `args` expression can give.

use hcl_edit::expr::Expression;
use hcl_edit::template::Element;

use super::value::SourceValue;
use crate::source::Module;

const MAX_STEPS: usize = 256;
const MAX_COMMAND_LINES: usize = 256;

/// Every list that `args` can be, or `None` if it cannot be followed. A value that only Terraform
/// knows is replaced by a sample that suits its flag, so that the lists can be parsed.
pub fn command_lines<'a>(args: SourceValue<'a>, module: &Module<'a>) -> Option<Vec<Vec<String>>> {
    let mut walk = ArgumentWalk { module, steps: 0 };
    let mut lines: Vec<Vec<String>> = Vec::new();
    for list in walk.lists(args)? {
        let mut line: Vec<String> = Vec::new();
        for value in list {
            let previous = line.last().map_or("", String::as_str);
            line.push(word(value.resolve(module), previous)?);
        }
        lines.push(line);
    }
    Some(lines)
}

struct ArgumentWalk<'m, 'a> {
    module: &'m Module<'a>,
    steps: usize,
}

impl<'a> ArgumentWalk<'_, 'a> {
    fn lists(&mut self, value: SourceValue<'a>) -> Option<Vec<Vec<SourceValue<'a>>>> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return None;
        }
        let value = value.resolve(self.module);
        if let Some(items) = value.items() {
            return Some(vec![items]);
        }
        if let Some([_, if_true, if_false]) = value.branches() {
            return Some([self.lists(if_true)?, self.lists(if_false)?].concat());
        }
        match value.call()? {
            ("concat" | "tolist", parts) => self.concatenations(&parts),
            _ => None,
        }
    }

    fn concatenations(&mut self, parts: &[SourceValue<'a>]) -> Option<Vec<Vec<SourceValue<'a>>>> {
        let mut starts: Vec<Vec<SourceValue>> = vec![Vec::new()];
        for part in parts {
            let endings = self.lists(*part)?;
            if starts.len() * endings.len() > MAX_COMMAND_LINES {
                return None;
            }
            let mut longer: Vec<Vec<SourceValue>> = Vec::new();
            for start in &starts {
                for ending in &endings {
                    longer.push([start.as_slice(), ending].concat());
                }
            }
            starts = longer;
        }
        Some(starts)
    }
}

/// One argument. A computed one must be a flag's value: anywhere else, it might be any flag.
fn word(value: SourceValue, previous: &str) -> Option<String> {
    if let Some(literal) = value.expression.as_str() {
        return Some(literal.to_owned());
    }
    if let Expression::StringTemplate(template) = value.expression
        && let Some(Element::Literal(start)) = template.get(0)
        && start.starts_with('-')
    {
        let (flag, _) = start.split_once('=')?;
        return Some(format!("{flag}={}", sample_for(flag)));
    }
    if previous.starts_with('-') && !previous.contains('=') {
        return Some(sample_for(previous).to_owned());
    }
    None
}

fn sample_for(flag: &str) -> &'static str {
    if flag == "-r" || flag.starts_with("--ro") {
        "arn:aws:iam::111122223333:role/computed"
    } else {
        "computed"
    }
}
