// Drawing a tree, root at the top, and finding what is under the pointer.
/* global KIND, nameOf */
/* exported Graph */
"use strict";

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1;
const TEXT_MARGIN = 4;
const FONT = "12px ui-monospace, Menlo, Consolas, monospace";
// A change of this much of the whole gets a difference's full colour.
const STRONGEST_GROWTH = 0.1;

function readPalette() {
    const style = getComputedStyle(document.documentElement);
    const palette = {ink: style.getPropertyValue("--ink")};
    for (const name of ["user", "inlined", "kernel", "unnamed", "match", "grew", "shrank"]) {
        palette[name] = style.getPropertyValue(`--${name}`).match(/[\d.]+/g).map(Number);
    }
    return palette;
}

function hsl([hue, saturation, lightness], opacity = 1) {
    return `hsl(${hue} ${saturation}% ${lightness}% / ${opacity})`;
}

// Neighbours differ a little, and a function has the same shade in every graph.
function shadeFor(name, [hue, saturation, lightness]) {
    let hash = 0;
    for (let i = Math.max(0, name.length - 32); i < name.length; i++) {
        hash = (hash * 31 + name.charCodeAt(i)) % 1009;
    }
    return hsl([hue + hash % 11 - 5, saturation, lightness + hash % 7 - 3]);
}

class Graph {
    constructor(scroller, extent, canvas) {
        Object.assign(this, {scroller, extent, canvas});
        this.context = canvas.getContext("2d");
        this.rows = [];
        this.selected = null;
    }

    // Lays out `zoomed` at full width under its callers. A box with no node stands for a run of
    // nodes that are each too narrow to draw.
    show(tree, zoomed) {
        Object.assign(this, {tree, zoomed, palette: readPalette(), rows: []});
        this.width = this.scroller.clientWidth;
        this.scale = this.width / zoomed.width;
        for (let node = zoomed; node; node = node.parent) {
            this.rows[node.depth] = [{node, x: 0, width: this.width}];
        }
        for (let row = this.rows[zoomed.depth]; row.length;) {
            const below = [];
            row.filter(box => box.node).forEach(box => this.addChildren(box.node, below));
            this.rows.push(row = below);
        }
        this.extent.style.height = `${this.rows.length * ROW_HEIGHT}px`;
        this.draw();
    }

    placeOf(node) {
        return node.depth <= this.zoomed.depth
            ? {x: 0, width: this.width}
            : {x: (node.left - this.zoomed.left) * this.scale, width: node.width * this.scale};
    }

    addChildren(parent, row) {
        let run = null;
        for (const node of this.tree.childrenOf(parent)) {
            const {x, width} = this.placeOf(node);
            if (width >= NARROWEST_BOX) {
                row.push({node, x, width});
                run = null;
            } else if (run) {
                run.width += width;
            } else {
                row.push(run = {node: null, x, width});
            }
        }
    }

    colourOf(node) {
        const {palette, tree} = this;
        if (!node || !node.parent) {
            return hsl(palette.unnamed, node ? 1 : 0.5);
        }
        const func = tree.profile.functions[node.func];
        if (tree.marks[node.func]) {
            return hsl(palette.match);
        }
        if (tree.profile.isDiff) {
            const growth = func.hasChanged ? tree.growthOf(node) : 0;
            const strength = Math.min(1, Math.sqrt(Math.abs(growth) / STRONGEST_GROWTH));
            return growth
                ? hsl(growth > 0 ? palette.grew : palette.shrank, 0.2 + 0.8 * strength)
                : hsl(palette.unnamed);
        }
        if (func.isInKernel) {
            return shadeFor(func.name, palette.kernel);
        }
        return func.kind === KIND.named
            ? shadeFor(func.name, node.isInlined ? palette.inlined : palette.user)
            : hsl(palette.unnamed);
    }

    // The marks tell frames apart where colour cannot.
    labelOf(node) {
        const isInKernel = node.parent && this.tree.profile.functions[node.func].isInKernel;
        const marks = (node.isInlined ? " [i]" : "") + (isInKernel ? " [k]" : "");
        return nameOf(this.tree, node) + marks;
    }

    drawBox({node, x, width}, y) {
        const {context} = this;
        context.globalAlpha = node && node.depth < this.zoomed.depth ? 0.55 : 1;
        context.fillStyle = this.colourOf(node);
        context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
        const room = Math.floor((width - 2 * TEXT_MARGIN) / this.characterWidth);
        if (node && room >= 3) {
            const label = this.labelOf(node);
            context.fillStyle = this.palette.ink;
            context.font = node.isInlined ? `italic ${FONT}` : FONT;
            context.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label,
                x + TEXT_MARGIN, y + ROW_HEIGHT / 2, width - TEXT_MARGIN);
        }
    }

    draw() {
        const {canvas, context, scroller} = this;
        const height = Math.min(scroller.clientHeight, this.rows.length * ROW_HEIGHT);
        canvas.style.width = `${this.width}px`;
        canvas.style.height = `${height}px`;
        canvas.width = Math.round(this.width * devicePixelRatio);
        canvas.height = Math.round(height * devicePixelRatio);
        context.scale(devicePixelRatio, devicePixelRatio);
        context.translate(0, -scroller.scrollTop);
        context.font = FONT;
        context.textBaseline = "middle";
        this.characterWidth = context.measureText("m").width;
        const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT));
        this.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 1).forEach((row, i) =>
            row.forEach(box => this.drawBox(box, (first + i) * ROW_HEIGHT)));
        if (this.selected) {
            const {x, width} = this.placeOf(this.selected);
            context.globalAlpha = 1;
            context.strokeStyle = this.palette.ink;
            context.lineWidth = 2;
            context.strokeRect(x + 1, this.selected.depth * ROW_HEIGHT + 1, Math.max(width - 3, 1),
                ROW_HEIGHT - 3);
        }
    }

    nodeAt({offsetX, offsetY}) {
        const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)] || [];
        const box = row.find(({x, width}) => x <= offsetX && offsetX < x + width);
        return box ? box.node : null;
    }

    // The next node that is drawn in the same row, to the right for 1 and to the left for -1.
    beside(node, direction) {
        const nodes = (this.rows[node.depth] || []).map(box => box.node).filter(Boolean);
        return direction > 0
            ? nodes.find(other => other.left > node.left)
            : nodes.reverse().find(other => other.left < node.left);
    }

    scrollTo(node) {
        const {scroller} = this;
        const top = node.depth * ROW_HEIGHT;
        // Leave room for some of what it calls.
        const bottom = top + Math.min(4 * ROW_HEIGHT, scroller.clientHeight);
        scroller.scrollTop =
            Math.min(top, Math.max(scroller.scrollTop, bottom - scroller.clientHeight));
    }
}
