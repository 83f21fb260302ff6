//! The links between a session's entries, and what can be read through them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeBounds;

use pinion_types::{Message, Object, Usage};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::header::timestamp;
use crate::ids::Ids;
use crate::lanes::{LaneId, LaneRecord, Lanes};
use crate::{Body, Entry, EntryUsage, Header, Kind, Link, Log, NodeId, Position, Record, Result};

struct Node {
    parent: Option<NodeId>,
    kind: Kind,
    record: Option<Record>,
    lane: LaneId,
    position: Position,
}

/// A session's entries, and its only writer.
pub struct Tree {
    log: Box<dyn Log>,
    nodes: Vec<Node>,
    ids: Ids,
    /// The lines of the last nodes. A session is not worth saving until the user has said something.
    unsaved: VecDeque<String>,
    damaged: BTreeSet<Position>,
    /// An entry may be missing just before each of these. The last can be one that is still to come.
    gaps: Vec<NodeId>,
    warn: Box<dyn Fn(String) + Send>,
    pub(crate) lanes: Lanes,
    /// What the first so many entries have cost.
    spent: (usize, Usage),
    last_info: Option<NodeId>,
}

impl Tree {
    /// Reads the links of what `log` holds.
    pub fn load(mut log: Box<dyn Log>) -> Result<Self> {
        let (mut nodes, mut ids, mut damaged, mut gaps) = (Vec::new(), Ids::default(), BTreeSet::new(), Vec::new());
        log.scan(&mut |position, link| {
            let Some(Link { kind, id, parent_id, custom_type }) = link else {
                damaged.insert(position);
                gaps.push(NodeId(nodes.len() as u32));
                return;
            };
            // Only earlier entries count as parents, so there can be no cycle. If the parent's line is
            // damaged or gone, the entry before it is the best guess and keeps the history in one piece.
            let bridge = || {
                if damaged.is_empty() {
                    damaged.insert(position);
                }
                gaps.push(NodeId(nodes.len() as u32));
                last_of(&nodes)
            };
            let previous = last_of(&nodes).filter(|last| parent_id.as_deref() == Some(ids.get(*last)));
            let parent = previous.or_else(|| parent_id.and_then(|id| ids.index().find(&id).or_else(bridge)));
            ids.push(&id);
            let record = custom_type.as_deref().and_then(Record::of);
            nodes.push(Node { parent, kind, record, lane: LaneId::default(), position });
        })?;
        ids.index();
        let (warn, (unsaved, lanes, spent, last_info)) = (Box::new(drop), Default::default());
        let mut tree = Self { log, nodes, ids, unsaved, damaged, gaps, warn, lanes, spent, last_info };
        for node in tree.nodes() {
            let named = if tree.record(node) == Some(Record::Lane) { tree.data(node)? } else { None };
            tree.take_in(node, named);
        }
        Ok(tree)
    }

    /// Sets who is told of what the store had to mend. `warn` must not use the tree.
    pub fn on_warning(&mut self, warn: impl Fn(String) + Send + 'static) {
        self.warn = Box::new(warn);
    }

    fn forward_warning(&mut self) {
        self.log.take_warning().into_iter().for_each(&self.warn);
    }

    /// Notes what a new entry means for the lanes and the name.
    fn take_in(&mut self, node: NodeId, named: Option<LaneRecord>) {
        self.last_info = Some(node).filter(|_| self.kind(node) == Kind::SessionInfo).or(self.last_info);
        let lane = match named {
            Some(LaneRecord { name }) => self.lanes.named(&name),
            None => self.lane_of(self.parent(node)),
        };
        self.nodes[node.0 as usize].lane = lane;
        self.lanes.set_head(lane, node);
    }

    pub(crate) fn lane_of(&self, node: Option<NodeId>) -> LaneId {
        node.map(|node| self.node(node).lane).unwrap_or_default()
    }

    /// Each lane that has an entry, with its head. [`MAIN_LANE`](crate::MAIN_LANE) comes first.
    pub fn lanes(&self) -> impl Iterator<Item = (&str, NodeId)> {
        self.lanes.heads.iter().filter_map(|(name, head)| Some((name.as_str(), (*head)?)))
    }

