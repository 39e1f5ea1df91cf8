// The header, the controls' values, and the lines above and below the graph. They only ever show
// the model, so they cannot disagree with it.
/* global BASE, NEW, describeSelection, element, make, percent, shortened */
/* exported prepareBars, showChips, showControls, showMatched, showNotes */
"use strict";

function prepareBars(profile) {
    const {classList} = document.documentElement;
    classList.toggle("is-diff", profile.isDiff);
    element("type").append(...profile.types.map(({name}) => new Option(name, name)));
    element("type").parentElement.hidden = profile.types.length < 2;
    element("more-notes").addEventListener("click", ({target}) =>
        target.ariaExpanded = String(classList.toggle("shows-notes")));
}

function showNotes(model) {
    const {selection, changes} = model;
    element("notes").hidden = !selection.isAsWritten;
    element("summary").hidden = selection.isAsWritten;
    element("summary").textContent = model.keep("summary", [selection], () =>
        selection.isAsWritten ? "" : describeSelection(selection, changes));
}

function showControls(model) {
    const {isTable} = model;
    const query = model.address.get("search") || "";
    document.documentElement.classList.toggle("is-table", isTable);
    element("show-graph").ariaPressed = String(!isTable);
    element("show-table").ariaPressed = String(isTable);
    element("inverted").checked = model.isInverted;
    element("base-widths").checked = model.widthSide === BASE;
    element("type").selectedIndex = model.profile.types.indexOf(model.selection.type);
    element("reset").disabled = model.zoomKeys.every(key => !model.address.get(key));
    // Setting it needlessly would move the caret.
    if (element("search").value !== query) {
        element("search").value = query;
    }
}

function describeMatched(model) {
    const whole = model.selection.sides[model.widthSide];
    if (model.isTable) {
        const {stepsUp} = model;
        const weight = model.keep("matched", [whole, stepsUp], () => whole.only(stepsUp).whole);
        return `${percent(weight / whole.whole)} matched`;
    }
    const {tree, zoom, matches} = model.scene;
    const inZoom = zoom.isWhole && !model.scope ? ""
        : `, ${percent(matches.weightIn(zoom.nodes) / zoom.width)} of this zoom`;
    return `${percent(matches.weightIn([tree.root]) / whole.whole)} matched${inZoom}`;
}

function describePosition(matches, selected) {
    const {nodes, isComplete} = matches.widest();
    const count = `${nodes.length}${isComplete ? "" : "+"}`;
    return nodes.includes(selected) ? `${nodes.indexOf(selected) + 1} of ${count}`
        : `${count} ${nodes.length === 1 ? "box" : "boxes"}`;
}

function showMatched(model, selected) {
    const {result, isBusy} = model.search;
    const matches = result && !model.isTable && model.scene.matches;
    element("matched").textContent = result ? describeMatched(model) : isBusy ? "searching…" : "";
    element("matched").ariaBusy = String(isBusy);
    element("remark").textContent = result ? result.remark : "";
    element("stepper").hidden = !matches || !matches.widest().nodes.length;
    element("position").textContent = matches ? describePosition(matches, selected) : "";
}

function describeScope({scope, isInverted, profile}) {
    const func = profile.functions[scope.node.func];
    const name = func ? shortened(func.name) : "all";
    return scope.span ? `Only the ${scope.span.length} narrow frames next to ${name}`
        : `Only the stacks ${isInverted ? "under" : "of the inverted zoom to"} ${name}`;
}

// What limits the view and has no control of its own. Each is a button that lifts the limit.
function showChips(model, strip) {
    const {address, selection, zoomKeys, widthSide, isTable} = model;
    const chip = (id, text, changes, title = "") =>
        make("button", {id, type: "button", title, onclick: () => address.set(changes)}, text);
    const chips = [];
    if (selection.range) {
        chips.push(chip("range", `${strip.describe(selection.range)} ×`, {time: null},
            `--time +${strip.format(selection.range).replace(",", ",+")}`));
    }
    if (!isTable && model.scope && !model.scope.isWhole) {
        chips.push(chip("scope", `${describeScope(model)} ×`, {[zoomKeys[1]]: null}));
    }
    if (!isTable && [model.scene.zoom, model.scope].some(zoom => zoom && !zoom.isExact)) {
        chips.push(chip("inexact", "The zoomed box has no samples here, so this is the nearest ×",
            {zoom: null, leaf: null}));
    }
    if (!isTable && model.hiddenShare) {
        const share = percent(model.hiddenShare);
        chips.push(widthSide === NEW
            ? chip("gone", `${share} of the base is in stacks that have gone: show them`,
                {widths: "base"})
            : chip("gone", `${share} of the new profile is in new stacks: show them`,
                {widths: null}));
    }
    element("chips").replaceChildren(...chips);
}
