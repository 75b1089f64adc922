//! Dominators of a directed graph, by the Semi-NCA variant of Lengauer and Tarjan's algorithm.

/// The edges that leave each node.
pub(crate) type Edges = [Vec<usize>];

pub(crate) fn reversed(edges: &Edges) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// A depth-first search.
pub(crate) struct Search {
    pub preorder: Vec<usize>,
    pub postorder: Vec<usize>,
    /// Each node's position in `preorder`, if it is reached.
    number: Vec<Option<usize>>,
    /// By position: that of the parent, and the one after the last descendant.
    parent: Vec<usize>,
    end: Vec<usize>,
}

impl Search {
    pub fn from(root: usize, edges: &Edges) -> Search {
        let (mut preorder, mut postorder, mut parent, mut end) = (vec![root], Vec::new(), vec![0], vec![0]);
        let mut number = vec![None; edges.len()];
        number[root] = Some(0);
        let mut stack = vec![(0, edges[root].iter())];
        while let Some((position, targets)) = stack.last_mut() {
            let position = *position;
            if let Some(&next) = targets.find(|&&next| number[next].is_none()) {
                number[next] = Some(preorder.len());
                stack.push((preorder.len(), edges[next].iter()));
                preorder.push(next);
                parent.push(position);
                end.push(0);
            } else {
                end[position] = preorder.len();
                postorder.push(preorder[position]);
                stack.pop();
            }
        }
        Search { preorder, postorder, number, parent, end }
    }

    pub fn reaches(&self, node: usize) -> bool {
        self.number[node].is_some()
    }

    /// A node is its own ancestor.
    pub fn is_ancestor(&self, ancestor: usize, node: usize) -> bool {
        self.number[ancestor].zip(self.number[node]).is_some_and(|(above, at)| (above..self.end[above]).contains(&at))
    }
}

pub(crate) struct Dominators {
    /// Absent for the root, and for a node that it does not reach.
    pub immediate: Vec<Option<usize>>,
    /// A search of the tree of dominators.
    pub tree: Search,
}

impl Dominators {
    pub fn of(root: usize, successors: &Edges, predecessors: &Edges) -> Dominators {
        let search = Search::from(root, successors);
        let semi = semidominators(&search, predecessors);
        let mut above = search.parent.clone();
        let (mut immediate, mut children) = (vec![None; successors.len()], vec![Vec::new(); successors.len()]);
        for position in 1..above.len() {
            while above[position] > semi[position] {
                above[position] = above[above[position]];
            }
            let (node, dominator) = (search.preorder[position], search.preorder[above[position]]);
            immediate[node] = Some(dominator);
            children[dominator].push(node);
        }
        Dominators { immediate, tree: Search::from(root, &children) }
    }

    pub fn dominates(&self, dominator: usize, node: usize) -> bool {
        self.tree.is_ancestor(dominator, node)
    }
}

/// Nodes are positions in the preorder here.
fn semidominators(search: &Search, predecessors: &Edges) -> Vec<usize> {
    let mut semi: Vec<usize> = (0..search.preorder.len()).collect();
    let (mut ancestor, mut least, mut path) = (search.parent.clone(), semi.clone(), Vec::new());
    for position in (1..semi.len()).rev() {
        for from in predecessors[search.preorder[position]].iter().filter_map(|&node| search.number[node]) {
            let mut top = from;
            while top > position && ancestor[top] > position {
                path.push(top);
                top = ancestor[top];
            }
            while let Some(node) = path.pop() {
                least[node] = least[node].min(least[ancestor[node]]);
                ancestor[node] = ancestor[top];
            }
            semi[position] = semi[position].min(least[from]);
        }
        least[position] = semi[position];
    }
    semi
}
