// The page. Whatever the reader does becomes a change of the address, and `render` shows that.
//
// profile.js unpacks the data. model.js works out what the address asks for: a selection of samples
// (selection.js), its changes (changes.js), a tree (tree.js) with a zoom (zoom.js), and a search's
// matches (search.js, matches.js). graph.js, table.js, strip.js, picker.js and bars.js show those.
/* global Address, FunctionTable, Graph, Model, Picker, Profile, Search, TimeStrip, Zoom,
   describeBox, describeFunction, element, hideTooltip, prepareBars, showChips, showControls,
   showMatched, showNotes */
/* exported page */
"use strict";

// Going to a match that is narrower than this part of the graph zooms in until it is not.
const LEAST_MATCH_SHARE = 0.02;

class Page {
    constructor(profile) {
        const render = () => this.render();
        const address = this.address = new Address(render);
        this.strip = new TimeStrip(profile.time, (range, isStep) =>
            address.set({time: this.strip.format(range)}, isStep ? "time" : null));
        this.model = new Model(profile, address, new Search(profile.functions, render),
            text => this.strip.parse(text));
        this.pickers = [
            ["Process", ["process", "pid"], ["thread", "tid"]], ["Thread", ["thread", "tid"], []],
            ["State", ["state"], []],
        ].map(menu => new Picker(...menu, changes => address.set(changes)));
        this.table = new FunctionTable(sort => address.set({sort}),
            (func, isStep) => this.showFunction(func, isStep ? "row" : null));
        this.makeGraphs();
        this.listen();
        prepareBars(profile);
        render();
    }

    makeGraphs() {
        const onSelect = graph => this.showStatus(graph);
        this.graph = new Graph(element("scroller"), {
            verb: "zoom", onSelect,
            onActivate: ({node, neighbours}) => this.zoomTo(neighbours.length > 1
                ? new Zoom(this.model.tree, node.parent, neighbours)
                : new Zoom(this.model.tree, node)),
        });
        [this.callers, this.callees] = ["callers", "callees"].map(id => new Graph(element(id), {
            growsUp: id === "callers", verb: "choose it", onSelect,
            onActivate: ({node}) => this.showFunction(node.func),
        }));
    }

    render() {
        const {model} = this;
        hideTooltip();
        model.search.ask(this.address.get("search") || "");
        showNotes(model);
        showControls(model);
        showChips(model, this.strip);
        this.pickers.forEach(picker => picker.show(model.selection));
        this.strip.show(model.selection, model.stepsUp);
        if (model.isTable) {
            this.renderFunctions();
        } else {
            this.graph.show(model.scene);
            this.showStatus(this.graph);
        }
    }

    renderFunctions() {
        const {model, table} = this;
        const inputs = [model.selection, model.changes, model.marks, this.address.get("sort")];
        model.keep("table", inputs, () => table.fill(...inputs));
        const func = model.chosenFunction >= 0 ? model.chosenFunction : table.funcs[0];
        table.highlight(func);
        element("around").hidden = func === undefined;
        element("status").textContent = "";
        showMatched(model, null);
        if (func !== undefined) {
            const {name} = model.profile.functions[func];
            Object.assign(element("chosen-name"), {textContent: name, title: name});
            element("chosen-shares").textContent = describeFunction(model, func).join(" · ");
            this.callers.show(model.sceneAround(func, true));
            this.callees.show(model.sceneAround(func, false));
        }
    }

    showStatus(graph) {
        const node = graph.current();
        element("status").textContent = describeBox(graph.view.scene, node).join(" · ");
        element("show-callers").disabled = node.func === null;
        showMatched(this.model, node);
    }

    zoomTo(zoom, gesture = null) {
        this.address.set({[this.model.zoomKeys[0]]: zoom.toString() || null}, gesture);
    }

    showFunction(func, gesture = null) {
        const {name = null, binary = null} = this.model.profile.functions[func] || {};
        this.address.set({view: "functions", function: name, binary}, gesture);
    }

    // To the function of the current box, if it has one, and back.
    switchView(toTable) {
        const func = this.model.isTable ? null : this.graph.current().func;
        if (toTable && func !== null) {
            this.showFunction(func);
        } else {
            this.address.set({view: toTable ? "functions" : null});
        }
    }

