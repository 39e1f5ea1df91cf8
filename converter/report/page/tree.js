// The call tree of some stacks. A node is a run of `order`, and is split into children only when
// something asks for them. So the work follows what is on the screen, not the profile's size.
/* exported Tree */
"use strict";

class Tree {
    // `choice` has isInverted, usesBaseWidths, and keeps(task).
    constructor(profile, choice) {
        this.profile = profile;
        this.isInverted = choice.isInverted;
        this.widths = choice.usesBaseWidths ? profile.baseWeights : profile.weights;
        this.order = new Uint32Array(profile.stackCount)
            .map((_, stack) => stack)
            .filter(stack => choice.keeps(profile.taskOf(stack)));
        this.root = this.makeNode(null, null, this.order, 0);
        this.markFunctions(null);
    }

    makeNode(parent, func, stacks, start) {
        const {profile, widths, isInverted} = this;
        const depth = parent ? parent.depth + 1 : 0;
        const node = {
            parent, func, depth,
            children: null,
            start, end: start + stacks.length, // In `order`.
            left: 0, width: 0, // In units of weight.
            weight: 0, baseWeight: 0, selfWeight: 0, baseSelfWeight: 0,
            isInlined: Boolean(parent),
        };
        for (const stack of stacks) {
            node.width += widths[stack];
            node.weight += profile.weights[stack];
            node.baseWeight += profile.baseWeights[stack];
            if (depth === (isInverted ? 1 : profile.depthOf(stack))) {
                node.selfWeight += profile.weights[stack];
                node.baseSelfWeight += profile.baseWeights[stack];
            }
            node.isInlined = node.isInlined && this.frameOf(stack, node).isInlined;
        }
        return node;
    }

    frameOf(stack, node) {
        return this.profile.frames[this.profile.frameAt(stack, node.depth - 1, this.isInverted)];
    }

    stacksOf(node) {
        return this.order.subarray(node.start, node.end);
    }

    // Top-down, children are in order of name, so that two graphs look alike. Inverted, the point
    // is to find the heaviest.
    childrenOf(node) {
        if (node.children) {
            return node.children;
        }
        const groups = this.groupByNextFunction(node);
        const children = [];
        let position = node.start;
        for (const [func, stacks] of groups) {
            this.order.set(stacks, position);
            if (func !== null) {
                children.push(this.makeNode(node, func, stacks, position));
            }
            position += stacks.length;
        }
        const nameOf = child => this.profile.functions[child.func].name;
        const byName = (a, b) => (nameOf(a) > nameOf(b)) - (nameOf(a) < nameOf(b));
        node.children = children.filter(child => child.width > 0)
            .sort(this.isInverted ? (a, b) => b.width - a.width || byName(a, b) : byName);
        let left = node.left;
        for (const child of node.children) {
            child.left = left;
            left += child.width;
        }
        return node.children;
    }

    // The stacks that end at the node are under null.
    groupByNextFunction(node) {
        const {profile, isInverted} = this;
        const groups = new Map();
        for (const stack of this.stacksOf(node)) {
            const func = node.depth < profile.depthOf(stack)
                ? profile.functionOfFrame[profile.frameAt(stack, node.depth, isInverted)]
                : null;
            const group = groups.get(func);
            if (group) {
                group.push(stack);
            } else {
                groups.set(func, [stack]);
            }
        }
        return groups;
    }

    // The node's source lines, heaviest first, as [frame, share of the node].
    linesOf(node) {
        const shares = new Map();
        for (const stack of node.parent ? this.stacksOf(node) : []) {
            const frame = this.frameOf(stack, node);
            if (frame.file && this.widths[stack]) {
                shares.set(frame, (shares.get(frame) || 0) + this.widths[stack] / node.width);
            }
        }
        return [...shares].sort((a, b) => b[1] - a[1]);
    }

    // Marks the functions whose names pass `test`, or none for null, and the stacks that have one.
    markFunctions(test) {
        const {profile} = this;
        this.marks = Uint8Array.from(profile.functions, ({name}) => test !== null && test(name));
        this.markedStacks = new Uint8Array(profile.stackCount);
        for (const stack of test ? this.order : []) {
            this.markedStacks[stack] = profile.hasAny(stack, this.marks);
        }
    }

    // Each stack counts once, however many of its frames are marked.
    markedShare(node) {
        let width = 0;
        for (const stack of this.stacksOf(node)) {
            width += this.markedStacks[stack] * this.widths[stack];
        }
        return width / node.width || 0;
    }

    // The outermost marked nodes under `top`, widest first.
    markedNodes(top) {
        const found = [];
        const pending = [top];
        while (pending.length) {
            const node = pending.pop();
            if (node !== top && this.marks[node.func]) {
                found.push(node);
            } else if (this.markedShare(node) > 0) {
                this.childrenOf(node).forEach(child => pending.push(child));
            }
        }
        return found.sort((a, b) => b.width - a.width || a.left - b.left);
    }

    // The change in the node's share, as a fraction of the whole.
    growthOf(node) {
        const {root} = this;
        return (node.weight / root.weight || 0) - (node.baseWeight / root.baseWeight || 0);
    }
}
