// A box's colour. The style sheet has each as hue, saturation and lightness.
/* global KIND, hashOf */
/* exported colourOf, hsl, readPalette */
"use strict";

// A change of this much of the whole gets a difference's full colour.
const STRONGEST_GROWTH = 0.1;
const FAINTEST_CHANGE = 0.25;

function readPalette() {
    const style = getComputedStyle(document.documentElement);
    const palette = {};
    for (const name of ["ink", "faint", "page", "rule"]) {
        palette[name] = style.getPropertyValue(`--${name}`);
    }
    for (const name of
        ["user", "inlined", "kernel", "unnamed", "match", "tick", "grew", "shrank"]) {
        palette[name] = style.getPropertyValue(`--${name}`).match(/[\d.]+/g).map(Number);
    }
    return palette;
}

function hsl([hue, saturation, lightness], opacity = 1) {
    return `hsl(${hue} ${saturation}% ${lightness}% / ${opacity})`;
}

// Neighbours differ a little, and a function has the same shade in every graph.
function shadeFor({name}, [hue, saturation, lightness]) {
    const hash = hashOf(name.slice(-32));
    return hsl([hue + hash % 11 - 5, saturation, lightness + hash % 7 - 3]);
}

// The colour is the function's, since a box's own share also moves when a caller is renamed.
function colourOfChange(palette, {growth}) {
    const strength = Math.min(1, Math.sqrt(Math.abs(growth) / STRONGEST_GROWTH));
    return growth
        ? hsl(growth > 0 ? palette.grew : palette.shrank,
            FAINTEST_CHANGE + (1 - FAINTEST_CHANGE) * strength)
        : hsl(palette.unnamed);
}

function colourOf(palette, {tree, marks, changes}, node) {
    const func = tree.profile.functions[node.func];
    if (!func) {
        return hsl(palette.unnamed);
    }
    if (marks && marks[node.func]) {
        return hsl(palette.match);
    }
    if (changes) {
        return colourOfChange(palette, changes.rows[node.func]);
    }
    if (func.isInKernel) {
        return shadeFor(func, palette.kernel);
    }
    if (func.kind !== KIND.named) {
        return hsl(palette.unnamed);
    }
    return shadeFor(func, tree.isInlined(node) ? palette.inlined : palette.user);
}
