//! Numbers generated names by what the scenario's snapshots show of them.
//!
//! Recorded objects and the names that they mention form a graph, which grows with each snapshot. Names that a
//! snapshot cannot tell apart can swap numbers without changing it, so which twin is which stays open until a later
//! snapshot decides. That is why the survivors of a scale-in have the same numbers, whichever twin was deleted.

use std::collections::HashMap;
use std::fmt::Write;

use serde_json::Value;

use super::generated::{GeneratedNames, NameId, Piece};
use super::order::{Edge, Extent, Graph};

const OWN_NAME: &str = ".metadata.name";
const OWNERS: &str = ".metadata.ownerReferences";
/// Stands for a name or a suffix where only the rest of the text may count.
const NAME: char = '\u{1}';
const SUFFIX: char = '\u{2}';

#[derive(Clone, Default)]
pub(super) struct Numbering {
    graph: Graph,
    /// The graph as it was after each snapshot.
    snapshots: Vec<Extent>,
    shown: HashMap<NameId, Shown>,
}

/// A name that some snapshot mentions.
#[derive(Clone, Copy)]
struct Shown {
    vertex: usize,
    /// The first snapshot that does.
    snapshot: usize,
}

impl Numbering {
    /// Adds a title or an object to the snapshot under way.
    pub(super) fn record(&mut self, names: &GeneratedNames, group: usize, value: &Value) {
        let before = self.graph.extent();
        let vertex = self.graph.add_vertex();
        let snapshot = self.snapshots.len();
        let mut reader = Reader { numbering: self, names, mentions: 0 };
        let shape = reader.shape(value, vertex, &mut String::new());
        if reader.mentions == 0 {
            self.graph.truncate(before);
        } else {
            self.graph.keys[vertex] = format!("{snapshot:08} {group:08} {} {shape}", value["kind"]);
        }
    }

    /// Ends the snapshot under way.
    pub(super) fn finish<'a>(&mut self, names: &'a GeneratedNames) -> Placeholders<'a> {
        self.snapshots.push(self.graph.extent());
        // Each snapshot orders the names that it brought, and leaves to the next only the choice between twins.
        let mut ranks = vec![Vec::new(); self.snapshots.len()];
        ranks.push((0..self.graph.keys.len()).collect());
        for (snapshot, &extent) in self.snapshots.iter().enumerate().rev() {
            ranks[snapshot] = self.graph.ranks(extent, &ranks[snapshot + 1]);
        }

        let mut queue: Vec<_> = self.shown.iter().map(|(&id, shown)| (id, *shown)).collect();
        queue.sort_by_cached_key(|(id, shown)| {
            (shown.snapshot, nesting(names, *id, 0), ranks[shown.snapshot][shown.vertex])
        });
        let mut placeholders = Placeholders { names, texts: HashMap::new() };
        let mut counters = HashMap::new();
        for (id, _) in queue {
            let prefix = placeholders.text(names.prefix(id));
            let number = counters.entry(prefix.clone()).and_modify(|number| *number += 1).or_insert(1_usize);
            placeholders.texts.insert(id, format!("{prefix}<{number}>"));
        }
        placeholders
    }
}

/// How many generated names deep this one's prefix goes: a pod's holds its ReplicaSet's, which is numbered first.
fn nesting(names: &GeneratedNames, id: NameId, depth: usize) -> usize {
    // A name has at most 253 bytes, so anything deeper is a cycle.
    const DEEPEST: usize = 64;
    let inner = names.pieces(names.prefix(id)).into_iter().filter(|_| depth < DEEPEST).flat_map(mentioned);
    inner.map(|inner| nesting(names, inner, depth + 1)).max().unwrap_or(depth)
}

fn mentioned(piece: Piece) -> Vec<NameId> {
    match piece {
        Piece::Text(_) => Vec::new(),
        Piece::Name(id) => vec![id],
        Piece::Suffix(ids) => ids.to_vec(),
    }
}

/// Links one value to the names that it mentions.
struct Reader<'a> {
    numbering: &'a mut Numbering,
    names: &'a GeneratedNames,
    mentions: usize,
}

