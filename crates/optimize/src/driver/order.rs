//! The bottom-up order of the call graph. It depends on the module alone.
//!
//! A callee comes before its caller, unless the call closes a cycle. So, where it can, does a function whose address
//! the caller takes, since a call through that address may become direct.

use cranelift_entity::EntityRef;
use dagr_ir::GlobalId;

use super::references::Reference;

/// `references` has those of each global, and `reached` lists the globals to put in order.
pub fn bottom_up(references: &[Vec<Reference>], reached: &[GlobalId]) -> Vec<GlobalId> {
    let by_all_references = postorder(references, reached, |_| true);
    let mut order = postorder(references, &by_all_references, |reference| reference.is_call);

    // Functions of one height do not wait for each other, so threads can take them side by side.
    let mut heights = vec![0u32; references.len()];
    for &id in &order {
        let below = references[id.index()].iter().map(|reference| heights[reference.id.index()]).max();
        heights[id.index()] = below.unwrap_or(0) + 1;
    }
    order.sort_by_key(|id| heights[id.index()]);
    order
}

/// A depth-first search from each root in turn, along some of the references.
fn postorder(references: &[Vec<Reference>], roots: &[GlobalId], follows: fn(&Reference) -> bool) -> Vec<GlobalId> {
    let mut is_visited = vec![false; references.len()];
    let mut order = Vec::with_capacity(roots.len());
    let mut path = Vec::new();
    for &root in roots {
        if !std::mem::replace(&mut is_visited[root.index()], true) {
            path.push((root, references[root.index()].iter()));
        }
        while let Some((id, remaining)) = path.last_mut() {
            match remaining.find(|reference| follows(reference) && !is_visited[reference.id.index()]) {
                Some(&Reference { id: next, .. }) => {
                    is_visited[next.index()] = true;
                    path.push((next, references[next.index()].iter()));
                }
                None => {
                    order.push(*id);
                    path.pop();
                }
            }
        }
    }
    order
}
