// What the pointer, a finger and the keyboard do in a graph.
/* global GraphCanvas, describeBox, hideTooltip, showTooltip */
/* exported Graph */
"use strict";

class Graph {
    // `onActivate` gets what Layout.find gives, and `onSelect` gets the graph. `verb` says what
    // activating does.
    constructor(scroller, {growsUp = false, verb, onActivate, onSelect}) {
        Object.assign(this, {scroller, verb, onActivate, onSelect, hovered: null});
        this.view = new GraphCanvas(scroller, growsUp);
        const [toRoot, fromRoot] = growsUp ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"];
        this.keys = new Map([
            [toRoot, () => this.move(node => node.parent)],
            [fromRoot, () => this.move(node => this.view.layout.widestChild(node))],
            ["ArrowLeft", () => this.move(node => this.view.layout.beside(node, -1))],
            ["ArrowRight", () => this.move(node => this.view.layout.beside(node, 1))],
            ["Enter", () => onActivate({node: this.current(), neighbours: []})],
        ]);
        this.listen();
    }

    listen() {
        const {scroller, view} = this;
        const on = (type, listener) => view.canvas.addEventListener(type, listener);
        on("pointerdown", event => this.isTouched = event.pointerType === "touch");
        on("pointermove", event => event.pointerType !== "touch" && this.hover(event));
        on("pointerleave", event => event.pointerType !== "touch" && hideTooltip());
        on("click", event => this.click(event));
        scroller.addEventListener("scroll", () => {
            hideTooltip();
            view.draw();
        });
        scroller.addEventListener("keyup", ({key}) => {
            if (key === "Tab" && !view.selected) {
                this.move(null);
            }
        });
        new ResizeObserver(() => this.refit()).observe(scroller);
    }

    refit() {
        const {view, scroller} = this;
        const size = `${scroller.clientWidth} ${scroller.clientHeight}`;
        if (view.scene && scroller.clientWidth && size !== this.size) {
            this.show(view.scene);
        }
    }

    show(scene) {
        const {view, scroller} = this;
        const isNewZoom = !view.scene || view.scene.zoom !== scene.zoom;
        if (isNewZoom && view.selected) {
            view.selected = scene.tree.root.func === null ? scene.zoom.node : null;
        }
        this.size = `${scroller.clientWidth} ${scroller.clientHeight}`;
        this.hovered = null;
        hideTooltip();
        view.show(scene);
        if (isNewZoom || view.growsUp) {
            view.scrollTo(this.current());
        }
    }

    current() {
        return this.view.selected || this.view.scene.zoom.node;
    }

    select(node) {
        const {view} = this;
        if (node && node.depth >= view.firstDepth) {
            view.selected = node;
            view.scrollTo(node);
            view.draw();
            this.onSelect(this);
        }
    }

    move(toNeighbour) {
        const {selected, firstDepth, layout} = this.view;
        hideTooltip();
        this.scroller.focus();
        this.select(selected ? toNeighbour(selected)
            : firstDepth ? layout.widestChild(this.current()) : this.current());
    }

    linesFor({node, neighbours}, action) {
        if (!this.hovered || this.hovered.node !== node) {
            this.hovered = {node, lines: describeBox(this.view.scene, node)};
        }
        const hint = neighbours.length > 1
            ? `one of ${neighbours.length} narrow frames here; ${action} to ${this.verb}`
            : action !== "click" && `${action} to ${this.verb}`;
        return [...this.hovered.lines, hint].filter(Boolean);
    }

    hover(event) {
        const found = this.view.find(event);
        this.view.canvas.style.cursor = found ? "pointer" : "";
        if (found) {
            showTooltip(this.linesFor(found, "click"),
                {x: event.clientX, top: event.clientY, bottom: event.clientY});
        } else {
            hideTooltip();
        }
    }

    // A finger cannot hover, so its first tap only reads. The second need only be near the first.
    click(event) {
        const {view} = this;
        const found = view.find(event);
        if (found && (!this.isTouched || found.neighbours.includes(view.selected))) {
            this.onActivate(found);
        } else if (found) {
            view.selected = found.node;
            view.draw();
            this.onSelect(this);
            const {top, bottom} = view.rectangleOf(found.node);
            showTooltip(this.linesFor(found, "tap again"), {x: event.clientX, top, bottom});
        }
    }
}
