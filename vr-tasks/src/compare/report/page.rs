//! The report as one page, which loads nothing and runs nothing. `maud` escapes all its text.

use std::io;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::table::Table;
use super::{Block, Report, printable};

pub(super) fn of(report: &Report) -> io::Result<Markup> {
    let title = printable(&report.title);
    Ok(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                @for block in &report.blocks {
                    @match block {
                        Block::Heading(text) => h2 { (text) },
                        Block::Text(text) | Block::Remark(text) => p { (words(text)) },
                        Block::Table(cells) => (table(cells)),
                        Block::Figures(figures) => div.figures {
                            @for figure in figures {
                                figure { (figure.svg()?) figcaption { (figure.caption) } }
                            }
                        },
                    }
                }
                footer { "Written by vr " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    })
}

fn table(Table { header, rows, is_prose }: &Table) -> Markup {
    html! {
        div.scroll {
            table.prose[*is_prose] {
                thead { tr { @for name in header { th scope="col" { (name) } } } }
                tbody {
                    @for row in rows {
                        tr { @for (name, cell) in header.iter().zip(row) {
                            td data-name=(name) { span { (words(cell)) } }
                        } }
                    }
                }
            }
        }
    }
}

/// Text whose numbers stay whole, as a browser would break 1e-9 after its minus.
fn words(text: &str) -> Markup {
    let is_number = |word: &str| word.trim_matches(['[', ']', ',', '.']).parse::<f64>().is_ok();
    html! {
        @for word in printable(text).split_inclusive(' ') {
            @let bare = word.trim_end();
            @if bare.contains("e-") && is_number(bare) {
                span.whole { (bare) } (word[bare.len()..])
            } @else {
                (word)
            }
        }
    }
}
