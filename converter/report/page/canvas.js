// Drawing a scene in a scrolling element. The canvas is only as tall as what can be seen.
/* global Layout, colourOf, fitName, hsl, percent, prepareCanvas, readPalette */
/* exported GraphCanvas */
"use strict";

const ROW_HEIGHT = 20;
const TEXT_MARGIN = 4;
const FONT = "12px ui-monospace, Menlo, Consolas, monospace";
const STRIP_HEIGHT = 8;
const TICK_WIDTH = 2;
const RULER_HEIGHT = 4;
const CORNER_SIZE = 7;
// Stacks that only the other side has get a corner mark if they are this much of it.
const LEAST_HIDDEN_SHARE = 0.005;

class GraphCanvas {
    constructor(scroller, growsUp) {
        Object.assign(this, {scroller, growsUp, scene: null, selected: null});
        this.canvas = scroller.querySelector("canvas");
    }

    show(scene) {
        const {scroller} = this;
        const width = scroller.clientWidth;
        const {zoom, matches, tree} = this.scene = scene;
        this.layout = new Layout(zoom, width);
        this.ticks = matches ? this.layout.hiddenMatches(matches) : [];
        this.palette = readPalette();
        // A function at the root is shown between its two graphs, and not in them.
        this.firstDepth = tree.root.func === null ? 0 : 1;
        const rowCount = Math.max(this.layout.rows.length, this.ticks.length) - this.firstDepth;
        this.height = Math.max(rowCount * ROW_HEIGHT, scroller.clientHeight);
        this.canvas.parentElement.style.height = `${this.height}px`;
        this.draw();
    }

    topOf(depth) {
        const offset = (depth - this.firstDepth) * ROW_HEIGHT;
        return this.growsUp ? this.height - ROW_HEIGHT - offset : offset;
    }

    // `y` is from the top of the canvas.
    depthAt(y) {
        const offset = y + this.scroller.scrollTop;
        return this.firstDepth +
            Math.floor((this.growsUp ? this.height - offset : offset) / ROW_HEIGHT);
    }

    // As Layout.find. A tick stands for the narrow node that leads to its match.
    find({clientX, clientY}) {
        const {left, top} = this.canvas.getBoundingClientRect();
        const [x, depth] = [clientX - left, this.depthAt(clientY - top)];
        const ticks = this.ticks[depth] || new Map();
        const node = [0, -1, 1, -2].map(offset => ticks.get(Math.floor(x) + offset)).find(Boolean);
        return node ? {node, neighbours: [node]} : this.layout.find(depth, x);
    }

    // In the window's coordinates.
    rectangleOf(node) {
        const {left, top} = this.canvas.getBoundingClientRect();
        const {x, width} = this.layout.placeOf(node);
        return new DOMRect(left + x, top + this.topOf(node.depth) - this.scroller.scrollTop, width,
            ROW_HEIGHT);
    }

    // The marks tell boxes apart where colour cannot.
    labelOf(node, room) {
        const {tree, changes, selection} = this.scene;
        const func = tree.profile.functions[node.func];
        if (!func) {
            return "all";
        }
        const growth = changes ? changes.rows[node.func].growth : 0;
        const share = node.width / selection.sides[tree.widthSide].whole;
        return fitName(func, [
            tree.isInlined(node) && " [i]", func.isInKernel && " [k]", growth > 0 && " ▲",
            growth < 0 && " ▼", this.firstDepth && !changes && ` ${percent(share)}`,
        ].filter(Boolean).join(""), room);
    }

    hidesStacks(node) {
        const {tree, changes, selection} = this.scene;
        return changes && tree.hiddenUnder(node).reduce((sum, [, weight]) => sum + weight, 0) >
            LEAST_HIDDEN_SHARE * selection.sides[1 - tree.widthSide].whole;
    }

    // It is lower than a box, so that its grey is not taken for a function's.
    drawStrip({x, width}, y) {
        this.context.fillStyle = hsl(this.palette.unnamed);
        this.context.fillRect(x, y + (ROW_HEIGHT - STRIP_HEIGHT) / 2, width, STRIP_HEIGHT);
    }

