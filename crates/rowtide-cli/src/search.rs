//! `rowtide search`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use rowtide::{Hit, SearchReader};
use serde_json::{Map, Value};

use crate::secrets;

pub const EXAMPLES: &str = "\
Examples:
  rowtide search index 'red chair'
  rowtide search index 'city:zurich total:[10 TO 20] created_at:>=2024-01-01' --table shop.orders
  rowtide search index '(\"red chair\" OR sofa*) -broken'
  rowtide search index '*' --limit 1000 --json";

const HEADING: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const MATCH: Style = AnsiColor::Yellow.on_default().bold();
/// How many characters of a key or a row are shown to people.
const SHOWN: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that was given to --sink tantivy:DIR
    #[arg(value_parser = secrets::folder())]
    dir: PathBuf,

    /// Words, "a phrase", column:value or column:[low TO high]; '*' matches every row
    #[arg(allow_hyphen_values = true)]
    query: String,

    /// Search only this table
    #[arg(long, value_name = "DATABASE.TABLE")]
    table: Option<String>,

    /// Show at most this many hits
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,

    /// Print each hit as a line of JSON, with the whole row
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Result<(), Box<dyn std::error::Error>> {
    let reader = SearchReader::open(options.dir)?;
    let hits = match &options.table {
        Some(table) => reader.search_table(table, &options.query, options.limit)?,
        None => reader.search(&options.query, options.limit)?,
    };
    if hits.is_empty() && !options.json {
        eprintln!("no hits");
    }
    let printed = match options.json {
        true => print(&hits, io::stdout().lock(), write_json),
        false => print(&hits, anstream::stdout().lock(), write_for_people),
    };
    match printed {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => Ok(printed.map_err(|error| format!("cannot write to standard output: {error}"))?),
    }
}

fn print(hits: &[Hit], out: impl Write, write: fn(&Hit, &mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    hits.iter().try_for_each(|hit| write(hit, &mut out))?;
    out.flush()
}

fn write_json(hit: &Hit, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, hit)?;
    writeln!(out)
}

fn write_for_people(hit: &Hit, out: &mut dyn Write) -> io::Result<()> {
    let heading = format!("{} {}", harmless(&hit.table.to_string()), summary(&hit.key));
    writeln!(out, "{HEADING}{}{HEADING:#}  {FAINT}score {:.2}{FAINT:#}", heading.trim_end(), hit.score)?;
    if hit.snippets.is_empty() {
        writeln!(out, "  {}", summary(&hit.row))?;
    }
    for snippet in &hit.snippets {
        write!(out, "  {FAINT}{}:{FAINT:#} ", harmless(&snippet.column))?;
        for (text, is_match) in snippet.parts() {
            match is_match {
                true => write!(out, "{MATCH}[{}]{MATCH:#}", harmless(text))?,
                false => write!(out, "{}", harmless(text))?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn summary(columns: &Map<String, Value>) -> String {
    let whole = columns.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ");
    match whole.char_indices().nth(SHOWN) {
        Some((end, _)) => harmless(&whole[..end]) + "…",
        None => harmless(&whole),
    }
}

/// A row's text must not steer the terminal, start a line or turn the direction of what follows.
fn harmless(text: &str) -> String {
    let shown = |c: char| match c {
        _ if c.is_whitespace() => ' ',
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(shown).collect()
}
