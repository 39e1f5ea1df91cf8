// How each function changed between the sides of a selection. The table, the boxes' colours and
// their words all come from here, so they cannot disagree.
/* global BASE, NEW, couldSeeDoubling, cutoffFor, pValueOf, proportionOf */
/* exported Changes */
"use strict";

class Changes {
    // `rows` has, for each function: self and total, each {base, now, growth, isSignificant}; the
    // verdict; and the growth that the verdict is about, which is 0 for noise.
    constructor(selection) {
        this.selection = selection;
        this.rows = selection.profile.functions.map((_, func) =>
            ({self: this.compare("self", func), total: this.compare("total", func)}));
        if (selection.isAsWritten) {
            this.adoptVerdicts();
        } else if (selection.type.knowsNoise) {
            this.judge();
        }
        this.rows.forEach(row => this.conclude(row));
    }

    compare(kind, func) {
        const [now, base] =
            this.selection.sides.map(side => side.byFunction()[kind][func] / side.whole || 0);
        return {base, now, growth: now - base, isSignificant: false};
    }

    adoptVerdicts() {
        this.selection.profile.functions.forEach((func, id) => {
            this.rows[id].self.isSignificant = func.isSelfSignificant;
            this.rows[id].total.isSignificant = func.isTotalSignificant;
            this.rows[id].failsGate = func.failsGate;
        });
    }

    judge() {
        const {selection} = this;
        const {weights, counts} = selection.type;
        const squared = weights.map((weight, i) => weight * weight / Math.max(counts[i], 1));
        const squares = [NEW, BASE].map(side => selection.sum(squared, side));
        const wholes = [NEW, BASE].map(side =>
            ({weight: selection.sides[side].whole, squares: squares[side].whole}));
        const proportion = (side, kind, func) => proportionOf({
            weight: selection.sides[side].byFunction()[kind][func],
            squares: squares[side].byFunction()[kind][func],
        }, wholes[side]);
        // Self shares are one family of tests, and total shares another.
        const judgeFamily = kind => {
            const funcs = [...this.rows.keys()].filter(func => this.isPresent(func, kind));
            const pValues = funcs.map(func =>
                pValueOf(proportion(BASE, kind, func), proportion(NEW, kind, func)));
            const cutoff = cutoffFor(pValues);
            funcs.forEach((func, i) => this.rows[func][kind].isSignificant = pValues[i] <= cutoff);
            return funcs.length;
        };
        judgeFamily("total");
        this.hasTooFewSamples = !couldSeeDoubling(wholes[BASE], wholes[NEW], judgeFamily("self"));
    }

    isPresent(func, kind = "total") {
        const {base, now} = this.rows[func][kind];
        return base > 0 || now > 0;
    }

    conclude(row) {
        const {self, total} = row;
        if (!this.selection.type.knowsNoise) {
            Object.assign(row, {verdict: "unknown", growth: self.growth || total.growth});
        } else if (self.isSignificant || total.isSignificant) {
            row.growth = (self.isSignificant ? self : total).growth;
            row.verdict = row.failsGate ? "FAIL" : row.growth > 0 ? "grew" : "shrank";
        } else {
            Object.assign(row, {verdict: "noise", growth: 0});
        }
    }
}