    drawBox({nodes: [node], x, width}, y) {
        const {context, palette, scene} = this;
        const right = x + (width > 3 ? width - 1 : width);
        context.globalAlpha = node.depth < scene.zoom.node.depth ? 0.55 : 1;
        context.fillStyle = colourOf(palette, scene, node);
        context.fillRect(x, y, right - x, ROW_HEIGHT - 1);
        context.globalAlpha = 1;
        context.fillStyle = palette.ink;
        const room = Math.floor((width - 2 * TEXT_MARGIN) / this.characterWidth);
        if (room >= 3) {
            context.font = scene.tree.isInlined(node) ? `italic ${FONT}` : FONT;
            context.fillText(this.labelOf(node, room), x + TEXT_MARGIN, y + ROW_HEIGHT / 2,
                width - TEXT_MARGIN);
        }
        if (width > CORNER_SIZE && this.hidesStacks(node)) {
            context.fill(new Path2D(`M${right} ${y + ROW_HEIGHT - 1}h-${CORNER_SIZE}` +
                                    `l${CORNER_SIZE} -${CORNER_SIZE}`));
        }
    }

    drawRow(depth) {
        const y = this.topOf(depth);
        (this.layout.rows[depth] || []).forEach(box =>
            box.nodes.length > 1 ? this.drawStrip(box, y) : this.drawBox(box, y));
        this.context.fillStyle = hsl(this.palette.tick);
        for (const x of this.ticks[depth] ? this.ticks[depth].keys() : []) {
            this.context.fillRect(Math.min(x, this.layout.width - TICK_WIDTH), y, TICK_WIDTH,
                ROW_HEIGHT - 1);
        }
    }

    // Along the top edge, so that matches show even when they are scrolled out of sight.
    drawRuler() {
        const {context, layout, scene: {marks, zoom}} = this;
        const mark = (x, width) => context.fillRect(Math.min(x, layout.width - TICK_WIDTH),
            this.scroller.scrollTop, Math.max(width, TICK_WIDTH), RULER_HEIGHT);
        context.fillStyle = hsl(this.palette.tick);
        layout.rows.slice(zoom.node.depth + 1).flat()
            .filter(box => !box.isStrip && marks[box.nodes[0].func])
            .forEach(box => mark(box.x, box.width));
        this.ticks.forEach(row => row.forEach((_, x) => mark(x, 0)));
    }

    // Two rings, so that one stands out against any box.
    drawSelection() {
        const {context, palette, selected} = this;
        const {x, width} = this.layout.placeOf(selected);
        for (const [colour, lineWidth] of [[palette.page, 6], [palette.ink, 3]]) {
            Object.assign(context, {strokeStyle: colour, lineWidth});
            context.strokeRect(x + 1.5, this.topOf(selected.depth) + 0.5, Math.max(width - 4, 1),
                ROW_HEIGHT - 2);
        }
    }

    draw() {
        const {clientHeight, scrollTop} = this.scroller;
        const context = this.context = prepareCanvas(this.canvas, this.layout.width, clientHeight);
        context.translate(0, -scrollTop);
        context.font = FONT;
        context.textBaseline = "middle";
        this.characterWidth = context.measureText("m").width;
        const ends = [this.depthAt(0), this.depthAt(clientHeight)];
        const first = Math.max(Math.min(...ends), this.firstDepth);
        for (let depth = first; depth <= Math.max(...ends); depth++) {
            this.drawRow(depth);
        }
        if (this.scene.matches) {
            this.drawRuler();
        }
        if (this.selected) {
            this.drawSelection();
        }
    }

    // With room for its caller, and for some of what it calls.
    scrollTo(node) {
        const {scroller} = this;
        const top = this.topOf(node.depth);
        const bottom = top + Math.min(4 * ROW_HEIGHT, scroller.clientHeight / 2);
        const least = bottom - scroller.clientHeight;
        scroller.scrollTop = Math.min(top - ROW_HEIGHT, Math.max(scroller.scrollTop, least));
    }
}
