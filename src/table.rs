//! Reports for people and for programs. Colours are always written: the output stream drops them
//! unless it is a terminal.
//!
//! No word is split, and neither is a command in backticks. One that is too long runs over, and the
//! terminal folds it without a line break, so it can still be copied.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use ekstoken_base::error::{Error, Result};
use ekstoken_base::redact::redacted_json;
use ekstoken_base::text::{displayable, wrapped};
use serde::Serialize;

/// The spaces between two columns.
const COLUMN_GAP: usize = 2;
/// With less room than this for the last column, it goes below the others.
const MIN_ROOM: usize = 45;
/// The indent of a last column that is below the others.
const STACKED_INDENT: usize = 4;

/// What a cell means, which decides its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Label,
    Good,
    Warning,
    Bad,
}

pub struct Cell {
    text: String,
    tone: Tone,
}

impl Cell {
    fn width(&self) -> usize {
        self.text.chars().count()
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_part(&self.text, out)
    }

    fn write_part(&self, text: &str, out: &mut dyn Write) -> io::Result<()> {
        let style = self.tone.style();
        write!(out, "{style}{text}{style:#}")
    }

    /// Writes it from the column `indent`, where the cursor is, and wraps it back to that column.
    fn write_wrapped(&self, indent: usize, out: &mut dyn Write) -> io::Result<()> {
        for (index, line) in lines(&self.text, indent).iter().enumerate() {
            if index > 0 {
                write!(out, "\n{:indent$}", "")?;
            }
            self.write_part(line, out)?;
        }
        Ok(())
    }
}

impl Tone {
    /// A cell in this tone. Control characters in the text are escaped.
    pub fn of(self, text: impl AsRef<str>) -> Cell {
        Cell {
            text: displayable(text.as_ref()),
            tone: self,
        }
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

/// Rows whose columns line up. The last cell of a row does not widen its column.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Adds a label and its value. An empty label continues the row above.
    pub fn field(&mut self, label: &str, value: Cell) {
        self.row([Tone::Label.of(label), value]);
    }

    /// Adds a field, if it has a value.
    pub fn show(&mut self, label: &str, tone: Tone, value: Option<String>) {
        if let Some(value) = value {
            self.field(label, tone.of(value));
        }
    }

    /// On a terminal, the last cell of each row is wrapped.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let widths = self.column_widths();
        let is_stacked = self.rows.iter().any(|row| is_cramped(row, &widths));
        for row in &self.rows {
            if let Some((last, others)) = row.split_last() {
                let indent = if is_stacked {
                    write_heading(others, &widths, out)?;
                    STACKED_INDENT
                } else {
                    write_padded(others, &widths, out)?;
                    width_of(others, &widths)
                };
                last.write_wrapped(indent, out)?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn column_widths(&self) -> Vec<usize> {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or_default();
        let mut widths: Vec<usize> = vec![0; columns];
        for row in &self.rows {
            let Some((_last, others)) = row.split_last() else {
                continue;
            };
            for (column, cell) in others.iter().enumerate() {
                widths[column] = widths[column].max(cell.width());
            }
        }
        widths
    }
}

/// The columns that a row's first cells take up, with the gap after each.
fn width_of(cells: &[Cell], widths: &[usize]) -> usize {
    widths[..cells.len()].iter().sum::<usize>() + cells.len() * COLUMN_GAP
}

/// Whether a row's last cell must be wrapped, and has too little room for that.
fn is_cramped(row: &[Cell], widths: &[usize]) -> bool {
    let Some((last, others)) = row.split_last() else {
        return false;
    };
    let room = room_after(width_of(others, widths));
    room < MIN_ROOM && room < last.width()
}

fn write_padded(cells: &[Cell], widths: &[usize], out: &mut dyn Write) -> io::Result<()> {
    for (cell, width) in cells.iter().zip(widths) {
        let padding = width - cell.width() + COLUMN_GAP;
        cell.write(out)?;
        write!(out, "{:padding$}", "")?;
    }
    Ok(())
}

/// Writes a row's first cells on a line of their own, unless they are empty, and indents the next.
fn write_heading(cells: &[Cell], widths: &[usize], out: &mut dyn Write) -> io::Result<()> {
    if let Some(last) = cells.iter().rposition(|cell| !cell.text.is_empty()) {
        write_padded(&cells[..last], widths, out)?;
        cells[last].write(out)?;
        writeln!(out)?;
    }
    write!(out, "{:STACKED_INDENT$}", "")
}

/// Writes a value as indented JSON.
pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    let json = redacted_json(value).map_err(Error::internal)?;
    writeln!(out, "{json:#}")?;
    Ok(())
}

/// The terminal's columns. It stays unset when stdout is no terminal.
static WIDTH: OnceLock<usize> = OnceLock::new();

/// Makes every report of this run wrap. Only the first call counts.
pub fn wrap_reports_at(width: usize) {
    WIDTH.get_or_init(|| width);
}

/// Writes prose that starts at the column `indent`, and ends the line.
pub fn write_paragraph(text: &str, indent: usize, out: &mut dyn Write) -> io::Result<()> {
    for line in lines(text, indent) {
        writeln!(out, "{:indent$}{line}", "")?;
    }
    Ok(())
}

/// The columns that are left to the right of `indent`.
pub fn room_after(indent: usize) -> usize {
    match WIDTH.get() {
        Some(width) => width.saturating_sub(indent),
        None => usize::MAX,
    }
}

/// The lines of a text that starts at the column `indent`.
pub fn lines(text: &str, indent: usize) -> Vec<Cow<'_, str>> {
    if WIDTH.get().is_none() {
        return vec![Cow::Borrowed(text)];
    }
    wrapped(text, room_after(indent))
}
