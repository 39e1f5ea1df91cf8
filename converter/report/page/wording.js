// What the page says about a node.
/* exported describe, nameOf, percent */
"use strict";

const MOST_LINES_SHOWN = 3;
const LONGEST_NAME_SHOWN = 600;
const SECONDS_IN = new Map([
    ["nanoseconds", 1e-9], ["microseconds", 1e-6], ["milliseconds", 1e-3], ["seconds", 1],
]);

function percent(fraction) {
    return `${(100 * (fraction || 0)).toFixed(2)}%`;
}

function scaled(value, step, units) {
    let unit = 0;
    for (; value >= step && unit + 1 < units.length; unit++) {
        value /= step;
    }
    return `${value.toFixed(!unit || value >= 100 ? 0 : 2)} ${units[unit]}`;
}

function amount(value, unit) {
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

function nameOf(tree, node) {
    return node.parent ? tree.profile.functions[node.func].name : "all";
}

function describeShares({root, profile}, node) {
    const share = weight => `${percent(weight / root.weight)} (${amount(weight, profile.unit)})`;
    return [`total ${share(node.weight)}, self ${share(node.selfWeight)}`];
}

function describeChange({root, profile}, node) {
    const change = (baseWeight, weight) => {
        const [before, after] = [baseWeight / root.baseWeight || 0, weight / root.weight || 0];
        const points = (100 * (after - before)).toFixed(2);
        return `${percent(before)} → ${percent(after)} (${after >= before ? "+" : ""}${points})`;
    };
    const lines = [
        `total ${change(node.baseWeight, node.weight)}`,
        `self ${change(node.baseSelfWeight, node.selfWeight)}`,
    ];
    if (node.parent && profile.knowsNoise) {
        const verdict = profile.functions[node.func].hasChanged ? "beyond" : "within";
        lines.push(`this function's change, over all its callers, is ${verdict} noise`);
    }
    return lines;
}

function describePlace(tree, node) {
    const {binary, isInKernel} = tree.profile.functions[node.func];
    const traits = [node.isInlined && "inlined", isInKernel && "kernel", binary && `in ${binary}`];
    const lines = tree.linesOf(node);
    const places = lines.slice(0, MOST_LINES_SHOWN).map(([frame, share]) =>
        frame.file + (frame.line ? `:${frame.line}` : "") +
        (lines.length > 1 ? ` (${Math.round(100 * share)}%)` : ""));
    return [traits.filter(Boolean).join(", "), ...places].filter(Boolean);
}

// Lines of text, the name first.
function describe(tree, node) {
    const name = nameOf(tree, node);
    return [
        name.length > LONGEST_NAME_SHOWN ? `${name.slice(0, LONGEST_NAME_SHOWN)}…` : name,
        ...(tree.profile.isDiff ? describeChange(tree, node) : describeShares(tree, node)),
        ...(node.parent ? describePlace(tree, node) : []),
    ];
}
