//! Which values are secret, and where they are masked.

use std::path::Path;

use pinion_secrets::Variable;
use serde_json::json;

use pinion_secrets::Stream;
use pinion_types::OutputMasker;

use crate::rig::{KEY, Rig};

#[test]
fn a_secret_is_known_by_its_name_or_its_shape() {
    for (line, masked) in [
        ("export API_TOKEN = 'abc' # mine", "export API_TOKEN = '[secret:API_TOKEN]' # mine"),
        ("apiKey=1234", "apiKey=[secret:apiKey]"),
        (r#"DB_PASS="a\"b\\c""#, r#"DB_PASS="[secret:DB_PASS]""#),
        ("# OLD_KEY=planted-0123456789", "# OLD_KEY=[secret:OLD_KEY]"),
        ("SECRET=/k3Jd9/xQ2mZp7LwR4tYb8NcV1", "SECRET=[secret:SECRET]"),
        ("MAPS=AIzaMadeUpForThisTestOnly", "MAPS=[secret:MAPS]"),
        ("SIGNER=k3Jd9xQ2mZp7LwR4tYb8NcV1", "SIGNER=[secret:SIGNER]"),
        ("DB=postgres://app:app@db:5432/app", "DB=postgres://app:[secret:DB.password]@db:5432/app"),
        ("DB=redis://:p@ss/w0rd#@db", "DB=redis://:[secret:DB.password]@db"),
        ("DB=Server=db;Password=abc;Ssl=true", "DB=Server=db;Password=[secret:DB.Password];Ssl=true"),
        ("FEED=https://a.example/v1?api_key=abc&n=1", "FEED=https://a.example/v1?api_key=[secret:FEED.api_key]&n=1"),
        ("HOOK=https://a.example/T01/k3Jd9xQ2mZp7LwR4tYb8NcV1", "HOOK=https://a.example/T01/[secret:HOOK.path]"),
        (r#"APP={"region":"eu","token":"abc"}"#, r#"APP={"region":"eu","token":"[secret:APP.token]"}"#),
        ("KEY=\"one\r\n\r\ntwo\"", "KEY=\"[secret:KEY.1]\r\n\r\n[secret:KEY.3]\""),
        ("WEBHOOK_URL=https://a.example/T01/abc", "WEBHOOK_URL=[secret:WEBHOOK_URL]"),
        ("KEY=one\nKEY=two", "KEY=[secret:KEY]\nKEY=[secret:KEY.v2]"),
        ("A_KEY=planted-01234\nB_KEY=planted-01234", "A_KEY=[secret:A_KEY]\nB_KEY=[secret:B_KEY]"),
    ] {
        assert_eq!(Rig::new(line).mask(line), masked);
    }
}

#[test]
fn settings_stay_visible() {
    let settings = "PORT=3000\nNODE_ENV=production\nAUTH_ENABLED=true\nUSE_AUTH=basic\nTOKEN_TTL=3600\nMAX_TOKENS=4096\n\
        AUTH_URL=http://localhost:3000/api/auth\nTLS_KEY=./certs/key.pem\nSSH_AUTH_SOCK=/tmp/ssh-Xk3/agent.1\nAPI_KEY=\n\
        SECRET=${OTHER}\nMODEL=claude-3-5-sonnet-20241022\nBUCKET=my-company-uploads-prod-2024\nCACHE_KEY=user_profile_cache\n\
        GIT_SHA=3f786850e387550fdab836ed7e6dc881de23001b\nDB=postgres://app@db/app\nCDN=https://a.example:8443/@scope/name\n\
        # Token: ask the admin\n";
    assert_eq!(Rig::new(settings).mask(settings), settings);
}

#[test]
fn a_short_or_common_value_is_masked_only_as_its_variables_value() {
    let rig = Rig::new("DB_PASSWORD=postgres\nJWT_SECRET=changeme123\nAPI_KEY=your-api-key-here\nPIN_CODE_KEY=42\n");
    let source = "import postgres from 'postgres'; // changeme123, your-api-key-here\nlet n = 42; USER=postgres\n\
        OLD_DB_PASSWORD=postgres DB_PASSWORD=postgres.password DB_PASSWORD == postgres PIN_CODE_KEY=421";
    assert_eq!(rig.mask(source), source);
    for form in ["DB_PASSWORD=%", "declare -x DB_PASSWORD=\"%\"", "{ DB_PASSWORD: '%' }", r#"{\"DB_PASSWORD\":\"%\"}"#]
    {
        assert_eq!(rig.mask(&form.replace('%', "postgres")), form.replace('%', "[secret:DB_PASSWORD]"));
    }
}

#[test]
fn any_other_value_is_masked_wherever_it_stands() {
    for value in ["hunter22", "Tr0ub4dor&3", "super-secret-value", "correct horse", "XkfjQpzmWbTr", "qwhzkplmvbnrtsdf"]
    {
        assert_eq!(Rig::new(&format!("PASSWORD='{value}'")).mask(&format!("({value})")), "([secret:PASSWORD])");
    }
}

#[test]
fn a_value_is_masked_as_programs_print_it() {
    let rig = Rig::new(
        "PASSWORD='pl\"anted/01234'\nPEM=\"-----BEGIN PRIVATE KEY-----\\nMIIEvQ0123456789\\n-----END PRIVATE KEY-----\"",
    );
    assert_eq!(rig.mask(r#"pl"anted/01234 pl\"anted/01234 pl%22anted%2F01234 "#), "[secret:PASSWORD] ".repeat(3));
    assert_eq!(
        rig.mask("-----BEGIN PRIVATE KEY-----\nMIIEvQ0123456789\n"),
        "-----BEGIN PRIVATE KEY-----\n[secret:PEM.2]\n"
    );
}

#[test]
fn data_is_masked_in_its_keys_and_by_its_keys() {
    let rig = Rig::new(&format!("DB_PASSWORD=abc\nKEY={KEY}"));
    let mut data = json!({"DB_PASSWORD": "abc", "user": "abc", KEY: [KEY, 1]});
    rig.secrets.mask_message(&mut [], Some(&mut data));
    assert_eq!(
        data,
        json!({"DB_PASSWORD": "[secret:DB_PASSWORD]", "user": "abc", "[secret:KEY]": ["[secret:KEY]", 1]})
    );
}

#[test]
fn what_is_held_back_says_nothing_of_a_value_that_commands_cannot_read() {
    let key = Variable { name: "KEY".into(), value: KEY.into(), is_key: true, is_passed: false };
    let rig = Rig::starting_in("", vec![key]);
    for guess in ["planted-0", "planted-x"] {
        let mut stream = Stream::new(&rig.secrets, &[], Path::new("/"));
        assert_eq!((stream.push(guess.as_bytes()), stream.pause()), (Vec::new(), guess.into()));
    }
    let mut stream = Stream::new(&rig.secrets, &[], Path::new("/"));
    assert_eq!([stream.push(b"planted-0"), stream.push(b"123456789\n")].concat(), b"[secret:KEY]\n");
}
