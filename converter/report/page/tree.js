// What a flame graph draws: calls merged by function, toward callees or toward callers. A node is
// split into children only when something asks for them, so the work follows what is on the screen.
//
// A node stands for its `calls`. Its weight is that of its `origins`: toward callees those are the
// same calls, and toward callers they are the calls from which the climb began.
/* global BASE, NEW */
/* exported Tree */
"use strict";

class Tree {
    // `sides` are Weights, and boxes are as wide as sides[widthSide] says. With `func`, the root is
    // that function; without, it is every stack.
    constructor(profile, {sides, widthSide, isUpward, func = null}) {
        Object.assign(this, {profile, sides, widthSide, isUpward});
        this.isInverted = isUpward && func === null;
        // Among all stacks, the order of names makes two graphs look alike.
        this.isByName = !isUpward && func === null;
        this.widths = sides[widthSide];
        this.tally = new Uint32Array(profile.functions.length);
        const calls = func !== null ? profile.outermostCalls(func)
            : isUpward ? this.leaves() : Uint32Array.of(0);
        this.root = this.makeNode(null, func, calls, calls);
    }

    leaves() {
        const [first, last] = [this.sides[0].self, this.sides[this.sides.length - 1].self];
        const calls = new Uint32Array(first.length);
        let count = 0;
        for (let call = 1; call < calls.length; call++) {
            if (first[call] || last[call]) {
                calls[count++] = call;
            }
        }
        return calls.slice(0, count);
    }

    makeNode(parent, func, calls, origins) {
        const depth = parent ? parent.depth + 1 : 0;
        const node = {parent, func, depth, calls, origins, children: null, left: 0, width: 0};
        node.width = this.weightOf(node, this.widths);
        return node;
    }

    valuesOf(weights) {
        return this.isInverted ? weights.self : weights.total;
    }

    weightOf({origins}, weights) {
        const values = this.valuesOf(weights);
        let sum = 0;
        for (let i = 0; i < origins.length; i++) {
            sum += values[origins[i]];
        }
        return sum;
    }

    selfWeightOf(node, weights) {
        const hasLeaves = !this.isUpward || node.depth === (this.isInverted ? 1 : 0);
        return hasLeaves ? node.calls.reduce((sum, call) => sum + weights.self[call], 0) : 0;
    }

    isInlined(node) {
        const {frames, frameOf} = this.profile;
        if (node.isInlined === undefined) {
            node.isInlined =
                node.func !== null && node.calls.every(call => frames[frameOf[call]].isInlined);
        }
        return node.isInlined;
    }

    callees({calls}) {
        const {ends} = this.profile;
        const [first, last] = [this.sides[0].total, this.sides[this.sides.length - 1].total];
        const found = [];
        for (let i = 0; i < calls.length; i++) {
            for (let call = calls[i] + 1; call < ends[calls[i]]; call = ends[call]) {
                if (first[call] || last[call]) {
                    found.push(call);
                }
            }
        }
        return Uint32Array.from(found);
    }

    // The calls one step further, where 0 stands for a stack that has ended.
    stepFrom(node) {
        if (!this.isUpward) {
            return this.callees(node);
        }
        const {parents} = this.profile;
        const calls = node.calls.slice();
        for (let i = 0; node.func !== null && i < calls.length; i++) {
            calls[i] = parents[calls[i]];
        }
        return calls;
    }

    // A counting sort by function. `tally` is all zeros between uses.
    split(node) {
        const {tally, isUpward, profile: {funcOf}} = this;
        const next = this.stepFrom(node);
        const funcs = [];
        for (let i = 0; i < next.length; i++) {
            if (next[i] && !tally[funcOf[next[i]]]++) {
                funcs.push(funcOf[next[i]]);
            }
        }
        const starts = [0];
        funcs.forEach((func, i) => {
            starts.push(starts[i] + tally[func]);
            tally[func] = starts[i];
        });
        const calls = new Uint32Array(starts[funcs.length]);
        const origins = isUpward ? new Uint32Array(calls.length) : calls;
        for (let i = 0; i < next.length; i++) {
            if (next[i]) {
                const place = tally[funcOf[next[i]]]++;
                calls[place] = next[i];
                origins[place] = isUpward ? node.origins[i] : next[i];
            }
        }
        return funcs.map((func, i) => {
            const part = calls.subarray(starts[i], starts[i + 1]);
            tally[func] = 0;
            return this.makeNode(node, func, part,
                isUpward ? origins.subarray(starts[i], starts[i + 1]) : part);
        });
    }

    // Those that have a width. The rest, which only the other side has, become `node.hidden`.
    childrenOf(node) {
        if (node.children) {
            return node.children;
        }
        const {functions} = this.profile;
        const all = this.split(node);
        node.hidden = all.filter(child => !child.width);
        node.children = all.filter(child => child.width).sort((a, b) =>
            (!this.isByName && b.width - a.width) ||
            functions[a.func].rank - functions[b.func].rank);
        let left = node.left;
        for (const child of node.children) {
            child.left = left;
            left += child.width;
        }
        return node.children;
    }

    // The children that only the other side has, as [node, weight there], heaviest first.
    hiddenUnder(node) {
        const other = this.sides[this.widthSide === NEW ? BASE : NEW];
        this.childrenOf(node);
        return node.hidden.map(child => [child, this.weightOf(child, other)])
            .sort((a, b) => b[1] - a[1]);
    }

    // The node's source lines, heaviest first, as [frame, share of the node].
    linesOf(node) {
        const {frames, frameOf} = this.profile;
        const values = this.valuesOf(this.widths);
        const weights = new Map();
        node.calls.forEach((call, i) => {
            const frame = frameOf[call];
            weights.set(frame, (weights.get(frame) || 0) + values[node.origins[i]]);
        });
        return [...weights].map(([frame, weight]) => [frames[frame], weight / node.width])
            .filter(([frame, share]) => frame.file && share).sort((a, b) => b[1] - a[1]);
    }

    // For Weights.only: the calls at which the stacks of these nodes end.
    stacksOf(nodes) {
        const keeps = new Uint8Array(this.profile.callCount);
        for (const {origins} of nodes) {
            origins.forEach(call =>
                keeps.fill(1, call, this.isInverted ? call + 1 : this.profile.ends[call]));
        }
        return keeps;
    }
}
