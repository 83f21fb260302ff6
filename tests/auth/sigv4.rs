//! A signature, worked out again from AWS's description of it.

use pinion_test_support::{Reply, World};
use ring::{digest, hmac};
use serde_json::json;

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn the_signature_covers_the_path_the_headers_and_the_body() {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    let provider = json!({"baseUrl": world.server.url, "headers": {"x-team": "dark   blue"}});
    world.write("~/.pinion/models.json", json!({"providers": {"amazon-bedrock": provider}}).to_string());
    world.server.script([Reply::status(403, "{}")]);
    let mut pinion = world.command(env!("CARGO_BIN_EXE_pinion"));
    pinion.envs([("AWS_ACCESS_KEY_ID", "AKID"), ("AWS_SECRET_ACCESS_KEY", "secret"), ("AWS_REGION", "us-west-2")]);
    pinion.args(["--model", "amazon-bedrock/a.b-v1:0", "-p", "go"]).output().unwrap();

    let request = &world.server.received()[0];
    let (headers, sha256) = (&request.headers, |text: &str| hex(digest::digest(&digest::SHA256, text.as_bytes())));
    let names = "content-type;host;x-amz-content-sha256;x-amz-date;x-team";
    let lines: String =
        names.split(';').map(|name| format!("{name}:{}\n", headers[name].replace("   ", " "))).collect();
    let canonical = format!("POST\n/model/a.b-v1%253A0/converse-stream\n\n{lines}\n{names}\n{}", sha256(&request.raw));
    let scope = format!("{}/us-west-2/bedrock/aws4_request", &headers["x-amz-date"][..8]);
    let text = format!("AWS4-HMAC-SHA256\n{}\n{scope}\n{}", headers["x-amz-date"], sha256(&canonical));
    let signature = scope.split('/').chain([&*text]).fold(b"AWS4secret".to_vec(), |key, part| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().into()
    });
    let expected =
        format!("AWS4-HMAC-SHA256 Credential=AKID/{scope}, SignedHeaders={names}, Signature={}", hex(signature));
    assert_eq!(headers["authorization"], expected);
}