impl Reader<'_> {
    /// The value as text without its names, which become edges from `holder`, labelled with their place in it.
    fn shape(&mut self, value: &Value, holder: usize, path: &mut String) -> String {
        let length = path.len();
        match value {
            Value::String(text) => format!("{:?}", self.mask(text, holder, path)),
            Value::Array(owners) if path == OWNERS => {
                let mut shapes: Vec<_> = owners.iter().map(|owner| self.unordered("", owner, holder, path)).collect();
                shapes.sort_unstable();
                format!("[{}]", shapes.join(","))
            }
            Value::Array(items) => {
                let shapes = items.iter().enumerate().map(|(index, item)| {
                    let _ = write!(path, "[{index:06}]");
                    let shape = self.shape(item, holder, path);
                    path.truncate(length);
                    shape
                });
                format!("[{}]", shapes.collect::<Vec<_>>().join(","))
            }
            Value::Object(map) => {
                let shapes = map.iter().map(|(key, value)| {
                    if self.names.pieces(key).len() > 1 {
                        return self.unordered(key, value, holder, path);
                    }
                    path.extend([".", key]);
                    let shape = format!("{key:?}:{}", self.shape(value, holder, path));
                    path.truncate(length);
                    shape
                });
                let mut shapes: Vec<_> = shapes.collect();
                shapes.sort_unstable();
                format!("{{{}}}", shapes.join(","))
            }
            scalar => scalar.to_string(),
        }
    }

    /// An owner, or an entry whose key has a name in it, has no fixed place in its holder: it is a vertex itself.
    fn unordered(&mut self, key: &str, value: &Value, holder: usize, path: &str) -> String {
        let vertex = self.numbering.graph.add_vertex();
        self.numbering.graph.edges.push(Edge { from: holder, to: vertex, label: path.to_owned() });
        let shape =
            format!("{:?}:{}", self.mask(key, vertex, "key"), self.shape(value, vertex, &mut "value".to_owned()));
        self.numbering.graph.keys[vertex] = format!("entry {shape}");
        shape
    }

    fn mask(&mut self, text: &str, holder: usize, path: &str) -> String {
        let mut masked = String::new();
        for (position, piece) in self.names.pieces(text).into_iter().enumerate() {
            match piece {
                Piece::Text(text) => masked.push_str(text),
                Piece::Name(_) => masked.push(NAME),
                Piece::Suffix(_) => masked.push(SUFFIX),
            }
            for id in mentioned(piece) {
                // The shortest label sorts first, so an object's own content counts before what refers to it.
                let label = format!("{} {position}", if path == OWN_NAME { "" } else { path });
                let to = self.vertex(id);
                self.numbering.graph.edges.push(Edge { from: holder, to, label });
                self.mentions += 1;
            }
        }
        masked
    }

    fn vertex(&mut self, id: NameId) -> usize {
        if let Some(shown) = self.numbering.shown.get(&id) {
            return shown.vertex;
        }
        let (vertex, snapshot) = (self.numbering.graph.add_vertex(), self.numbering.snapshots.len());
        self.numbering.shown.insert(id, Shown { vertex, snapshot });
        let prefix = self.mask(self.names.prefix(id), vertex, "prefix");
        self.numbering.graph.keys[vertex] = format!("name {prefix}");
        vertex
    }
}

/// What each name is called in the snapshot that was just finished.
pub(super) struct Placeholders<'a> {
    names: &'a GeneratedNames,
    texts: HashMap<NameId, String>,
}

impl Placeholders<'_> {
    pub(super) fn text(&self, text: &str) -> String {
        let placeholder = |id: &NameId| self.texts.get(id).map_or("<?>", String::as_str);
        let mut replaced = String::with_capacity(text.len());
        for piece in self.names.pieces(text) {
            match piece {
                Piece::Text(text) => replaced.push_str(text),
                Piece::Name(id) => replaced.push_str(placeholder(&id)),
                Piece::Suffix(ids) => {
                    replaced.extend(["<suffix of ", ids.iter().map(placeholder).min().unwrap_or_default(), ">"])
                }
            }
        }
        replaced
    }

    pub(super) fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(map) => map.into_iter().map(|(key, value)| (self.text(&key), self.value(value))).collect(),
            scalar => scalar,
        }
    }
}
