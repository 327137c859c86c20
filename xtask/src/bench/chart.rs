//! The rates to JSON, as bars.

use super::contender::Entrant;
use super::series::Series;
use crate::text::thousands;

const LEFT: f64 = 130.0;
const LONGEST_BAR: f64 = 400.0;
const PAIR_HEIGHT: usize = 56;

/// An SVG document.
pub fn draw(results: &[Series]) -> String {
    let ours = results.iter().filter(|series| series.entrant == Entrant::Stdout);
    let pairs: Vec<_> = ours.filter_map(|it| Some((it, Series::find(results, &it.race, Entrant::Debezium)?))).collect();
    let highest = pairs.iter().map(|(ours, theirs)| ours.rate().max(theirs.rate())).max().unwrap_or(1);
    let height = 44 + PAIR_HEIGHT * pairs.len();
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{height}" font-family="sans-serif" font-size="13">
<rect width="700" height="{height}" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Events a second, from MySQL to JSON</text>
"##
    );
    for (top, (ours, theirs)) in (40..).step_by(PAIR_HEIGHT).zip(pairs) {
        svg += &format!("<text x=\"12\" y=\"{}\">{}</text>\n", top + 25, ours.race);
        for (y, series, name, colour) in [(top, ours, "Rowtide", "#0b6e99"), (top + 22, theirs, "Debezium", "#999")] {
            let width = LONGEST_BAR * series.rate() as f64 / highest as f64;
            svg += &format!("<rect x=\"{LEFT}\" y=\"{y}\" width=\"{width:.0}\" height=\"19\" fill=\"{colour}\"/>\n");
            let (x, rate) = (LEFT + width + 6.0, thousands(series.rate()));
            svg += &format!("<text x=\"{x:.0}\" y=\"{}\">{name} {rate}</text>\n", y + 14);
        }
    }
    svg + "</svg>\n"
}
