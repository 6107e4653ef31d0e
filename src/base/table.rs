//! Reports for people and for programs. Colours are always written: the output stream drops them off a terminal.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::text::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Label,
    Good,
    Warning,
    Bad,
}

pub struct Cell(String, Tone);

impl Tone {
    pub fn of(self, text: impl AsRef<str>) -> Cell {
        Cell(printable(text.as_ref()).into_owned(), self)
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Label => Style::new().bold(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

/// Rows whose columns line up. The last cell of a row is free to run on.
#[derive(Default)]
pub struct Table(Vec<Vec<Cell>>);

impl Table {
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.0.push(cells.into_iter().collect());
    }

    /// A label and its value. An empty label continues the row above.
    pub fn field(&mut self, label: &str, value: Cell) {
        self.row([Tone::Label.of(label), value]);
    }

    /// A field, if it has a value.
    pub fn show(&mut self, label: &str, tone: Tone, value: Option<String>) {
        value
            .into_iter()
            .for_each(|value| self.field(label, tone.of(value)));
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let mut widths: Vec<usize> = Vec::new();
        for row in &self.0 {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, Cell(text, _)) in widths.iter_mut().zip(&row[..row.len().saturating_sub(1)])
            {
                *width = text.chars().count().max(*width);
            }
        }
        for row in &self.0 {
            for (column, Cell(text, tone)) in row.iter().enumerate() {
                let (style, gap) = (
                    tone.style(),
                    if column + 1 < row.len() {
                        widths[column] + 2 - text.chars().count()
                    } else {
                        0
                    },
                );
                write!(out, "{style}{text}{style:#}{:gap$}", "")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    Ok(writeln!(
        out,
        "{}",
        serde_json::to_string_pretty(value).map_err(Error::internal)?
    )?)
}
