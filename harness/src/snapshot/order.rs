//! Orders the vertices of a labelled graph by what they are and what they are linked to, never by their index.

use std::mem;

#[derive(Clone, Default)]
pub(super) struct Graph {
    /// What each vertex is on its own.
    pub keys: Vec<String>,
    pub edges: Vec<Edge>,
}

#[derive(Clone)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
}

/// How large a graph was at some moment. It only grows, so this names the graph of that moment.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    vertices: usize,
    edges: usize,
}

impl Graph {
    pub(super) fn add_vertex(&mut self) -> usize {
        self.keys.push(String::new());
        self.keys.len() - 1
    }

    pub(super) fn extent(&self) -> Extent {
        Extent { vertices: self.keys.len(), edges: self.edges.len() }
    }

    pub(super) fn truncate(&mut self, extent: Extent) {
        self.keys.truncate(extent.vertices);
        self.edges.truncate(extent.edges);
    }

    /// A distinct rank for each vertex within `extent`. Among interchangeable vertices, `guide` decides.
    pub(super) fn ranks(&self, extent: Extent, guide: &[usize]) -> Vec<usize> {
        let edges = &self.edges[..extent.edges];
        let mut labels: Vec<&str> = edges.iter().map(|edge| edge.label.as_str()).collect();
        labels.sort_unstable();
        labels.dedup();
        let mut links = vec![Vec::new(); extent.vertices];
        for edge in edges {
            let label = 2 * labels.partition_point(|label| *label < edge.label.as_str());
            links[edge.from].push((label, edge.to));
            links[edge.to].push((label + 1, edge.from));
        }

        let mut order = Order { ranks: vec![0; extent.vertices], ties: vec![(0..extent.vertices).collect()] };
        order.split(|_, vertex| &self.keys[vertex]);
        while !order.ties.is_empty() {
            if !order.split(|ranks, vertex| neighbourhood(&links[vertex], ranks)) {
                order.break_ties(&links, guide);
            }
        }
        order.ranks
    }
}

fn neighbourhood(links: &[(usize, usize)], ranks: &[usize]) -> Vec<(usize, usize)> {
    let mut neighbours: Vec<_> = links.iter().map(|&(label, other)| (label, ranks[other])).collect();
    neighbours.sort_unstable();
    // More links sort first, so the survivors of a set of twins keep the lowest numbers.
    neighbours.push((usize::MAX, 0));
    neighbours
}

struct Order {
    /// How many vertices come strictly before each.
    ranks: Vec<usize>,
    /// The sets of vertices that still share a rank.
    ties: Vec<Vec<usize>>,
}

impl Order {
    /// Orders each tie by `key`, and says whether that told any two vertices apart.
    fn split<K: Ord>(&mut self, key: impl Fn(&[usize], usize) -> K) -> bool {
        let keyed: Vec<Vec<(K, usize)>> = mem::take(&mut self.ties)
            .into_iter()
            .map(|tie| tie.into_iter().map(|vertex| (key(&self.ranks, vertex), vertex)).collect())
            .collect();
        let mut progress = false;
        for mut tie in keyed {
            tie.sort_unstable();
            let mut before = 0;
            for part in tie.chunk_by(|a, b| a.0 == b.0) {
                part.iter().for_each(|(_, vertex)| self.ranks[*vertex] += before);
                progress |= before > 0;
                before += part.len();
                if part.len() > 1 {
                    self.ties.push(part.iter().map(|(_, vertex)| *vertex).collect());
                }
            }
        }
        progress
    }

    /// Separates vertices that nothing tells apart. Linked ones move together, so that twin pairs stay pairs, and
    /// all such components are handled at once, which keeps thousands of twins from taking a round each.
    fn break_ties(&mut self, links: &[Vec<(usize, usize)>], guide: &[usize]) {
        let mut components = self.components(links);
        for component in &mut components {
            component.sort_unstable_by_key(|&vertex| (self.ranks[vertex], guide[vertex]));
        }
        components.sort_by_cached_key(|component| {
            (component.iter().map(|&vertex| self.ranks[vertex]).collect::<Vec<_>>(), guide[component[0]])
        });
        let mut places = vec![(0, false); links.len()];
        for (place, component) in components.iter().enumerate() {
            let first_twin =
                component.windows(2).find(|pair| self.ranks[pair[0]] == self.ranks[pair[1]]).map(|pair| pair[0]);
            component.iter().for_each(|&vertex| places[vertex] = (place, Some(vertex) != first_twin));
        }
        self.split(|_, vertex| places[vertex]);
    }

    /// The connected sets of tied vertices.
    fn components(&self, links: &[Vec<(usize, usize)>]) -> Vec<Vec<usize>> {
        let mut unvisited = vec![false; links.len()];
        self.ties.iter().flatten().for_each(|&vertex| unvisited[vertex] = true);
        let mut components = Vec::new();
        for &start in self.ties.iter().flatten() {
            let mut component = Vec::new();
            let mut reached = vec![start];
            while let Some(vertex) = reached.pop() {
                if mem::take(&mut unvisited[vertex]) {
                    component.push(vertex);
                    reached.extend(links[vertex].iter().map(|&(_, other)| other));
                }
            }
            if !component.is_empty() {
                components.push(component);
            }
        }
        components
    }
}
