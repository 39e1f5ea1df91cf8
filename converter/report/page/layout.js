// Where a zoom's boxes go. `rows` has a list for each depth, from the left. A box has `nodes`: one,
// or if it `isStrip`, a run of neighbours that are each too narrow to draw.
/* exported Layout */
"use strict";

const NARROWEST_BOX = 2;
// How far from the pointer, in pixels, a box is still hit, and a strip's nodes are taken together.
const REACH = 3;
const STRIP_REACH = 12;

class Layout {
    constructor(zoom, width) {
        Object.assign(this, {zoom, width, scale: width / zoom.width, rows: []});
        for (let node = zoom.node; node; node = node.parent) {
            this.rows[node.depth] = [{nodes: [node], x: 0, width, isStrip: false}];
        }
        let row = this.boxesFor(zoom.span || zoom.tree.childrenOf(zoom.node), []);
        while (row.length) {
            this.rows.push(row);
            row = row.filter(box => !box.isStrip).reduce((below, box) =>
                this.boxesFor(zoom.tree.childrenOf(box.nodes[0]), below), []);
        }
    }

    placeOf(node) {
        return node.depth <= this.zoom.node.depth
            ? {x: 0, width: this.width}
            : {x: (node.left - this.zoom.left) * this.scale, width: node.width * this.scale};
    }

    boxesFor(siblings, row) {
        let strip = null;
        for (const node of siblings) {
            const {x, width} = this.placeOf(node);
            if (strip && width < NARROWEST_BOX) {
                strip.nodes.push(node);
                strip.width += width;
            } else {
                row.push({nodes: [node], x, width, isStrip: width < NARROWEST_BOX});
                strip = width < NARROWEST_BOX ? row[row.length - 1] : null;
            }
        }
        return row;
    }

    // The matches that have no box: for each depth, a map from a pixel to the strip's node there.
    hiddenMatches(matches) {
        const rows = [];
        for (const box of this.rows.flat().filter(({isStrip}) => isStrip)) {
            for (const node of box.nodes) {
                const depth = matches.depthOfNearest(node);
                if (depth < Infinity) {
                    rows[depth] = rows[depth] || new Map();
                    rows[depth].set(Math.floor(this.placeOf(node).x), node);
                }
            }
        }
        return rows;
    }

    // The `node` at a place, and in a strip its `neighbours` near there, itself included. Or null.
    find(depth, x) {
        const distance = place => Math.max(place.x - x, x - place.x - place.width, 0);
        const nearest = (items, placeOf) => items.reduce((best, item) =>
            distance(placeOf(item)) < distance(placeOf(best)) ? item : best);
        const box = this.rows[depth] && nearest(this.rows[depth], item => item);
        if (!box || distance(box) > REACH) {
            return null;
        }
        return {
            node: nearest(box.nodes, node => this.placeOf(node)),
            neighbours: box.nodes.filter(node => distance(this.placeOf(node)) <= STRIP_REACH),
        };
    }

    // The next node in the same row, to the right for 1 and to the left for -1.
    beside(node, direction) {
        const nodes = (this.rows[node.depth] || []).flatMap(box => box.nodes);
        return direction > 0
            ? nodes.find(other => other.left > node.left)
            : nodes.reverse().find(other => other.left < node.left);
    }

    // Down to the zoomed node, only the way to it is drawn.
    widestChild(node) {
        const {zoom} = this;
        if (node.depth < zoom.node.depth) {
            return this.rows[node.depth + 1][0].nodes[0];
        }
        const children = (node === zoom.node && zoom.span) || zoom.tree.childrenOf(node);
        return children.reduce((widest, child) =>
            widest && widest.width >= child.width ? widest : child, null);
    }
}
