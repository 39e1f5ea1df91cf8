// What the page says about a box, a function and a selection.
//
// A `scene` is what a graph shows: its tree, zoom and selection, and if it has them the changes,
// the search's marks and the matches.
/* global BASE, NEW */
/* exported amount, describeBox, describeFunction, describeSelection, percent, plural, points,
   shortened */
"use strict";

const MOST_LINES_SHOWN = 3;
const LONGEST_NAME_SHOWN = 600;
const LONGEST_NAME_MENTIONED = 40;
const LEAST_SHARE_MENTIONED = 0.001;
const SECONDS_IN = new Map([
    ["nanoseconds", 1e-9], ["microseconds", 1e-6], ["milliseconds", 1e-3], ["seconds", 1],
]);
const SIDE_NAMES = ["the new profile", "the base"];

function percent(fraction) {
    return `${(100 * (fraction || 0)).toFixed(2)}%`;
}

function plural(count, noun) {
    const ending = count === 1 ? "" : noun.endsWith("s") ? "es" : "s";
    return `${count.toLocaleString("en")} ${noun}${ending}`;
}

// As in perfport diff's table, ~ marks a change within noise.
function points({growth, isSignificant}, {knowsNoise}) {
    const mark = knowsNoise && !isSignificant && growth ? "~" : "";
    return `${mark}${growth >= 0 ? "+" : ""}${(100 * growth).toFixed(2)}`;
}

function shortened(name, room = LONGEST_NAME_MENTIONED) {
    return name.length > room ? `${name.slice(0, room / 2)}…${name.slice(-room / 2)}` : name;
}

function scaled(value, step, units) {
    let unit = 0;
    for (; value >= step && unit + 1 < units.length; unit++) {
        value /= step;
    }
    return `${value.toFixed(!unit || value >= 100 ? 0 : 2)} ${units[unit]}`;
}

function amount(value, {unit}) {
    if (!value) {
        return "0";
    }
    if (SECONDS_IN.has(unit)) {
        return scaled(value * SECONDS_IN.get(unit) * 1e9, 1000, ["ns", "µs", "ms", "s"]);
    }
    if (unit === "bytes") {
        return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
    }
    return value.toLocaleString("en") + (unit && unit !== "count" ? ` ${unit}` : "");
}

function describeShares({sides, type}, total, self) {
    const share = weight => `${percent(weight / sides[NEW].whole)} (${amount(weight, type)})`;
    return `total ${share(total)}, self ${share(self)}`;
}

// Lines about a function over all its callers, as the table has it.
function describeFunction({selection, changes}, func) {
    if (!changes) {
        const {self, total} = selection.sides[NEW].byFunction();
        return [describeShares(selection, total[func], self[func])];
    }
    const row = changes.rows[func];
    const verdict = new Map([
        ["FAIL", "grew, and fails the gate"], ["noise", "changed only within noise"],
        ["unknown", "has no sample counts to judge it by"],
    ]).get(row.verdict) || row.verdict;
    return [
        ...["total", "self"].map(kind => `${kind} ${percent(row[kind].base)} → ` +
            `${percent(row[kind].now)} (${points(row[kind], selection.type)})`),
        `over all its callers, this function ${verdict}`,
    ];
}

// A box's own shares are given no sign: they move whenever any caller differs.
function describeBoxInDiff({tree, selection}, node) {
    const share = (weight, side) => `${percent(weight / selection.sides[side].whole)} of ` +
        SIDE_NAMES[side];
    const [own, other] = [tree.widthSide, 1 - tree.widthSide];
    const otherWeight = tree.weightOf(node, tree.sides[other]);
    const hidden = tree.hiddenUnder(node)
        .filter(([, weight]) => weight >= LEAST_SHARE_MENTIONED * selection.sides[other].whole);
    return [
        `this box is ${share(node.width, own)}` + (otherWeight
            ? `, and ${share(otherWeight, other)}` : `; ${SIDE_NAMES[other]} lacks this path`),
        ...hidden.slice(0, MOST_LINES_SHOWN).map(([child, weight]) =>
            `${own === NEW ? "gone from" : "new"} here: ` +
            `${shortened(tree.profile.functions[child.func].name)}, ${share(weight, other)}`),
    ];
}

function describePlace(tree, node) {
    const {binary, isInKernel} = tree.profile.functions[node.func];
    const traits =
        [tree.isInlined(node) && "inlined", isInKernel && "kernel", binary && `in ${binary}`];
    const lines = tree.linesOf(node);
    const places = lines.slice(0, MOST_LINES_SHOWN).map(([frame, share]) =>
        frame.file + (frame.line ? `:${frame.line}` : "") +
        (lines.length > 1 ? ` (${Math.round(100 * share)}%)` : ""));
    return [traits.filter(Boolean).join(", "), ...places].filter(Boolean);
}

// Lines of text, the name first.
function describeBox(scene, node) {
    const {tree, selection, changes} = scene;
    const isFunction = node.func !== null;
    const figures = changes
        ? [...(isFunction ? describeFunction(scene, node.func) : []),
            ...describeBoxInDiff(scene, node)]
        : [describeShares(selection, node.width, tree.selfWeightOf(node, tree.widths))];
    return isFunction
        ? [shortened(tree.profile.functions[node.func].name, LONGEST_NAME_SHOWN), ...figures,
            ...describePlace(tree, node)]
        : ["all", ...figures];
}

function describeNoise(changes) {
    const rows = changes.rows.filter((_, func) => changes.isPresent(func));
    const count = rows.filter(row => row.verdict !== "noise").length;
    if (!changes.selection.type.knowsNoise) {
        return "There are no sample counts, so changes cannot be told from noise.";
    }
    const doubt = changes.hasTooFewSamples
        ? `There are too few samples to tell${count ? " about the rest" : ""}.` : "";
    return count
        ? `${count} of ${plural(rows.length, "function")} changed by more than sampling noise. ` +
            doubt
        : doubt || "No function changed by more than sampling noise.";
}

// Takes the place of the notes, which are about the whole profile in its chosen type.
function describeSelection(selection, changes) {
    const {type, sides, isFiltered} = selection;
    const now = sides[NEW].whole;
    if (!changes) {
        const whole = type.weights.reduce((sum, weight) => sum + weight, 0);
        return `${amount(now, type)} ${type.name}` +
            (isFiltered ? ` selected, ${percent(now / whole)} of the profile` : "");
    }
    const base = sides[BASE].whole;
    const growth =
        base ? ` (${now >= base ? "+" : ""}${(100 * (now / base - 1)).toFixed(1)}%)` : "";
    return `${isFiltered ? "In this selection, total" : "Total"} ${type.name} went from ` +
        `${amount(base, type)} to ${amount(now, type)}${growth}. ${describeNoise(changes)}`.trim();
}
