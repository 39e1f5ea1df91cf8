// Everything that is shown, worked out from the address. Each part is kept until its inputs change.
/* global BASE, Changes, Matches, NEW, SampleSelection, TASK_LABELS, Tree, Zoom, stepsUpToMark */
/* exported Model */
"use strict";

class Model {
    // `parseRange` turns the address's time into a range.
    constructor(profile, address, search, parseRange) {
        Object.assign(this, {profile, address, search, parseRange, kept: new Map()});
    }

    keep(name, inputs, compute) {
        const last = this.kept.get(name);
        if (!last || inputs.some((input, i) => input !== last.inputs[i])) {
            this.kept.set(name, {inputs, value: compute()});
        }
        return this.kept.get(name).value;
    }

    get selection() {
        const {profile, address} = this;
        const keys = ["type", "time", ...TASK_LABELS];
        const inputs = keys.map(key => address.get(key));
        return this.keep("selection", inputs, () => new SampleSelection(profile,
            profile.types.find(type => type.name === address.get("type")) || profile.chosenType,
            Object.fromEntries(TASK_LABELS.map(key => [key, address.get(key)])),
            this.parseRange(address.get("time"))));
    }

    get changes() {
        const {selection} = this;
        return this.keep("changes", [selection], () =>
            this.profile.isDiff ? new Changes(selection) : null);
    }

    get isTable() {
        return this.address.get("view") === "functions";
    }

    get isInverted() {
        return this.address.get("inverted") !== null;
    }

    get widthSide() {
        return this.profile.isDiff && this.address.get("widths") === "base" ? BASE : NEW;
    }

    // The share of the other side that the graph has no boxes for.
    get hiddenShare() {
        const {selection, widthSide} = this;
        return this.keep("hiddenShare", [selection, widthSide], () =>
            this.profile.isDiff ? selection.shareOnlyIn(1 - widthSide) : 0);
    }

    get marks() {
        return this.search.result && this.search.result.marks;
    }

    get stepsUp() {
        const {marks} = this;
        return this.keep("stepsUp", [marks], () => marks && stepsUpToMark(this.profile, marks));
    }

    // Each direction has a zoom of its own. These are its keys: this direction's, and the other's.
    get zoomKeys() {
        return this.isInverted ? ["leaf", "zoom"] : ["zoom", "leaf"];
    }

    wholeTree(isUpward) {
        const {selection, widthSide} = this;
        return this.keep(`tree ${isUpward}`, [selection, widthSide], () =>
            new Tree(this.profile, {sides: selection.sides, widthSide, isUpward}));
    }

    // The other direction's zoom, or null. The graph shows only its stacks.
    get scope() {
        const text = this.address.get(this.zoomKeys[1]);
        const tree = text && this.wholeTree(!this.isInverted);
        return this.keep("scope", [tree, text], () => text ? Zoom.parse(tree, text) : null);
    }

    get tree() {
        const {scope, selection, widthSide, isInverted} = this;
        return !scope ? this.wholeTree(isInverted) : this.keep("scoped tree", [scope], () => {
            const keeps = scope.tree.stacksOf(scope.nodes);
            const sides = selection.sides.map(side => side.only(keeps));
            return new Tree(this.profile, {sides, widthSide, isUpward: isInverted});
        });
    }

    get scene() {
        const {tree, marks, selection, changes} = this;
        const text = this.address.get(this.zoomKeys[0]);
        return {
            tree, marks, selection, changes,
            zoom: this.keep("zoom", [tree, text], () => Zoom.parse(tree, text)),
            matches: this.keep("matches", [tree, marks], () =>
                marks && new Matches(tree, marks, this.stepsUp)),
        };
    }

    // The number of the function that the address names, or -1.
    get chosenFunction() {
        const [name, binary] = ["function", "binary"].map(key => this.address.get(key));
        return this.profile.functions.findIndex(func =>
            func.name === name && (binary === null || func.binary === binary));
    }

    // A function's callers, or its callees. If only one side has it, the widths are that side's.
    sceneAround(func, isUpward) {
        const {selection, changes, marks} = this;
        const isAbsent = changes && !selection.sides[this.widthSide].byFunction().total[func];
        const widthSide = isAbsent ? 1 - this.widthSide : this.widthSide;
        const zoom = this.keep(`around ${isUpward}`, [selection, widthSide, func], () => {
            const {sides} = selection;
            const tree = new Tree(this.profile, {sides, widthSide, isUpward, func});
            return new Zoom(tree, tree.root);
        });
        return {tree: zoom.tree, zoom, selection, changes, marks, matches: null};
    }
}
