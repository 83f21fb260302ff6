//! Limits on the shape of JSON and CBOR from outside, which are checked before any value is built.
//!
//! Parsed, a small value takes up to a hundred times its text, so a limit on bytes alone does not bound memory.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// This is more than a model can write in one reply.
pub(crate) const MAX_VALUES: usize = 250_000;
/// This is under the parsers' own limits, so that the error names the cause.
const MAX_DEPTH: usize = 120;
/// serde_json parses the string under this key as more JSON, which would go uncounted.
const RAW_VALUE_KEY: &str = "$serde_json::private::RawValue";

/// The limit that an input passes, if any, as a phrase such as `nested more than 120 levels deep`.
///
/// Reading one stops at that limit and never fails. What is malformed is left for the real parse to report.
pub struct Excess(pub Option<String>);

impl Excess {
    /// Measures JSON text.
    pub fn of_json(json: &[u8]) -> Self {
        Self::measure(&mut serde_json::Deserializer::from_slice(json), MAX_VALUES, MAX_DEPTH)
    }

    pub(crate) fn measure<'de>(input: impl Deserializer<'de>, max_values: usize, max_depth: usize) -> Self {
        let mut counter = Counter { values: 0, max_values, depth: 0, max_depth, excess: None };
        _ = counter.deserialize(input);
        Self(counter.excess)
    }
}

impl<'de> Deserialize<'de> for Excess {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self::measure(input, MAX_VALUES, MAX_DEPTH))
    }
}

struct Counter {
    values: usize,
    max_values: usize,
    depth: usize,
    max_depth: usize,
    excess: Option<String>,
}

impl Counter {
    fn refuse<E: Error>(&mut self, excess: String) -> Result<(), E> {
        Err(E::custom(self.excess.insert(excess)))
    }

    fn nest<E: Error>(&mut self, inside: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        if self.depth == self.max_depth {
            return self.refuse(format!("nested more than {} levels deep", self.max_depth));
        }
        self.depth += 1;
        inside(self).inspect(|()| self.depth -= 1)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Counter {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        if self.values == self.max_values {
            return self.refuse(format!("over the limit of {} values", self.max_values));
        }
        self.values += 1;
        input.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

/// It has to take all that a `Value` takes, or the rest of an input would go uncounted.
impl<'de> Visitor<'de> for &mut Counter {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    accept!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64), visit_str(&str));
    accept!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.nest(|counter| {
            while items.next_element_seed(&mut *counter)?.is_some() {}
            Ok(())
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.nest(|counter| {
            while let Some(key) = fields.next_key::<String>()? {
                if key == RAW_VALUE_KEY {
                    return counter.refuse(format!("not allowed to have the key {key}"));
                }
                fields.next_value_seed(&mut *counter)?;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excess(json: &str) -> Option<String> {
        Excess::of_json(json.as_bytes()).0
    }

    #[test]
    fn every_kind_of_value_counts_up_to_the_limit() {
        for item in ["0", "-1", "1.5", "null", "true", r#""\n""#, "[]", "{}"] {
            let list = |count| format!("[{}]", vec![item; count].join(","));
            assert_eq!(excess(&list(MAX_VALUES - 1)), None, "{item}");
            assert_eq!(excess(&list(MAX_VALUES)).unwrap(), "over the limit of 250000 values", "{item}");
        }
        assert!(excess(&format!("{{{}}}", vec![r#""a":0"#; MAX_VALUES].join(","))).is_some());
    }

    #[test]
    fn depth_counts_and_what_is_in_a_string_does_not() {
        let nested = |depth| r#"[{"a":"#.repeat(depth) + "0" + &"}]".repeat(depth);
        assert_eq!(excess(&nested(MAX_DEPTH / 2)), None);
        assert_eq!(excess(&nested(MAX_DEPTH / 2 + 1)).unwrap(), "nested more than 120 levels deep");
        assert_eq!(excess(&format!("{:?}", "[0,".repeat(MAX_VALUES))), None);
        assert!(excess(&format!(r#"{{"{RAW_VALUE_KEY}": "[0]"}}"#)).is_some());
    }
}
