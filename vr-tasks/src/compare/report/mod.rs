//! Results as people read them: on a terminal, as a page, and as figures and tables in files.

mod axis;
pub(crate) mod figure;
mod page;
pub(crate) mod race;
pub(crate) mod table;

use std::path::Path;
use std::{fmt, fs};

use figure::Figure;
use table::Table;

use crate::{TaskError, check_output, write_atomically};

/// The name of the page among a report's files.
const PAGE: &str = "report.html";

/// Tables, figures and their data. Printing it gives the tables.
#[derive(Debug, Clone, Default)]
pub struct Report {
    pub(crate) title: String,
    pub(crate) blocks: Vec<Block>,
    /// Each is written as `NAME.csv`.
    pub(crate) sheets: Vec<(String, Table)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Block {
    Heading(String),
    /// Shown only on the page.
    Text(String),
    /// Shown on the terminal too.
    Remark(String),
    Table(Table),
    Figures(Vec<Figure>),
}

impl Report {
    /// The name of the page that [`write`](Self::write) makes.
    pub const PAGE: &str = PAGE;

    /// Makes `folder`, and refuses it before any work is done if it cannot be written, or if it
    /// holds one of the `inputs` that a report might replace.
    pub fn check_folder(folder: &Path, inputs: &[&Path]) -> Result<(), TaskError> {
        fs::create_dir_all(folder).map_err(TaskError::io(folder))?;
        let names = [PAGE, "traces.csv", "tuning.csv", "ranking.csv"];
        names.iter().try_for_each(|name| check_output(&folder.join(name), inputs))
    }

    /// Writes one self-contained page, each figure as SVG and the data as CSV into `folder`.
    pub fn write(&self, folder: &Path) -> Result<(), TaskError> {
        fs::create_dir_all(folder).map_err(TaskError::io(folder))?;
        for (name, sheet) in &self.sheets {
            write_atomically(&folder.join(format!("{name}.csv")), |file| sheet.write_csv(file))?;
        }
        for block in &self.blocks {
            let Block::Figures(figures) = block else { continue };
            for figure in figures {
                let path = folder.join(format!("{}.svg", figure.name));
                write_atomically(&path, |file| file.write_all(figure.svg()?.0.as_bytes()))?;
            }
        }
        write_atomically(&folder.join(PAGE), |file| file.write_all(page::of(self)?.0.as_bytes()))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", printable(&self.title))?;
        // A heading is printed only once something stands under it.
        let mut heading = None;
        for block in &self.blocks {
            let text = match block {
                Block::Heading(text) => {
                    heading = Some(text);
                    continue;
                }
                Block::Remark(text) => textwrap::fill(&printable(text), table::WIDTH) + "\n",
                Block::Table(table) => table.to_string(),
                Block::Text(_) | Block::Figures(_) => continue,
            };
            if let Some(heading) = heading.take() {
                writeln!(formatter, "\n== {heading}")?;
            }
            write!(formatter, "\n{text}")?;
        }
        Ok(())
    }
}

/// Control characters would steer a terminal, and are not allowed in XML.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
