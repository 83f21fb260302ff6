//! Takes the place of `js-sys`, whose imports no component can have.
//!
//! oxc links it on every wasm32 target, to date browser queries such as `last 2 years`. The translator
//! makes no such query, so no `Date` ever exists.

const UNUSED: &str = "the translator makes no browser query";

pub enum Date {}

impl Date {
    pub fn now() -> f64 {
        unreachable!("{UNUSED}")
    }

    pub fn new_0() -> Self {
        unreachable!("{UNUSED}")
    }

    pub fn set_time(&self, _: f64) {
        match *self {}
    }

    pub fn get_full_year(&self) -> u32 {
        match *self {}
    }

    pub fn get_month(&self) -> u32 {
        match *self {}
    }

    pub fn set_full_year_with_month(&self, _: u32, _: i32) -> f64 {
        match *self {}
    }
}
