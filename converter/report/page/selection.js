// The samples that pass the filters, summed by call, by function, by task and by time.
/* global BASE, NEW */
/* exported SampleSelection, Weights, TASK_LABELS */
"use strict";

const TASK_LABELS = ["process", "pid", "thread", "tid", "state"];

// For each call: `self` of the stacks that end there, and `total` of those that pass through it.
class Weights {
    constructor(profile, self) {
        const {parents} = profile;
        const total = self.slice();
        for (let call = profile.callCount - 1; call > 0; call--) {
            total[parents[call]] += total[call];
        }
        Object.assign(this, {profile, self, total, whole: total[0]});
    }

    // Those of the stacks that end at a call for which `keeps` is not zero.
    only(keeps) {
        const self = new Float64Array(this.self.length);
        for (let call = 0; call < self.length; call++) {
            self[call] = keeps[call] ? this.self[call] : 0;
        }
        return new Weights(this.profile, self);
    }

    // `self` and `total` for each function. Recursion counts once.
    byFunction() {
        if (this.sums) {
            return this.sums;
        }
        const {callCount, ends, funcOf, functions} = this.profile;
        const [self, total] = [0, 0].map(() => new Float64Array(functions.length));
        const countedUpTo = new Uint32Array(functions.length);
        for (let call = 1; call < callCount; call++) {
            const func = funcOf[call];
            self[func] += this.self[call];
            if (call >= countedUpTo[func]) {
                total[func] += this.total[call];
                countedUpTo[func] = ends[call];
            }
        }
        return this.sums = {self, total};
    }
}

class SampleSelection {
    // `labels` has a value or null for each of TASK_LABELS. `range` is [first, end) of the time
    // axis's intervals, or null.
    constructor(profile, type, labels, range) {
        Object.assign(this, {profile, type, labels, range});
        this.isFiltered = Boolean(range) || TASK_LABELS.some(key => labels[key] !== null);
        this.isAsWritten = !this.isFiltered && type === profile.chosenType;
        this.keptTasks = Uint8Array.from(profile.tasks, task => this.keeps(task, []));
        this.sides =
            (profile.isDiff ? [NEW, BASE] : [NEW]).map(side => this.sum(type.weights, side));
    }

    keeps(task, ignoredKeys) {
        return TASK_LABELS.every(key => ignoredKeys.includes(key) ||
            this.labels[key] === null || this.labels[key] === task[key]);
    }

    isInRange(interval) {
        return !this.range || (interval >= this.range[0] && interval < this.range[1]);
    }

    // Weights from a value for each sample.
    sum(values, side) {
        const {count, calls, tasks, intervals, sides} = this.profile.samples;
        const self = new Float64Array(this.profile.callCount);
        for (let i = 0; i < count; i++) {
            if (sides[i] === side && this.keptTasks[tasks[i]] && this.isInRange(intervals[i])) {
                self[calls[i]] += values[i];
            }
        }
        return new Weights(this.profile, self);
    }

    // Whichever tasks are chosen, so that a menu can offer the others.
    byTask(side) {
        const {count, tasks, intervals, sides} = this.profile.samples;
        const sums = new Float64Array(this.profile.tasks.length);
        for (let i = 0; i < count; i++) {
            if (sides[i] === side && this.isInRange(intervals[i])) {
                sums[tasks[i]] += this.type.weights[i];
            }
        }
        return sums;
    }

    // Whichever range is chosen. With `keeps`, only of the stacks that Weights.only would keep.
    byInterval(keeps) {
        const {count, calls, tasks, intervals} = this.profile.samples;
        const sums = new Float64Array(this.profile.time.count + 1);
        for (let i = 0; i < count; i++) {
            if (this.keptTasks[tasks[i]] && (!keeps || keeps[calls[i]])) {
                sums[intervals[i]] += this.type.weights[i];
            }
        }
        return sums.subarray(0, -1);
    }

    // The share of one side that is in stacks which the other side lacks.
    shareOnlyIn(side) {
        const alike = this.profile.firstAlike();
        const [own, other] = [this.sides[side], this.sides[1 - side]];
        const isInOther = new Uint8Array(alike.length);
        let weight = 0;
        for (let call = 1; call < alike.length; call++) {
            isInOther[alike[call]] |= other.self[call] > 0;
        }
        for (let call = 1; call < alike.length; call++) {
            weight += isInOther[alike[call]] ? 0 : own.self[call];
        }
        return weight / own.whole || 0;
    }
}
