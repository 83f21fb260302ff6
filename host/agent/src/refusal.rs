//! Finds out which part of a history a provider refuses, by sending it again without one part after another.
//!
//! A refused request costs nothing, and the first that is accepted is the reply. So the tries go from the smallest
//! loss to the largest. Providers agree on no codes, so the words of a refusal are only hints.

use std::collections::{BTreeSet, VecDeque};

use pinion_types::{Block, Content, Message, ToolCall};

use crate::context::left_out::{LeftOut, piece_id};
use crate::context::{is_image, pieces_of};
use crate::{Context, Failure, FailureKind};

/// These set a refusal apart from a missing key or spent credit, where more tries would be for nothing.
const ABOUT_THE_REQUEST: [&str; 5] = ["400", "415", "422", "invalid", "bad request"];
const ABOUT_THINKING: [&str; 5] = ["thinking", "thought", "signature", "reasoning", "encrypted"];
const ABOUT_IMAGES: [&str; 5] = ["image", "much media", "media type", "media_type", "picture"];
const ABOUT_A_LIMIT: [&str; 6] = ["too many", "too much", "at most", "maximum", "limit", "more than"];
const ABOUT_TEXT: [&str; 5] =
    ["content management", "content exists risk", "flagged", "inappropriate content", "string too long"];
/// This many of the newest images are each tried alone.
const MAX_SINGLE_IMAGE_ATTEMPTS: usize = 8;

type Pieces = BTreeSet<String>;

/// The tries that are left for one refused request.
pub(crate) struct ReductionSearch {
    context: Context,
    has_thinking: bool,
    untried: VecDeque<LeftOut>,
    /// What the last try left out.
    pub current: LeftOut,
}

impl ReductionSearch {
    /// Returns `None` if the failure cannot be the history's fault. An overflow is first left to a compaction.
    pub fn after(failure: &Failure, context: Context, has_compacted: bool) -> Option<Self> {
        let is_refusal = match failure.kind {
            FailureKind::Fatal => {
                [ABOUT_THE_REQUEST, ABOUT_THINKING, ABOUT_IMAGES, ABOUT_TEXT].iter().any(|it| mentions(failure, it))
            }
            FailureKind::Overflow => has_compacted,
            // Some local servers answer a bad image with a server error.
            FailureKind::Transient => mentions(failure, &ABOUT_IMAGES),
            FailureKind::Auth | FailureKind::RateLimit => false,
        };
        if !is_refusal {
            return None;
        }
        let (messages, is_overflow) = (&context.messages, failure.kind == FailureKind::Overflow);
        let unanswered = messages.iter().rposition(|it| matches!(**it, Message::Assistant(_))).map_or(0, |at| at + 1);
        let (images, new_images) = (ids(messages, is_image), ids(&messages[unanswered..], is_image));
        let is_counted = is_overflow || mentions(failure, &ABOUT_A_LIMIT);

        let mut pieces = image_tries(&images, &new_images, is_counted);
        if mentions(failure, &ABOUT_TEXT) {
            // Without the user's last words, the request would be for nothing.
            let spared = usize::from(messages.last().is_some_and(|last| matches!(**last, Message::User(_))));
            pieces.insert(0, ids(&messages[unanswered..messages.len() - spared], |_| true).into_iter().collect());
        }
        let mut untried = VecDeque::new();
        for pieces in pieces.into_iter().filter(|pieces| !pieces.is_empty()) {
            let next = LeftOut { pieces, thinking: false };
            untried.extend((!untried.contains(&next)).then_some(next));
        }
        let has_thinking = failure.kind == FailureKind::Fatal && messages.iter().any(|message| thinks(message));
        if has_thinking {
            untried.push_front(LeftOut { pieces: Pieces::new(), thinking: true });
            untried.rotate_left(usize::from(mentions(failure, &ABOUT_IMAGES)));
            untried
                .extend((!images.is_empty()).then(|| LeftOut { pieces: images.into_iter().collect(), thinking: true }));
        }
        Some(Self { context, has_thinking, untried, current: LeftOut::default() })
    }

    /// The context to try after `failure`, if any is left.
    pub fn next(&mut self, failure: &Failure) -> Option<Context> {
        // Leaving out an image changes the conversation that the thinking is bound to.
        if self.has_thinking && !self.current.thinking && mentions(failure, &ABOUT_THINKING) {
            self.current.thinking = true;
            self.untried.retain(|next| !next.thinking);
            self.untried.iter_mut().for_each(|next| next.thinking = true);
        } else {
            self.current = self.untried.pop_front()?;
        }
        let mut context = self.context.clone();
        context.messages.iter_mut().for_each(|message| self.current.apply(message));
        Some(context)
    }

    /// Says what the last try left out, for the user.
    pub fn describe(&self, refusal: &Failure) -> String {
        let images = ids(&self.context.messages, is_image);
        let images = images.iter().filter(|id| self.current.pieces.contains(*id)).count();
        let counted = |count, noun| (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
        let thinking = self.current.thinking.then(|| "the model's earlier thinking".into());
        let parts = [counted(images, "image"), counted(self.current.pieces.len() - images, "text"), thinking];
        let parts = parts.into_iter().flatten().collect::<Vec<String>>().join(" and ");
        format!("{refusal} Retrying without {parts}. Nothing was removed from the session.")
    }
}

/// With too many images the oldest should go, since the model has just asked for the newest. A bad one goes alone.
fn image_tries(images: &[String], new: &[String], is_counted: bool) -> Vec<Pieces> {
    let set = |ids: &[String]| Pieces::from_iter(ids.iter().cloned());
    let kept = std::iter::successors(Some(images.len() / 2), |kept| Some(kept / 2)).take_while(|kept| *kept > 0);
    let oldest: Vec<_> = kept.map(|kept| set(&images[..images.len() - kept])).collect();
    let singles = images[images.len().saturating_sub(MAX_SINGLE_IMAGE_ATTEMPTS)..].chunks(1).map(set).collect();
    let [first, second] = if is_counted { [oldest, singles] } else { [singles, oldest] };
    [first, second, vec![set(new), set(images)]].concat()
}

fn ids(messages: &[std::sync::Arc<Message>], is_wanted: impl Fn(&Content) -> bool) -> Vec<String> {
    let pieces = messages.iter().flat_map(|message| pieces_of(message).iter().enumerate().map(move |it| (message, it)));
    pieces.filter(|(_, (_, piece))| is_wanted(piece)).map(|(message, (index, _))| piece_id(message, index)).collect()
}

fn thinks(message: &Message) -> bool {
    let Message::Assistant(reply) = message else { return false };
    reply.content.iter().any(|block| match block {
        Block::Text { signature, .. } | Block::ToolCall(ToolCall { signature, .. }) => signature.is_some(),
        Block::Thinking { .. } => true,
        Block::Unknown => false,
    })
}

fn mentions(failure: &Failure, words: &[&str]) -> bool {
    let message = failure.message.to_lowercase();
    words.iter().any(|word| message.contains(word))
}
