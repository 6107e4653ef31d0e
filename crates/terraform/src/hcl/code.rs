//! Writing HCL as `terraform fmt` lays it out.

use std::fmt;

use ekstoken_base::os::host::ApiVersion;

/// The text of an expression.
#[derive(Clone, PartialEq, Eq)]
pub struct Code(String);

impl Code {
    /// Text that is HCL already. A user's text goes through [`Self::text`].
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

    /// A program's path. Only a leading `${path.root}`, `${path.module}` or `${path.cwd}` is
    /// interpolated.
    pub fn command(path: &str) -> Self {
        let literal = Self::text(path);
        let folders = ["${path.root}", "${path.module}", "${path.cwd}"];
        if folders.iter().any(|folder| path.starts_with(folder)) {
            return Self(literal.0.replacen("$${", "${", 1));
        }
        literal
    }

    /// An object on one line.
    pub fn object(items: &[(&str, Self)]) -> Self {
        let items: Vec<String> = items
            .iter()
            .map(|(key, value)| format!("{key} = {value}"))
            .collect();
        Self(format!("{{ {} }}", items.join(", ")))
    }

    pub fn list(items: Vec<Self>) -> Self {
        let items: Vec<String> = items.into_iter().map(|item| item.0).collect();
        Self(format!("[{}]", items.join(", ")))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A list of arguments, some of which are there only when a value is set.
#[derive(Default)]
pub struct Arguments(Vec<Part>);

enum Part {
    Items(Vec<Code>),
    /// An expression that gives a list.
    Computed(String),
}

impl Arguments {
    pub fn push(&mut self, items: Vec<Code>) {
        match self.0.last_mut() {
            Some(Part::Items(last)) => last.extend(items),
            _ if items.is_empty() => {}
            _ => self.0.push(Part::Items(items)),
        }
    }

    /// Adds a flag, unless its value turns out null or empty. The value is written only once.
    pub fn push_if_set(&mut self, flag: &str, value: &Code) {
        let list = format!("formatlist(\"{flag}=%s\", compact([{value}]))");
        self.0.push(Part::Computed(list));
    }

    /// A list, or a `concat` with a line for each of its lists.
    pub fn into_code(self) -> Code {
        match self.into_lists().as_slice() {
            [list] => Code::source(list),
            lists => Code(format!("concat(\n  {},\n)", lists.join(",\n  "))),
        }
    }

    fn into_lists(self) -> Vec<String> {
        let list = |part: Part| match part {
            Part::Items(items) => Code::list(items).0,
            Part::Computed(list) => list,
        };
        self.0.into_iter().map(list).collect()
    }
}

/// A block, or an attribute that holds an object: the two differ only in their head.
pub struct BlockCode {
    /// What comes before the brace.
    head: String,
    attributes: Vec<(&'static str, Code)>,
    inner: Option<Box<BlockCode>>,
}

impl BlockCode {
    pub fn new(
        head: impl Into<String>,
        attributes: impl IntoIterator<Item = (&'static str, Code)>,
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
        let is_one_line = |(_, value): &(&str, Code)| !value.0.contains('\n');
        for run in self
            .attributes
            .chunk_by(|a, b| is_one_line(a) && is_one_line(b))
        {
            let name_widths = run.iter().map(|(name, _)| name.len());
            let width = name_widths.max().unwrap_or_default();
            for (name, Code(value)) in run {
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

impl fmt::Display for BlockCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write("", f)
    }
}

/// The attributes of a provider's `exec` block.
pub fn exec_attributes(command: Code, args: Code) -> Vec<(&'static str, Code)> {
    vec![
        ("api_version", Code::text(ApiVersion::V1Beta1.as_str())),
        ("command", command),
        ("args", args),
    ]
}

/// A data source that runs ekstoken, and so fails the plan on a machine that lacks it. The helm
/// provider, from version 3, would take the missing plugin for releases that are gone.
pub fn presence_check(name: &str, command: Code) -> String {
    let mut program = vec![command];
    program.extend(["version", "--output", "json"].map(Code::text));
    let head = format!("data \"external\" \"{name}\"");
    let block = BlockCode::new(head, [("program", Code::list(program))]);
    format!(
        "# Fails the plan if ekstoken is missing. helm would drop its releases from the state.\n{block}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_template() {
        assert_eq!(
            Code::text("${a} %{b} $c \"é\\\n").0,
            r#""$${a} %%{b} $c \"é\\\u000a""#
        );
    }
}