    goToMatch(direction) {
        const {tree, zoom, matches} = this.model.isTable ? {} : this.model.scene;
        const {nodes} = matches ? matches.widest() : {nodes: []};
        if (!nodes.length) {
            return;
        }
        const place = nodes.indexOf(this.graph.current());
        const match = nodes[place < 0 ? 0 : (place + direction + nodes.length) % nodes.length];
        if (!zoom.contains(match) || match.width < LEAST_MATCH_SHARE * zoom.width) {
            let outer = match;
            while (outer.parent && match.width >= LEAST_MATCH_SHARE * outer.parent.width) {
                outer = outer.parent;
            }
            this.zoomTo(new Zoom(tree, outer), "match");
        }
        this.graph.select(match);
    }

    undoOneThing() {
        const {address, model} = this;
        const zoomKey = !model.isTable && model.zoomKeys.find(key => address.get(key));
        address.set({[zoomKey || "search"]: null});
    }

    leaveSearch() {
        element(this.model.isTable ? "rows" : "scroller").focus();
    }

    setDark(isDark) {
        document.documentElement.classList.toggle("dark", isDark);
        this.render();
    }

    // What a key does where the focus is, or undefined.
    actionFor({target, key}) {
        if (target === element("search")) {
            const action = new Map([
                ["Enter", () => this.goToMatch(1)],
                ["Escape", () => this.address.set({search: null})],
            ]).get(key);
            return action && (() => {
                this.leaveSearch();
                action();
            });
        }
        if (target.tagName === "SELECT" || (target.tagName === "BUTTON" && key === "Enter")) {
            return undefined;
        }
        const {isTable} = this.model;
        const part = new Map([
            ["time", this.strip], ["callers", this.callers], ["callees", this.callees],
        ]).get(target.id) || (isTable ? this.table : this.graph);
        return part.keys.get(key) || new Map(Object.entries({
            "Backspace": () => isTable || this.zoomTo(this.model.scene.zoom.outer()),
            "Escape": () => this.undoOneThing(),
            "/": () => {
                element("search").focus();
                element("search").select();
            },
            "n": () => this.goToMatch(1),
            "N": () => this.goToMatch(-1),
            "f": () => this.switchView(!isTable),
            "i": () => isTable || element("inverted").click(),
            "t": () => element("theme").click(),
        })).get(key);
    }

    press(event) {
        const action = !event.ctrlKey && !event.metaKey && !event.altKey && this.actionFor(event);
        if (action) {
            event.preventDefault();
            action(event);
        }
    }

    listen() {
        const {address} = this;
        const on = (id, type, listener) =>
            element(id).addEventListener(type, ({target}) => listener(target));
        on("search", "input", ({value}) => address.set({search: value || null}, "search"));
        on("type", "change", ({value}) => address.set({type: value}));
        on("inverted", "change", ({checked}) => address.set({inverted: checked ? "1" : null}));
        on("base-widths", "change", ({checked}) => address.set({widths: checked ? "base" : null}));
        on("reset", "click", () => address.set({zoom: null, leaf: null}));
        on("previous", "click", () => this.goToMatch(-1));
        on("next", "click", () => this.goToMatch(1));
        on("show-graph", "click", () => this.switchView(false));
        on("show-table", "click", () => this.switchView(true));
        on("show-callers", "click", () => this.switchView(true));
        on("theme", "click", () =>
            this.setDark(!document.documentElement.classList.contains("dark")));
        document.addEventListener("keydown", event => this.press(event));
        document.addEventListener("pointerdown", hideTooltip, {capture: true});
    }
}

async function start() {
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    document.documentElement.classList.toggle("dark", prefersDark.matches);
    try {
        const started = new Page(await Profile.load(JSON.parse(element("data").textContent)));
        prefersDark.addEventListener("change", () => started.setDark(prefersDark.matches));
        return started;
    } catch (error) {
        element("status").textContent = `This browser cannot show the profile: ${error.message}`;
        throw error;
    }
}

// A promise, which is kept when the page has been drawn.
const page = start();
