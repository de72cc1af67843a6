//! Recall against speed: a panel for each case, with a line for each server.

use anyhow::Result;
use plotters::prelude::*;

use super::{Row, servers_in};

/// How the names of a curve's rows start. They end with the setting that is varied.
pub const RECALL_AT: &str = "recall at EF ";
pub const SPEED_AT: &str = "speed at EF ";

const PANEL: (u32, u32) = (880, 340);
const COLOURS: [RGBColor; 4] = [
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
];

/// `None` if no case has a curve.
pub(super) fn draw(rows: &[&Row]) -> Result<Option<String>> {
    let cases = rows.chunk_by(|one, next| one.case == next.case);
    let has_curve = |case: &&[&Row]| case.iter().any(|row| row.metric.name.starts_with(RECALL_AT));
    let cases: Vec<_> = cases.filter(has_curve).collect();
    if cases.is_empty() {
        return Ok(None);
    }
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (PANEL.0, PANEL.1 * cases.len() as u32))
        .into_drawing_area();
    area.fill(&WHITE)?;
    for (rows, panel) in cases.iter().zip(area.split_evenly((cases.len(), 1))) {
        let servers = servers_in(rows);
        let curves: Vec<_> = servers.iter().map(|server| curve(rows, server)).collect();
        let (lowest, fastest) = (curves.iter().flatten())
            .fold((0.99_f64, 1.0_f64), |most, point| (most.0.min(point.0), most.1.max(point.1)));
        let mut chart = ChartBuilder::on(&panel)
            .caption(&rows[0].case, ("sans-serif", 20))
            .margin(12)
            .x_label_area_size(40)
            .y_label_area_size(70)
            .build_cartesian_2d(lowest..1.0, 0.0..fastest * 1.05)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).x_desc("recall").y_desc("queries a CPU second").draw()?;
        for ((server, curve), colour) in servers.iter().zip(curves).zip(COLOURS.iter().cycle()) {
            let style = colour.stroke_width(2);
            let line = chart.draw_series([PathElement::new(curve, style)])?;
            line.label(*server)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart.configure_series_labels().position(SeriesLabelPosition::LowerLeft).draw()?;
    }
    area.present()?;
    drop(area);
    Ok(Some(svg))
}

fn curve(rows: &[&Row], server: &str) -> Vec<(f64, f64)> {
    let column = |start| {
        let rows = rows.iter().filter(move |row| row.metric.name.starts_with(start));
        rows.filter_map(|row| row.median(server))
    };
    column(RECALL_AT).zip(column(SPEED_AT)).collect()
}
