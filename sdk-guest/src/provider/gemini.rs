//! What Gemini models ask for, through whichever API they are reached.

/// What Google takes in place of a signature, for a call that the model did not make.
pub const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// Whether `id` names Gemini 3 or later. Those refuse a call that has lost its signature.
pub fn is_recent(id: &str) -> bool {
    let id = id.to_ascii_lowercase();
    let Some((_, rest)) = id.split_once("gemini-") else { return false };
    let generation = rest.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse::<u32>().ok());
    generation.map_or(id.ends_with("-latest"), |number| number >= 3)
}
