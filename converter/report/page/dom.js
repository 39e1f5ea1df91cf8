// Small things that every part of the page needs from the document.
/* exported element, hideTooltip, make, prepareCanvas, showTooltip */
"use strict";

const TOOLTIP_DISTANCE = 12;

function element(id) {
    return document.getElementById(id);
}

// Strings among the children become text, never markup.
function make(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

// Clears it, and returns a context that draws in CSS pixels.
function prepareCanvas(canvas, width, height) {
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
}

// Below the place if it fits there, and otherwise above.
function showTooltip(lines, {x, top, bottom}) {
    const tooltip = element("tooltip");
    tooltip.replaceChildren(...lines.map(line => make("div", {}, line)));
    tooltip.hidden = false;
    tooltip.style.left = "0";
    const {offsetWidth, offsetHeight} = tooltip;
    const below = bottom + TOOLTIP_DISTANCE;
    const y = below + offsetHeight > innerHeight ? top - TOOLTIP_DISTANCE - offsetHeight : below;
    const left = Math.min(x + TOOLTIP_DISTANCE, innerWidth - offsetWidth - 1);
    tooltip.style.left = `${Math.max(0, left)}px`;
    tooltip.style.top = `${Math.max(0, y)}px`;
}

function hideTooltip() {
    element("tooltip").hidden = true;
    element("tooltip").replaceChildren();
}
