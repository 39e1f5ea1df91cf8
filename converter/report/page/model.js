// The profile, unpacked from what page.c wrote.
//
// Tables of numbers are strings of base-64 digits: five bits each, lowest first, and a sixth that
// says another follows. A stack is its frames from the root and then its task. Each is written as
// how many steps it shares with the one before, how many follow, those steps, and its weights.
/* exported Profile, KIND */
"use strict";

const KIND = {named: 0, unnamed: 1, lost: 2, truncated: 3};

class NumberReader {
    constructor(text) {
        const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
        this.values = new Uint8Array(128);
        [...digits].forEach((digit, value) => this.values[digit.charCodeAt(0)] = value);
        this.text = text;
        this.position = 0;
    }

    next() {
        let number = 0;
        for (let scale = 1; ; scale *= 32) {
            const digit = this.values[this.text.charCodeAt(this.position++)];
            number += (digit & 31) * scale;
            if (!(digit & 32)) {
                return number;
            }
        }
    }
}

function readRows(text, readRow) {
    const reader = new NumberReader(text);
    const rows = [];
    while (reader.position < text.length) {
        rows.push(readRow(() => reader.next()));
    }
    return rows;
}

class Profile {
    constructor(data) {
        const {strings, taskNames} = data;
        this.isDiff = data.isDiff;
        this.knowsNoise = data.knowsNoise;
        this.unit = data.unit;
        this.tasks = readRows(data.tasks, next => ({
            process: taskNames[next()],
            thread: taskNames[next()],
        }));
        this.functions = readRows(data.functions, next => ({
            name: strings[next()],
            binary: strings[next()],
            kind: next(),
            isInKernel: Boolean(next()),
            hasChanged: Boolean(next()),
        }));
        this.frames = readRows(data.frames, next => ({
            func: next(),
            file: strings[next()],
            line: next(),
            isInlined: Boolean(next()),
        }));
        this.functionOfFrame = Uint32Array.from(this.frames, frame => frame.func);
        this.readStacks(data);
    }

    readStacks({stacks, stackCount, stepCount}) {
        const reader = new NumberReader(stacks);
        this.stackCount = stackCount;
        this.steps = new Uint32Array(stepCount);
        this.starts = new Uint32Array(stackCount + 1);
        this.weights = new Float64Array(stackCount);
        this.baseWeights = new Float64Array(stackCount);
        let end = 0;
        for (let stack = 0; stack < stackCount; stack++) {
            const previous = stack ? this.starts[stack - 1] : 0;
            for (let i = 0, shared = reader.next(); i < shared; i++) {
                this.steps[end++] = this.steps[previous + i];
            }
            for (let left = reader.next(); left > 0; left--) {
                this.steps[end++] = reader.next();
            }
            this.starts[stack + 1] = end;
            this.weights[stack] = reader.next();
            this.baseWeights[stack] = this.isDiff ? reader.next() : 0;
        }
    }

    depthOf(stack) {
        return this.starts[stack + 1] - this.starts[stack] - 1;
    }

    taskOf(stack) {
        return this.tasks[this.steps[this.starts[stack + 1] - 1]];
    }

    // `depth` counts from the root, or from the leaf if `isInverted`.
    frameAt(stack, depth, isInverted) {
        return this.steps[isInverted
            ? this.starts[stack + 1] - 2 - depth
            : this.starts[stack] + depth];
    }

    // Whether any of the stack's functions is marked.
    hasAny(stack, marks) {
        for (let step = this.starts[stack]; step < this.starts[stack + 1] - 1; step++) {
            if (marks[this.functionOfFrame[this.steps[step]]]) {
                return true;
            }
        }
        return false;
    }
}
