// Where the functions that a search marked are in a tree.
/* exported Matches, stepsUpToMark */
"use strict";

const MOST_MATCHES_LISTED = 500;
const MOST_NODES_SEARCHED = 30000;

// For each call: 1 if it is marked, 2 if its caller is, and so on; or 0 if no caller is.
function stepsUpToMark({callCount, parents, funcOf}, marks) {
    const steps = new Uint32Array(callCount);
    for (let call = 1; call < callCount; call++) {
        const above = steps[parents[call]];
        steps[call] = marks[funcOf[call]] ? 1 : above && above + 1;
    }
    return steps;
}

// The same toward callees, among the calls that have a weight.
function stepsDownToMark({callCount, parents, funcOf}, marks, {total}) {
    const steps = new Uint32Array(callCount);
    for (let call = callCount - 1; call > 0; call--) {
        if (marks[funcOf[call]] && total[call]) {
            steps[call] = 1;
        }
        const parent = parents[call];
        if (steps[call] && (!steps[parent] || steps[call] < steps[parent])) {
            steps[parent] = steps[call] + 1;
        }
    }
    return steps;
}

// A binary heap.
class BestFirst {
    constructor(isBetter) {
        Object.assign(this, {isBetter, items: []});
    }

    add(item) {
        const {items} = this;
        let place = items.length;
        for (; place && this.isBetter(item, items[place - 1 >> 1]); place = place - 1 >> 1) {
            items[place] = items[place - 1 >> 1];
        }
        items[place] = item;
    }

    take() {
        const {items} = this;
        const [best, last] = [items[0], items.pop()];
        for (let place = 0; place < items.length;) {
            let child = 2 * place + 1;
            child += child + 1 < items.length && this.isBetter(items[child + 1], items[child]);
            const sinks = child < items.length && this.isBetter(items[child], last);
            items[place] = sinks ? items[child] : last;
            place = sinks ? child : items.length;
        }
        return best;
    }
}

class Matches {
    constructor(tree, marks, stepsUp) {
        Object.assign(this, {tree, marks, list: null});
        this.weights = tree.widths.only(stepsUp);
        this.steps = tree.isUpward ? stepsUp : stepsDownToMark(tree.profile, marks, tree.widths);
    }

    // Of the stacks through these nodes that have a match anywhere. Each counts once.
    weightIn(nodes) {
        return nodes.reduce((sum, node) => sum + this.tree.weightOf(node, this.weights), 0);
    }

    // The depth of the nearest match at or beyond the node, or Infinity. This splits no node.
    depthOfNearest({calls, origins, depth}) {
        const values = this.tree.valuesOf(this.tree.widths);
        let least = Infinity;
        for (let i = 0; i < calls.length; i++) {
            const steps = this.steps[calls[i]];
            if (steps && steps < least && values[origins[i]]) {
                least = steps;
            }
        }
        return depth + least - 1;
    }

    // The outermost marked nodes, widest first, and whether they are all. The search always goes on
    // where most has matched, so if it stops early it has the widest.
    widest() {
        if (this.list) {
            return this.list;
        }
        const nodes = [];
        const pending = new BestFirst((a, b) =>
            (a.weight - b.weight || b.node.left - a.node.left) > 0);
        const consider = node => {
            const weight = this.weightIn([node]);
            if (weight) {
                pending.add({node, weight});
            }
        };
        consider(this.tree.root);
        for (let searched = 0; pending.items.length && nodes.length < MOST_MATCHES_LISTED &&
             (searched < MOST_NODES_SEARCHED || !nodes.length); searched++) {
            const {node} = pending.take();
            if (this.marks[node.func]) {
                nodes.push(node);
            } else {
                this.tree.childrenOf(node).forEach(consider);
            }
        }
        return this.list = {nodes, isComplete: !pending.items.length};
    }
}
