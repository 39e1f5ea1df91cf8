// The table of functions.
/* global NEW, amount, element, fitName, make, percent, plural, points */
/* exported FunctionTable */
"use strict";

const ROWS_AT_A_TIME = 200;
const LONGEST_NAME_LISTED = 300;

// A column has a key for the address, a title, a `value` to sort by, and a `cell`. Both take a
// function's number. Numbers sort largest first, unless the key is given with a minus sign.
function nameColumns({functions}) {
    const nameCell = func => make("td", {className: "name", title: functions[func].name},
        make("button", {type: "button", tabIndex: -1},
            make("bdi", {}, fitName(functions[func], "", LONGEST_NAME_LISTED))));
    return [
        {key: "name", title: "Function", value: func => functions[func].name, cell: nameCell},
        {key: "binary", title: "Binary", value: func => functions[func].binary,
            cell: func => make("td", {className: "binary", title: functions[func].binary},
                functions[func].binary)},
    ];
}

function shareColumns({sides, type}) {
    const sums = sides[NEW].byFunction();
    return [["self", "Self"], ["total", "Total"]].map(([key, title]) => ({
        key, title,
        value: func => sums[key][func],
        cell: func => {
            const share = percent(sums[key][func] / sides[NEW].whole);
            const cell = make("td", {className: key},
                make("small", {}, `${amount(sums[key][func], type)} `), make("span", {}, share));
            cell.style.setProperty("--share", share);
            return cell;
        },
    }));
}

function changeColumns({rows, selection}) {
    const shares = [["self", "Self"], ["total", "Total"]].map(([key, title]) => ({
        key, title,
        value: func => rows[func][key].growth,
        cell: func => make("td", {className: key},
            make("small", {},
                `${percent(rows[func][key].base)} → ${percent(rows[func][key].now)} `),
            make("span", {}, points(rows[func][key], selection.type))),
    }));
    // As perfport diff orders them: changes of self, then of total, then noise; the largest first.
    const importance = ({self, total}) => self.isSignificant ? 4 + Math.abs(self.growth)
        : total.isSignificant ? 2 + Math.abs(total.growth) : Math.abs(self.growth);
    return [{
        key: "verdict", title: "Verdict",
        value: func => importance(rows[func]),
        cell: func => make("td", {className: "verdict"},
            make("i", {className: ["shrank", "unnamed", "grew"][Math.sign(rows[func].growth) + 1]}),
            rows[func].verdict),
    }, ...shares];
}

class FunctionTable {
    // `onSort` gets a column's key, and `onChoose` a function's number.
    constructor(onSort, onChoose) {
        Object.assign(this, {onSort, onChoose, funcs: [], chosen: null});
        this.body = element("table").tBodies[0];
        this.body.addEventListener("click", ({target}) =>
            target.closest("tr") && onChoose(target.closest("tr").func));
        element("more-rows").addEventListener("click", () => this.addRows());
        this.keys = new Map([["ArrowUp", () => this.step(-1)], ["ArrowDown", () => this.step(1)]]);
    }

    // Only the functions that `marks` has, if it is not null.
    fill(selection, changes, marks, sort) {
        const {profile, sides} = selection;
        const figures = changes ? changeColumns(changes) : shareColumns(selection);
        // A comparison matches functions by name, whatever their binary.
        this.columns = [...figures, ...nameColumns(profile).slice(0, changes ? 1 : 2)];
        const column =
            this.columns.find(({key}) => [key, `-${key}`].includes(sort)) || this.columns[0];
        const isReversed = sort === `-${column.key}`;
        const values = profile.functions.map((_, func) => column.value(func));
        const direction = (typeof values[0] === "string") === isReversed ? -1 : 1;
        this.funcs = [...values.keys()]
            .filter(func => !marks || marks[func])
            .filter(func => sides.some(side => side.byFunction().total[func]))
            .sort((a, b) => direction * ((values[a] > values[b]) - (values[a] < values[b])) ||
                profile.functions[a].rank - profile.functions[b].rank);
        this.fillHead(column, isReversed, direction);
        this.body.replaceChildren();
        this.addRows();
        element("rows").scrollTop = 0;
    }

    fillHead(sorted, isReversed, direction) {
        const row = element("table").tHead.rows[0];
        this.columns.forEach(({key, title}, i) => {
            // The cells are kept, so that a button stays focused.
            const cell = row.cells[i] || row.appendChild(
                make("th", {className: key}, make("button", {type: "button"}, title)));
            const isSorted = key === sorted.key;
            cell.ariaSort = isSorted ? direction > 0 ? "ascending" : "descending" : null;
            cell.onclick = () => this.onSort(isSorted && !isReversed ? `-${key}` : key);
        });
    }

    addRows() {
        const start = this.body.rows.length;
        this.body.append(...this.funcs.slice(start, start + ROWS_AT_A_TIME).map(func =>
            make("tr", {func}, ...this.columns.map(({cell}) => cell(func)))));
        const left = this.funcs.length - this.body.rows.length;
        element("more-rows").hidden = !left;
        element("more-rows").replaceChildren(`Show more of the other ${plural(left, "function")}`);
        this.highlight(this.chosen);
    }

    highlight(func) {
        const isNew = func !== this.chosen;
        this.chosen = func;
        for (const row of this.body.rows) {
            row.ariaCurrent = row.func === func ? "true" : null;
            if (row.func === func && isNew) {
                row.scrollIntoView({block: "nearest"});
            }
        }
    }

    step(direction) {
        const place = this.funcs.indexOf(this.chosen);
        const next = place < 0 || place >= this.body.rows.length ? 0 : place + direction;
        if (next === this.body.rows.length) {
            this.addRows();
        }
        if (this.funcs[next] !== undefined) {
            this.onChoose(this.funcs[next], true);
        }
    }
}
