//! Zalando's Fashion-MNIST, with each query's exact nearest neighbours by cosine.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::case::Case;

/// Where Debian's `dataset-fashion-mnist` puts its files.
pub const FOLDER: &str = "/usr/share/datasets/fashion-mnist";
pub const PIXELS: usize = 28 * 28;
/// How many neighbours are sought.
pub const COUNT: usize = 10;
/// Image `n` passes a filter if `n % 100` is below its share.
pub const SHARES: [usize; 3] = [100, 50, 1];

pub type Image = [u8; PIXELS];

pub struct Data {
    pub images: Vec<Image>,
    pub queries: Vec<Image>,
    /// For each query and share, the nearest images.
    truth: Vec<[Vec<usize>; 3]>,
}

impl Data {
    pub fn load(case: &Case<'_>) -> Result<Self> {
        let images = read("train", case.scaled(60_000).max(1500))?;
        let queries = read("t10k", case.scaled(1000))?;
        let dot = |a: &Image, b: &Image| -> f64 {
            a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>().into()
        };
        let norms: Vec<_> = images.iter().map(|image| dot(image, image).sqrt()).collect();
        let nearest = |query: &Image| {
            let scores = images.iter().zip(&norms).map(|(image, norm)| dot(image, query) / norm);
            let scores: Vec<_> = scores.collect();
            SHARES.map(|share| {
                let mut passing: Vec<_> = (0..images.len()).filter(|n| n % 100 < share).collect();
                passing.select_nth_unstable_by(COUNT, |&a, &b| scores[b].total_cmp(&scores[a]));
                passing[..COUNT].to_vec()
            })
        };
        Ok(Self { truth: queries.iter().map(nearest).collect(), images, queries })
    }

    /// Judges what was found for each query, among the images of `SHARES[share]`.
    pub fn point(&self, found: &[Vec<usize>], share: usize, seconds: f64) -> Point {
        let hits = found.iter().zip(&self.truth).map(|(found, truth)| {
            truth[share].iter().filter(|image| found.contains(image)).count()
        });
        let recall = hits.sum::<usize>() as f64 / (COUNT * found.len()) as f64;
        Point { recall, speed: found.len() as f64 / seconds }
    }
}

#[derive(Clone, Copy)]
pub struct Point {
    pub recall: f64,
    pub speed: f64,
}

/// The image as little-endian floats.
pub fn blob(image: &Image) -> Vec<u8> {
    image.iter().flat_map(|&pixel| f32::from(pixel).to_le_bytes()).collect()
}

/// `None` if the curve never reaches `recall`.
pub fn speed_at(curve: &[Point], recall: f64) -> Option<f64> {
    let at = curve.iter().position(|point| point.recall >= recall)?;
    let (below, above) = (curve[at.saturating_sub(1)], curve[at]);
    let along = if at == 0 { 1.0 } else { (recall - below.recall) / (above.recall - below.recall) };
    Some(below.speed * (above.speed / below.speed).powf(along))
}

/// The first `count` images of the part `train` or `t10k`.
fn read(part: &str, count: usize) -> Result<Vec<Image>> {
    const HEADER: usize = 16;
    let path = Path::new(FOLDER).join(format!("{part}-images-idx3-ubyte.gz"));
    ensure!(path.exists(), "{} is missing: install dataset-fashion-mnist", path.display());
    let bytes = Command::new("gzip").arg("-dc").arg(&path).output()?.stdout;
    let images = bytes.get(HEADER..HEADER + count * PIXELS).context("too few images")?;
    Ok(images.as_chunks().0.to_vec())
}
