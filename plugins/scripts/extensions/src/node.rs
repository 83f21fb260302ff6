//! The user's Node.js as the engine, in an OS sandbox that is made from the extension's grants.
//!
//! It runs the same JavaScript as QuickJS does, and makes the same requests of this side. They travel in frames: a
//! kind, the lengths of a text and of some bytes, and then those two.

use std::rc::Rc;

use pinion_quickjs::Reply;
use pinion_sdk::concurrent::process::{Child, Command, Event};
use pinion_sdk::concurrent::spawn;
use pinion_sdk::log::{Level, log};
use pinion_sdk::script;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::fault::Fault;
use crate::modules::Modules;

const HEAD_BYTES: usize = 9;
const MAX_LAST_WORDS: usize = 2000;
/// The frames get descriptors of their own, so that nothing that the extension prints can spoil them.
const LAUNCH: &str = r#"command -v node >/dev/null || exit 127; exec node -e "$0" 3<&0 4>&1 </dev/null >&2"#;
/// The exit code with which the launch says that there is no Node.js, or one that is too old.
const NO_NODE: i32 = 127;

/// The kinds of frame that go to Node.js.
#[derive(Clone, Copy)]
enum Kind {
    Message,
    MessageWithBytes,
    Text,
    Bytes,
    Fault,
}

fn frame(kind: Kind, text: &str, bytes: &[u8]) -> Vec<u8> {
    let lengths = [text.len(), bytes.len()].map(|length| (length as u32).to_le_bytes());
    [&[kind as u8], lengths.as_flattened(), text.as_bytes(), bytes].concat()
}

/// Takes the first frame out of `buffer`, if all of it is there.
fn take_frame(buffer: &mut Vec<u8>) -> Option<(String, Vec<u8>)> {
    let length = |at| Some(u32::from_le_bytes(*buffer.get(at..)?.first_chunk()?) as usize);
    let text_end = HEAD_BYTES.checked_add(length(1)?)?;
    let end = text_end.checked_add(length(5)?)?;
    let bytes = buffer.get(text_end..end)?.to_vec();
    let text = String::from_utf8_lossy(&buffer[HEAD_BYTES..text_end]).into_owned();
    buffer.drain(..end);
    Some((text, bytes))
}

/// The way to a running Node.js.
pub struct Node(mpsc::UnboundedSender<Vec<u8>>);

/// What a process has written and nobody has dealt with.
#[derive(Default)]
struct Unread {
    frames: Vec<u8>,
    last_words: String,
}

impl Unread {
    /// An error is the exit code.
    async fn next_request(&mut self, child: &Child) -> Result<(String, Vec<u8>), i32> {
        loop {
            if let Some(request) = take_frame(&mut self.frames) {
                return Ok(request);
            }
            match child.next(None).await {
                Event::Stdout(bytes) => self.frames.extend(bytes),
                Event::Stderr(bytes) => self.note(&bytes),
                Event::Exited(code) => {
                    while let Event::Stderr(bytes) = child.next(Some(50)).await {
                        self.note(&bytes);
                    }
                    return Err(code);
                }
                Event::Finished | Event::Idle => return Err(1),
            }
        }
    }

    fn note(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        log(Level::Debug, text.trim_end());
        self.last_words += &text;
        self.last_words
            .drain(..self.last_words.ceil_char_boundary(self.last_words.len().saturating_sub(MAX_LAST_WORDS)));
    }

    fn ending(&self, code: i32) -> String {
        format!("its Node.js process exited with code {code}. {}", self.last_words.trim())
    }
}

impl Node {
    /// Returns `None` if the user has no Node.js that can do it. An error is the end of a sentence.
    pub async fn start(
        modules: &Modules,
        answer: impl Fn(&str, Vec<u8>) -> Result<Reply, Fault> + 'static,
        fail: impl FnOnce(String) + 'static,
    ) -> Result<Option<Self>, String> {
        let boot = format!("{}({{}}, require)", modules.code("engine-node/boot", false)?);
        let command = Command {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), LAUNCH.into(), boot],
            // Node's own HTTP clients then find the sandbox's way out.
            env: vec![("NODE_USE_ENV_PROXY".into(), "1".into())],
            cwd: None,
            pipe_stdin: true,
            merge_stderr: false,
        };
        let child = Rc::new(script::spawn_isolated(command).await.map_err(|error| error.message)?);
        let mut unread = Unread::default();
        let mut request = match unread.next_request(&child).await {
            Ok(request) => request,
            Err(NO_NODE) => return Ok(None),
            Err(code) => return Err(unread.ending(code)),
        };
        let (sender, mut frames) = mpsc::unbounded_channel();
        let (replies, input) = (sender.clone(), child.clone());
        let writing = async move {
            while let Some(frame) = frames.recv().await {
                _ = input.write(frame).await;
            }
        };
        let answering = async move {
            loop {
                _ = replies.send(match answer(&request.0, request.1) {
                    Ok(Reply::Text(text)) => frame(Kind::Text, &text, &[]),
                    Ok(Reply::Bytes(bytes)) => frame(Kind::Bytes, "", &bytes),
                    Err(Fault(code, message)) => frame(Kind::Fault, &format!("{code} {message}"), &[]),
                });
                request = match unread.next_request(&child).await {
                    Ok(request) => request,
                    Err(code) => return fail(unread.ending(code)),
                };
            }
        };
        spawn(writing).detach();
        spawn(answering).detach();
        Ok(Some(Self(sender)))
    }

    pub fn deliver(&self, message: &Value, bytes: Option<Vec<u8>>) {
        let kind = if bytes.is_some() { Kind::MessageWithBytes } else { Kind::Message };
        _ = self.0.send(frame(kind, &message.to_string(), &bytes.unwrap_or_default()));
    }
}