    /// Every entry, in the order they were added. So a parent comes before its children.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// Returns an entry's parent, or `None` for a root.
    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.node(node).parent
    }

    /// What an entry is for, if it is one of pinion's own. A view of the tree leaves those out.
    pub fn record(&self, node: NodeId) -> Option<Record> {
        self.node(node).record
    }

    /// Returns `node`, or its nearest ancestor that is none of pinion's own records.
    pub fn shown(&self, node: Option<NodeId>) -> Option<NodeId> {
        self.ancestry(node).find(|node| self.record(*node).is_none())
    }

    /// The session's header.
    pub fn header(&self) -> &Header {
        self.log.header()
    }

    /// Where the session is, or will be.
    pub fn location(&self) -> &str {
        self.log.location()
    }

    /// Whether the store holds any of it yet.
    pub fn is_saved(&self) -> bool {
        self.saved() > 0
    }

    /// How many lines have turned out to be unreadable or missing. They are skipped, and left as they are.
    pub fn damaged_lines(&self) -> usize {
        self.damaged.len()
    }

    /// The entry that was added last.
    pub fn last(&self) -> Option<NodeId> {
        last_of(&self.nodes)
    }

    /// The entry with this id.
    pub fn find(&self, id: &str) -> Option<NodeId> {
        self.ids.find(id)
    }

    /// An entry's id.
    pub fn id(&self, node: NodeId) -> &str {
        self.ids.get(node)
    }

    /// An entry's type.
    pub fn kind(&self, node: NodeId) -> Kind {
        self.node(node).kind
    }

    /// Lists `leaf`, its parent, and so on up to the root.
    pub fn ancestry(&self, leaf: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        std::iter::successors(leaf, |node| self.node(*node).parent)
    }

    /// An entry's line as the store holds it, with the fields that pinion does not know.
    pub fn line(&mut self, node: NodeId) -> Result<Vec<u8>> {
        match (node.0 as usize).checked_sub(self.saved()) {
            Some(waiting) => Ok(self.unsaved[waiting].clone().into_bytes()),
            None => self.log.read(self.node(node).position),
        }
    }

    /// Reads an entry from the store. `None` if its line is damaged.
    pub fn entry(&mut self, node: NodeId) -> Result<Option<Entry>> {
        let (line, position) = (self.line(node)?, self.node(node).position);
        Ok(Entry::from_json(&line).inspect_err(|_| _ = self.damaged.insert(position)).ok())
    }

    /// An entry as other programs are shown it, with a parent that is no record. `None` for a record, and if it is damaged.
    pub fn shown_entry(&mut self, node: NodeId) -> Result<Option<serde_json::Value>> {
        if self.record(node).is_some() {
            return Ok(None);
        }
        let mut fields: Option<Object> = serde_json::from_slice(&self.line(node)?).ok();
        if fields.is_none() {
            fields = self.entry(node)?.and_then(|entry| serde_json::from_str(&entry.to_json()).ok());
        }
        let parent = self.shown(self.parent(node)).map(|parent| self.id(parent));
        fields.iter_mut().for_each(|fields| _ = fields.insert("parentId".into(), parent.into()));
        Ok(fields.map(Into::into))
    }

    /// Whether damage may hide a record with a `T` among these entries, so that another would be taken for it.
    pub fn may_hide<T: DeserializeOwned>(&mut self, range: impl RangeBounds<NodeId>) -> Result<bool> {
        #[derive(Deserialize)]
        struct Holder<T> {
            #[serde(rename = "data")]
            _data: T,
        }
        if self.gaps.iter().any(|gap| range.contains(gap)) {
            return Ok(true);
        }
        for node in self.nodes().filter(|node| range.contains(node)) {
            let line = self.line(node)?;
            // A line that is only cut short hides nothing. Other damage can join the next line to it.
            let is_garbled = serde_json::from_slice::<IgnoredAny>(&line).is_err_and(|cause| !cause.is_eof());
            let is_unknown = matches!(self.kind(node), Kind::Custom | Kind::Unknown)
                && matches!(self.record(node), None | Some(Record::Other));
            if is_garbled || (is_unknown && serde_json::from_slice::<Holder<T>>(&line).is_ok()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What a `custom` entry holds. `None` if it is damaged, or holds something else.
    pub fn data<T: DeserializeOwned>(&mut self, node: NodeId) -> Result<Option<T>> {
        let Some(Body::Custom { data, .. }) = self.entry(node)?.map(|entry| entry.body) else { return Ok(None) };
        Ok(serde_json::from_value(data).ok())
    }

    /// The bookmarks. They hold for the whole tree, and the last entry on each wins.
    pub fn labels(&mut self) -> Result<BTreeMap<NodeId, String>> {
        let mut labels = BTreeMap::new();
        for node in self.nodes() {
            if self.kind(node) == Kind::Label
                && let Some(Body::Label { target_id, label }) = self.entry(node)?.map(|entry| entry.body)
                && let Some(target) = self.find(&target_id)
            {
                match label.filter(|label| !label.is_empty()) {
                    Some(label) => labels.insert(target, label),
                    None => labels.remove(&target),
                };
            }
        }
        Ok(labels)
    }

    /// What the user calls the session.
    pub fn name(&mut self) -> Result<Option<String>> {
        let Some(node) = self.last_info else { return Ok(None) };
        let Some(Body::SessionInfo { name }) = self.entry(node)?.map(|entry| entry.body) else { return Ok(None) };
        Ok(name.filter(|name| !name.trim().is_empty()))
    }

    /// All that was spent, on every branch. Each entry is read only the first time.
    pub fn spent(&mut self) -> Result<Usage> {
        for node in (self.spent.0 as u32..self.nodes.len() as u32).map(NodeId) {
            let usage = self.spent_in(node)?;
            self.spent.1 += usage;
            self.spent.0 += 1;
        }
        Ok(self.spent.1)
    }

    /// What one entry has cost.
    pub fn spent_in(&mut self, node: NodeId) -> Result<Usage> {
        let kind = self.kind(node);
        let spend = if EntryUsage::is_possible_in(kind) { EntryUsage::of(kind, &self.line(node)?) } else { None };
        Ok(spend.map(|spend| spend.usage).unwrap_or_default())
    }

    /// Makes what was appended survive a loss of power.
    pub fn sync(&mut self) -> Result<()> {
        self.log.sync().map(|()| self.forward_warning())
    }

    /// Adds a child of `parent`, or a root. On an error, the tree is as it was.
    pub fn append(&mut self, parent: Option<NodeId>, body: Body) -> Result<(NodeId, Entry)> {
        let parent_id = parent.map(|parent| self.id(parent).to_owned());
        let mut entry = Entry { id: self.unused_id(), parent_id, timestamp: timestamp(), body };
        if let Body::Compaction(compaction) = &mut entry.body
            && compaction.first_kept_entry_id.is_empty()
        {
            compaction.first_kept_entry_id = entry.id.clone();
        }
        let line = entry.to_json();
        let Link { kind, custom_type, .. } = Link::from_json(line.as_bytes()).expect("the line was just written");
        let begins = matches!(&entry.body, Body::Message { message } if !matches!(**message, Message::System(_)));
        let mut position = 0;
        if begins || self.saved() > 0 {
            self.flush_unsaved()?;
            position = self.log.append(&line)?;
            self.forward_warning();
        } else {
            self.unsaved.push_back(line);
        }
        let (node, record) = (NodeId(self.nodes.len() as u32), custom_type.as_deref().and_then(Record::of));
        self.ids.push(&entry.id);
        self.ids.index();
        self.nodes.push(Node { parent, kind, record, lane: LaneId::default(), position });
        let named = match &entry.body {
            Body::Custom { data, .. } if record == Some(Record::Lane) => serde_json::from_value(data.clone()).ok(),
            _ => None,
        };
        self.take_in(node, named);
        Ok((node, entry))
    }

    fn flush_unsaved(&mut self) -> Result<()> {
        while let Some(line) = self.unsaved.front() {
            let index = self.saved();
            self.nodes[index].position = self.log.append(line)?;
            self.unsaved.pop_front();
        }
        Ok(())
    }

    fn saved(&self) -> usize {
        self.nodes.len() - self.unsaved.len()
    }

    fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.0 as usize]
    }

    fn unused_id(&self) -> String {
        let random = || format!("{:08x}", getrandom::u32().expect("the system has randomness"));
        std::iter::repeat_with(random).find(|id| self.find(id).is_none()).expect("the search has no end")
    }
}

fn last_of(nodes: &[Node]) -> Option<NodeId> {
    nodes.len().checked_sub(1).map(|last| NodeId(last as u32))
}
