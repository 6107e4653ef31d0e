//! Writing HCL as `terraform fmt` lays it out.

use std::fmt;

use ekstoken_base::os::host::ApiVersion;

/// An expression, in HCL's own syntax.
#[derive(Clone, PartialEq, Eq)]
pub struct Expression(String);

impl Expression {
    /// An expression that we wrote. A user's text goes through [`Self::text`].
    pub fn code(code: &'static str) -> Self {
        Self(code.to_owned())
    }

    /// Text that is HCL already, such as an expression from a parsed file.
    pub fn source(source: impl Into<String>) -> Self {
        Self(source.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A string literal in which nothing is interpolated.
    pub fn text(text: &str) -> Self {
        let mut literal = String::from('"');
        let mut characters = text.chars().peekable();
        while let Some(c) = characters.next() {
            match c {
                '"' | '\\' => literal.extend(['\\', c]),
                // `${` and `%{` open a template, unless their first character is doubled.
                '$' | '%' if characters.peek() == Some(&'{') => literal.extend([c, c]),
                _ if c.is_control() => literal.push_str(&format!("\\u{:04x}", u32::from(c))),
                _ => literal.push(c),
            }
        }
        literal.push('"');
        Self(literal)
    }

    pub fn list(items: Vec<Self>) -> Self {
        let items: Vec<String> = items.into_iter().map(|item| item.0).collect();
        Self(format!("[{}]", items.join(", ")))
    }

    pub fn function_call(function: &'static str, argument: Self) -> Self {
        Self(format!("{function}({})", argument.0))
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A list of arguments, some of which are there only when a condition holds.
#[derive(Default)]
pub struct Arguments(Vec<Part>);

enum Part {
    Items(Vec<Expression>),
    /// A conditional that gives a list.
    Conditional(Expression),
}

impl Arguments {
    pub fn flag(flag: &str, value: Expression) -> Self {
        Self(vec![Part::Items(vec![Expression::text(flag), value])])
    }

    pub fn push(&mut self, items: Vec<Expression>) {
        match self.0.last_mut() {
            Some(Part::Items(last)) => last.extend(items),
            _ if items.is_empty() => {}
            _ => self.0.push(Part::Items(items)),
        }
    }

    pub fn extend(&mut self, other: Self) {
        for part in other.0 {
            match part {
                Part::Items(items) => self.push(items),
                Part::Conditional(_) => self.0.push(part),
            }
        }
    }

    pub fn only_if(self, condition: &Expression) -> Self {
        self.conditional(|list| format!("{condition} ? {list} : []"))
    }

    pub fn unless(self, condition: &Expression) -> Self {
        self.conditional(|list| format!("{condition} ? [] : {list}"))
    }

    /// A list, or a `concat` with a line for each of its lists.
    pub fn into_expression(self) -> Expression {
        match self.into_lists().as_slice() {
            [] => Expression::code("[]"),
            [list] => Expression::source(list),
            lists => Expression(format!("concat(\n  {},\n)", lists.join(",\n  "))),
        }
    }

    fn conditional(self, write: impl FnOnce(&str) -> String) -> Self {
        let list = match self.into_lists().as_slice() {
            [] => return Self::default(),
            [list] if list.starts_with('[') => list.clone(),
            [conditional] => format!("({conditional})"),
            lists => format!("concat({})", lists.join(", ")),
        };
        Self(vec![Part::Conditional(Expression(write(&list)))])
    }

    fn into_lists(self) -> Vec<String> {
        let mut lists: Vec<String> = Vec::new();
        for part in self.0 {
            lists.push(match part {
                Part::Items(items) => Expression::list(items).0,
                Part::Conditional(conditional) => conditional.0,
            });
        }
        lists
    }
}

/// A block, or an attribute that holds an object: the two differ only in their head.
pub struct Block {
    /// What comes before the brace.
    head: String,
    attributes: Vec<(&'static str, Expression)>,
    inner: Option<Box<Block>>,
}

impl Block {
    pub fn new(
        head: impl Into<String>,
        attributes: impl IntoIterator<Item = (&'static str, Expression)>,
    ) -> Self {
        Self {
            head: head.into(),
            attributes: attributes.into_iter().collect(),
            inner: None,
        }
    }

    /// This block with `inner` nested in it, after its attributes.
    pub fn around(self, inner: Self) -> Self {
        Self {
            inner: Some(Box::new(inner)),
            ..self
        }
    }

    fn write(&self, margin: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{margin}{} {{", self.head)?;
        // A value of several lines ends a run of aligned attributes, and is in none.
        let is_one_line = |(_, value): &(&str, Expression)| !value.0.contains('\n');
        for run in self
            .attributes
            .chunk_by(|a, b| is_one_line(a) && is_one_line(b))
        {
            let name_widths = run.iter().map(|(name, _)| name.len());
            let width = name_widths.max().unwrap_or_default();
            for (name, Expression(value)) in run {
                let value = value.replace('\n', &format!("\n{margin}  "));
                writeln!(f, "{margin}  {name:width$} = {value}")?;
            }
        }
        if let Some(inner) = &self.inner {
            if !self.attributes.is_empty() {
                writeln!(f)?;
            }
            inner.write(&format!("{margin}  "), f)?;
        }
        writeln!(f, "{margin}}}")
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write("", f)
    }
}

/// The attributes of a provider's `exec` block.
pub fn exec_attributes(command: &str, args: Vec<Expression>) -> Vec<(&'static str, Expression)> {
    exec_attributes_of(Expression::text(command), Expression::list(args))
}

/// The same, from whole expressions.
pub fn exec_attributes_of(
    command: Expression,
    args: Expression,
) -> Vec<(&'static str, Expression)> {
    vec![
        (
            "api_version",
            Expression::text(ApiVersion::V1Beta1.as_str()),
        ),
        ("command", command),
        ("args", args),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_template() {
        assert_eq!(
            Expression::text("${a} %{b} $c \"é\\\n").0,
            r#""$${a} %%{b} $c \"é\\\u000a""#
        );
    }
}
