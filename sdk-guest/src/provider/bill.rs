//! What a gateway says that a reply cost.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Completion, Model};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compat {
    supports_billed_cost: Option<bool>,
}

/// The cost in US dollars, from the `usage` objects of one response.
#[derive(Default)]
pub struct Bill(Option<f64>);

impl Bill {
    /// Takes the cost from `usage`, if that has all of it.
    pub fn read(&mut self, usage: &Value) {
        self.0 = dollars(usage).or(self.0);
    }

    /// Hands the cost to the host, which counts it in place of the model's prices.
    pub fn attach(self, completion: Completion, model: &Model) -> Completion {
        let is_trusted = || model.compat::<Compat>().is_ok_and(|compat| compat.supports_billed_cost != Some(false));
        let extra = self.0.filter(|_| is_trusted()).map(|dollars| json!({"billedCost": dollars}).to_string());
        Completion { extra, ..completion }
    }
}

fn dollars(usage: &Value) -> Option<f64> {
    let amount = |value: &Value| value.as_f64().filter(|dollars| *dollars >= 0.0);
    let (charged, details) = (amount(&usage["cost"])?, &usage["cost_details"]);
    match usage["is_byok"].as_bool() {
        // With the user's own key, OpenRouter charges only its fee, and the model's maker charges the rest.
        Some(true) => {
            let parts = || {
                let prompt = amount(&details["upstream_inference_prompt_cost"])?;
                Some(prompt + amount(&details["upstream_inference_completions_cost"])?)
            };
            Some(charged + amount(&details["upstream_inference_cost"]).or_else(parts)?)
        }
        Some(false) => Some(charged),
        // Other gateways say 0 for a model whose price they do not know.
        None => Some(charged).filter(|dollars| *dollars > 0.0),
    }
}

#[test]
fn only_a_whole_cost_counts() {
    let parts = json!({"upstream_inference_prompt_cost": 1, "upstream_inference_completions_cost": 2});
    for (usage, cost) in [
        (json!({"cost": 0.5}), Some(0.5)),
        (json!({"cost": 0, "is_byok": false}), Some(0.0)),
        (json!({"cost": 0.5, "is_byok": false, "cost_details": {"upstream_inference_cost": 0.5}}), Some(0.5)),
        (json!({"cost": 0.5, "is_byok": true, "cost_details": {"upstream_inference_cost": 10}}), Some(10.5)),
        (json!({"cost": 0.5, "is_byok": true, "cost_details": parts}), Some(3.5)),
        (json!({"cost": 0.5, "is_byok": true}), None),
        (json!({"cost": 0}), None),
        (json!({"cost": -1}), None),
    ] {
        assert_eq!(dollars(&usage), cost, "{usage}");
    }
}
