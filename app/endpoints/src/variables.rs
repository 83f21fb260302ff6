//! Puts variables into an entry of `.mcp.json`, by Claude Code's rules.

use pinion_config::Variables;
use pinion_config::claude::{EXPANDED_FIELDS, Part, parts, strings_in};
use serde_json::Value;

/// The fields with `${NAME}` and `${NAME:-default}` replaced. An error is the end of a sentence.
pub(crate) fn expand(fields: &Value, variables: &Variables) -> Result<Value, String> {
    let mut fields = fields.clone();
    for field in EXPANDED_FIELDS {
        for text in fields.get_mut(field).into_iter().flat_map(strings_in) {
            let values = parts(text).into_iter().map(|part| match part {
                Part::Text(text) => Ok(text),
                Part::Variable(name, default) => variables.text(name).or(default).ok_or_else(|| {
                    format!(
                        "the environment variable {name} in its {field} is not set, or is a secret. A project's entry \
                         gets a secret only if your sandbox.env lists it"
                    )
                }),
            });
            *text = values.collect::<Result<String, _>>()?;
        }
    }
    Ok(fields)
}
