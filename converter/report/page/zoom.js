// The part of a tree that fills the graph: a node, or a span of its children. As text it names
// functions and not positions, so it survives a filter, and a page that is made again.
/* global hashOf */
/* exported Zoom */
"use strict";

function keyOf(tree, node) {
    const {name, binary} = tree.profile.functions[node.func];
    return hashOf(`${name}\n${binary}`).toString(36);
}

class Zoom {
    // `span` is some neighbouring children of `node`, or null.
    constructor(tree, node, span = null) {
        Object.assign(this, {tree, node, span, nodes: span || [node], isExact: true});
        this.left = this.nodes[0].left;
        this.width = this.nodes.reduce((sum, {width}) => sum + width, 0);
        this.isWhole = !node.parent && !span;
    }

    // Goes as far as the tree allows, and clears `isExact` if that is not all the way.
    static parse(tree, text) {
        let node = tree.root;
        for (const step of text ? text.split(".") : []) {
            const children = tree.childrenOf(node);
            const ends = step.split("-").map(key => children.findIndex(child =>
                keyOf(tree, child) === key));
            if (ends.includes(-1)) {
                return Object.assign(new Zoom(tree, node), {isExact: false});
            }
            if (ends.length === 2) {
                const span = children.slice(Math.min(...ends), Math.max(...ends) + 1);
                return new Zoom(tree, node, span);
            }
            node = children[ends[0]];
        }
        return new Zoom(tree, node);
    }

    toString() {
        const {tree, span} = this;
        const steps = span ? [`${keyOf(tree, span[0])}-${keyOf(tree, span[span.length - 1])}`] : [];
        for (let node = this.node; node.parent; node = node.parent) {
            steps.push(keyOf(tree, node));
        }
        return steps.reverse().join(".");
    }

    outer() {
        return new Zoom(this.tree, this.span ? this.node : this.node.parent || this.node);
    }

    // Whether the node is the zoomed one or below it, and within the span.
    contains(node) {
        const middle = node.left + node.width / 2;
        return node.depth >= this.node.depth &&
            middle > this.left && middle < this.left + this.width;
    }
}
