//! Reads models.dev's `api.json` on standard input, and prints the catalog. `scripts/catalog` runs this.

use std::error::Error;
use std::io::{self, Read, Write};

fn main() -> Result<(), Box<dyn Error>> {
    let mut json = Vec::new();
    io::stdin().read_to_end(&mut json)?;
    Ok(io::stdout().write_all(pinion_catalog::convert(&json)?.as_bytes())?)
}
