// The profile, unpacked from what page_data.c wrote.
//
// Texts are JSON. Numbers are LEB128, deflated and in base 64, in the order in which they are read
// here. A stack is how many frames to drop from the one before, how many to add, and those frames.
//
// The stacks become a tree of calls, which is kept in arrays. A call is one frame under one chain
// of callers. Call 0 is the root, and the calls under a call follow it, up to `ends[call]`.
/* global DecompressionStream */
/* exported Profile, KIND, NEW, BASE */
"use strict";

const KIND = {named: 0, unnamed: 1, lost: 2, truncated: 3};
// The sides of a comparison. A lone profile is the new one.
const NEW = 0;
const BASE = 1;

async function inflate(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) {
        bytes[i] = text.charCodeAt(i);
    }
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate-raw"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

class NumberReader {
    constructor(bytes) {
        this.bytes = bytes;
        this.position = 0;
    }

    next() {
        let byte = this.bytes[this.position++];
        let number = byte & 127;
        for (let scale = 128; byte & 128; scale *= 128) {
            byte = this.bytes[this.position++];
            number += (byte & 127) * scale;
        }
        return number;
    }

    fill(column) {
        for (let i = 0; i < column.length; i++) {
            column[i] = this.next();
        }
        return column;
    }

    rows(readRow) {
        return Array.from({length: this.next()}, () => readRow(() => this.next()));
    }
}

class Profile {
    static async load(data) {
        return new Profile(data, new NumberReader(await inflate(data.numbers)));
    }

    constructor({isDiff, types, chosenType, time, labels, strings}, reader) {
        Object.assign(this, {isDiff, types, time, chosenType: types[chosenType]});
        this.tasks = reader.rows(next => ({
            process: labels[next()], pid: labels[next()],
            thread: labels[next()], tid: labels[next()],
            state: labels[next()],
        }));
        this.readCode(reader, strings);
        this.readSamples(reader, this.readCalls(reader));
    }

    readCode(reader, strings) {
        this.functions = reader.rows(next => ({
            name: strings[next()],
            binary: strings[next()],
            file: strings[next()],
            kind: next(),
            isInKernel: Boolean(next()),
            // What perfport found for the whole profiles, in the chosen type.
            isSelfSignificant: Boolean(next()),
            isTotalSignificant: Boolean(next()),
            failsGate: Boolean(next()),
        }));
        this.frames = reader.rows(next => ({
            func: next(),
            file: strings[next()],
            line: next(),
            isInlined: Boolean(next()),
        }));
        [...this.functions].sort((a, b) => (a.name > b.name) - (a.name < b.name))
            .forEach((func, rank) => func.rank = rank);
    }

    // Returns each stack's innermost call.
    readCalls(reader) {
        const leaves = new Uint32Array(reader.next());
        const count = this.callCount = reader.next() + 1;
        const [parents, ends, frameOf, funcOf] = [0, 0, 0, 0].map(() => new Uint32Array(count));
        const funcOfFrame = Uint32Array.from(this.frames, frame => frame.func);
        let [call, next] = [0, 1];
        ends.fill(count);
        for (let stack = 0; stack < leaves.length; stack++) {
            for (let dropped = reader.next(); dropped > 0; dropped--) {
                ends[call] = next;
                call = parents[call];
            }
            for (let added = reader.next(); added > 0; added--) {
                parents[next] = call;
                call = next++;
                frameOf[call] = reader.next();
                funcOf[call] = funcOfFrame[frameOf[call]];
            }
            leaves[stack] = call;
        }
        Object.assign(this, {parents, ends, frameOf, funcOf});
        return leaves;
    }

    readSamples(reader, leaves) {
        const count = reader.next();
        const calls = new Uint32Array(count);
        for (let i = 0, stack = 0; i < count; i++) {
            stack += reader.next();
            calls[i] = leaves[stack];
        }
        const [tasks, intervals, sides] = [0, 0, 0].map(() => new Uint32Array(count));
        reader.fill(tasks);
        reader.fill(this.isDiff ? sides : intervals);
        this.samples = {count, calls, tasks, intervals, sides};
        for (const type of this.types) {
            type.weights = reader.fill(new Float64Array(count));
            type.counts = this.isDiff ? reader.fill(new Float64Array(count)) : null;
        }
    }

    // The calls of a function that are under no other call of it.
    outermostCalls(func) {
        const {funcOf, ends} = this;
        const calls = [];
        for (let call = funcOf.indexOf(func, 1); call > 0;) {
            calls.push(call);
            call = funcOf.indexOf(func, ends[call]);
        }
        return Uint32Array.from(calls);
    }

    // For each call, the first one that is reached through the same functions, whatever the lines.
    firstAlike() {
        if (this.alike) {
            return this.alike;
        }
        const {callCount, parents, funcOf} = this;
        const alike = this.alike = new Uint32Array(callCount);
        const bits = Math.ceil(Math.log2(2 * callCount));
        const slots = new Uint32Array(2 ** bits);
        for (let call = 1; call < callCount; call++) {
            const [parent, func] = [alike[parents[call]], funcOf[call]];
            let slot = Math.imul(Math.imul(parent, 0x85ebca6b) ^ func, 0x9e3779b1) >>> 32 - bits;
            while (slots[slot] &&
                   (funcOf[slots[slot]] !== func || alike[parents[slots[slot]]] !== parent)) {
                slot = (slot + 1) % slots.length;
            }
            alike[call] = slots[slot] = slots[slot] || call;
        }
        return alike;
    }
}
