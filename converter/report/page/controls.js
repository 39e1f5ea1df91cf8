// The page's state, and what the pointer, the keyboard and the controls do to it.
/* global Graph, Profile, Tree, describe, percent */
"use strict";

const TOOLTIP_DISTANCE = 14;

const element = id => document.getElementById(id);
const profile = new Profile(JSON.parse(element("data").textContent));
const graph = new Graph(element("scroller"), element("extent"), element("graph"));
const state = {tree: null, zoomed: null, hovered: null, matches: null};

function isChosen(menu, name) {
    return element(menu).selectedIndex <= 0 || element(menu).value === name;
}

// Lists the names that the tasks have for `menu`, heaviest first.
function fillMenu(menu, includes) {
    const weights = new Map();
    let total = 0;
    for (let stack = 0; stack < profile.stackCount; stack++) {
        const task = profile.taskOf(stack);
        if (includes(task)) {
            weights.set(task[menu], (weights.get(task[menu]) || 0) + profile.weights[stack]);
        }
        total += profile.weights[stack];
    }
    const list = element(menu);
    list.textContent = "";
    list.add(new Option("all"));
    for (const [name, weight] of [...weights].sort((a, b) => b[1] - a[1])) {
        list.add(new Option(`${name || "(none)"}: ${percent(weight / total)}`, name));
    }
    list.parentElement.hidden = ![...weights.keys()].some(Boolean);
}

// Text matches as it is, since C++ names are full of punctuation, or as a regular expression.
// Case matters only if the query has a capital.
function testFor(query) {
    const ignoresCase = query === query.toLowerCase();
    const contains = name => (ignoresCase ? name.toLowerCase() : name).includes(query);
    try {
        const pattern = new RegExp(query, ignoresCase ? "i" : "");
        return pattern.test("") ? contains : name => contains(name) || pattern.test(name);
    } catch (notAPattern) {
        return contains;
    }
}

function markMatches() {
    const query = element("search").value;
    state.tree.markFunctions(query ? testFor(query) : null);
}

function showMatchedShare() {
    const {tree, zoomed} = state;
    const inZoom = zoomed.parent ? `, ${percent(tree.markedShare(zoomed))} of this zoom` : "";
    element("matched").textContent =
        element("search").value ? `${percent(tree.markedShare(tree.root))} matched${inZoom}` : "";
    state.matches = null;
}

function showStatus() {
    const lines = describe(state.tree, graph.selected || state.zoomed);
    element("status").textContent = lines.join(" · ");
}

function zoom(node) {
    state.zoomed = node;
    graph.selected = graph.selected && node;
    graph.show(state.tree, node);
    graph.scrollTo(node);
    element("reset").disabled = !node.parent;
    element("tooltip").hidden = true;
    showMatchedShare();
    showStatus();
}

function rebuild() {
    state.tree = new Tree(profile, {
        isInverted: element("inverted").checked,
        usesBaseWidths: element("base-widths").checked,
        keeps: task => isChosen("process", task.process) && isChosen("thread", task.thread),
    });
    markMatches();
    zoom(state.tree.root);
}

function search() {
    markMatches();
    showMatchedShare();
    graph.draw();
}

function select(node) {
    graph.selected = node || graph.selected;
    graph.scrollTo(graph.selected);
    graph.draw();
    showStatus();
}

function move(toNeighbour) {
    select(graph.selected ? toNeighbour(graph.selected) : state.zoomed);
}

// Above the zoomed node, only the way to it is drawn.
function widestChild(node) {
    if (node.depth < state.zoomed.depth) {
        return graph.rows[node.depth + 1][0].node;
    }
    return state.tree.childrenOf(node)
        .reduce((widest, child) => widest && widest.width >= child.width ? widest : child, null);
}

function selectMatch(direction) {
    const matches = state.matches = state.matches || state.tree.markedNodes(state.zoomed);
    const current = matches.indexOf(graph.selected);
    if (matches.length) {
        select(matches[current < 0 ? 0 : (current + direction + matches.length) % matches.length]);
    }
}

function setDark(isDark) {
    document.documentElement.classList.toggle("dark", isDark);
    graph.show(state.tree, state.zoomed);
}

function hover(event) {
    const tooltip = element("tooltip");
    const node = graph.nodeAt(event);
    if (node && node !== state.hovered) {
        tooltip.textContent = describe(state.tree, node).join("\n");
    }
    state.hovered = node;
    tooltip.hidden = !node;
    tooltip.style.left = "0";
    const x = Math.min(event.clientX + TOOLTIP_DISTANCE, innerWidth - tooltip.offsetWidth - 1);
    const below = event.clientY + TOOLTIP_DISTANCE;
    const above = event.clientY - TOOLTIP_DISTANCE - tooltip.offsetHeight;
    tooltip.style.left = `${Math.max(0, x)}px`;
    tooltip.style.top = `${below + tooltip.offsetHeight > innerHeight ? above : below}px`;
}

function clearSearch() {
    element("search").value = "";
    search();
}

const GRAPH_KEYS = new Map(Object.entries({
    "ArrowUp": () => move(node => node.parent),
    "ArrowDown": () => move(widestChild),
    "ArrowLeft": () => move(node => graph.beside(node, -1)),
    "ArrowRight": () => move(node => graph.beside(node, 1)),
    "Enter": () => zoom(graph.selected || state.zoomed),
    "Backspace": () => zoom(state.zoomed.parent || state.zoomed),
    "Escape": () => state.zoomed.parent ? zoom(state.tree.root) : clearSearch(),
    "/": () => element("search").select(),
    "n": () => selectMatch(1),
    "N": () => selectMatch(-1),
    "i": () => element("inverted").click(),
    "t": () => element("theme").click(),
}));

const SEARCH_KEYS = new Map(Object.entries({
    "Enter": () => {
        element("scroller").focus();
        selectMatch(1);
    },
    "Escape": () => {
        element("scroller").focus();
        clearSearch();
    },
}));

function press(event) {
    const {target, key} = event;
    const action = (target === element("search") ? SEARCH_KEYS : GRAPH_KEYS).get(key);
    const isForControl =
        target.tagName === "SELECT" || (target.tagName === "BUTTON" && key === "Enter");
    if (action && !isForControl && !event.ctrlKey && !event.metaKey && !event.altKey) {
        event.preventDefault();
        action();
    }
}

function listen() {
    const on = (id, type, listener) => element(id).addEventListener(type, listener);
    on("graph", "mousemove", hover);
    on("graph", "mouseleave", () => element("tooltip").hidden = true);
    on("graph", "click", event => zoom(graph.nodeAt(event) || state.zoomed));
    on("scroller", "scroll", () => graph.draw());
    on("search", "input", search);
    on("process", "change", () => {
        fillMenu("thread", task => isChosen("process", task.process));
        rebuild();
    });
    ["thread", "inverted", "base-widths"].forEach(id => on(id, "change", rebuild));
    on("reset", "click", () => zoom(state.tree.root));
    on("theme", "click", () => setDark(!document.documentElement.classList.contains("dark")));
    document.addEventListener("keydown", press);
    new ResizeObserver(() => graph.show(state.tree, state.zoomed)).observe(element("scroller"));
}

function start() {
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    prefersDark.addEventListener("change", () => setDark(prefersDark.matches));
    document.documentElement.classList.toggle("dark", prefersDark.matches);
    document.documentElement.classList.toggle("is-diff", profile.isDiff);
    element("widths").hidden = !profile.isDiff;
    fillMenu("process", () => true);
    fillMenu("thread", () => true);
    rebuild();
    listen();
}

start();
