//! The document against a plain model, and paths against their limits.

mod documents;
mod model;
mod paths;
