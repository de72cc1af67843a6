//! Points on the Earth, and shapes.

use geo::{BoundingRect, CoordsIter, Geometry, Intersects, Rect, Relate, Validation};
use wkt::TryFromWkt;

use crate::Result;
use crate::args::number;
use crate::error::{refusal, refuse};

/// The radius that Redis's geo commands use.
const EARTH_METRES: f64 = 6_372_797.560_856;
const MAX_LATITUDE: f64 = 85.051_128_78;
/// Checking that a polygon is valid takes time in the square of this.
const MAX_VERTICES: usize = 4096;

pub(crate) const UNITS: &[(&str, f64)] =
    &[("m", 1.0), ("km", 1000.0), ("mi", 1609.34), ("ft", 0.3048)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    pub fn new(longitude: f64, latitude: f64) -> Option<Self> {
        let is_on_map = longitude.abs() <= 180.0 && latitude.abs() <= MAX_LATITUDE;
        is_on_map.then_some(Self { longitude, latitude })
    }

    /// From `longitude,latitude`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = text.trim_ascii();
        let middle = memchr::memchr(b',', text).or_else(|| memchr::memchr(b' ', text))?;
        Self::new(number(&text[..middle])?, number(&text[middle + 1..])?)
    }

    pub fn metres_to(self, other: Self) -> f64 {
        let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let scale = self.latitude.to_radians().cos() * other.latitude.to_radians().cos();
        let chord = haversine(self.latitude - other.latitude)
            + scale * haversine(self.longitude - other.longitude);
        2.0 * EARTH_METRES * chord.sqrt().min(1.0).asin()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Circle {
    pub centre: Point,
    pub metres: f64,
}

impl Circle {
    pub fn latitudes(self) -> (f64, f64) {
        let reach = (self.metres / EARTH_METRES).to_degrees() + 1e-9;
        (self.centre.latitude - reach, self.centre.latitude + reach)
    }

    pub fn contains(self, point: Point) -> bool {
        self.centre.metres_to(point) <= self.metres
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Within,
    Contains,
    Intersects,
    Disjoint,
}

pub(crate) const RELATIONS: &[(&str, Relation)] = &[
    ("WITHIN", Relation::Within),
    ("CONTAINS", Relation::Contains),
    ("INTERSECTS", Relation::Intersects),
    ("DISJOINT", Relation::Disjoint),
];

/// A point or a polygon, whose edges are straight in its coordinates.
#[derive(Debug, PartialEq)]
pub(crate) struct Shape {
    geometry: Geometry,
    bounds: Rect,
}

impl Shape {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(text).trim().to_ascii_uppercase();
        // Collections nest, and the parser would follow them to any depth.
        if !text.starts_with("POINT") && !text.starts_with("POLYGON") {
            refuse!("Invalid geoshape: expected a POINT or a POLYGON");
        }
        let geometry = Geometry::<f64>::try_from_wkt_str(&text)
            .map_err(|error| refusal!("Invalid geoshape: {error}"))?;
        if geometry.coords_count() > MAX_VERTICES {
            refuse!("Invalid geoshape: more than {MAX_VERTICES} vertices");
        }
        if !geometry.coords_iter().all(|at| at.x.abs() < 1e100 && at.y.abs() < 1e100) {
            refuse!("Invalid geoshape: a coordinate is out of range");
        }
        geometry.check_validation().map_err(|error| refusal!("Invalid geoshape: {error}"))?;
        let bounds = geometry.bounding_rect().ok_or_else(|| refusal!("Invalid geoshape: empty"))?;
        Ok(Self { geometry, bounds })
    }

    pub fn vertices(&self) -> usize {
        self.geometry.coords_count()
    }

    pub fn is_near(&self, other: &Self) -> bool {
        self.bounds.intersects(&other.bounds)
    }

    pub fn is(&self, relation: Relation, other: &Self) -> bool {
        if !self.is_near(other) {
            return relation == Relation::Disjoint;
        }
        let matrix = self.geometry.relate(&other.geometry);
        match relation {
            Relation::Within => matrix.is_within(),
            Relation::Contains => matrix.is_contains(),
            Relation::Intersects => matrix.is_intersects(),
            Relation::Disjoint => matrix.is_disjoint(),
        }
    }
}
