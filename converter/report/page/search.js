// Which functions a query matches.
/* exported Search */
"use strict";

const PATTERN_PATIENCE_MS = 2000;
// Brackets, dots and stars alone are no sign of a pattern: names are full of them.
const SIGN_OF_PATTERN = /[\^$|\\]|[.\])][*+?{]|\w[+?{]/;

// The body of a worker. A pattern can take years, and only a worker can be stopped.
function servePatterns() {
    let names = null;
    self.onmessage = ({data}) => {
        names = data.names || names;
        self.postMessage("started");
        const {pattern} = data;
        // One that matches the empty text, as "operator|" does, was not meant as a pattern.
        const isMeant = !pattern.test("");
        self.postMessage(Uint8Array.from(names, name => isMeant && pattern.test(name)));
    };
}

function patternFor(query, ignoresCase) {
    try {
        return SIGN_OF_PATTERN.test(query) ? new RegExp(query, ignoresCase ? "i" : "") : null;
    } catch (notAPattern) {
        return null;
    }
}

class Search {
    // `result` is null without a query and while a pattern runs; `onLateResult` is called when that
    // ends. Otherwise it has `marks`, with 1 for each function that matches, and a `remark`.
    constructor(functions, onLateResult) {
        Object.assign(this, {onLateResult, query: "", result: null, worker: null, isBusy: false});
        this.names = functions.map(func => func.name);
    }

    // Text comes first: a query is a pattern only if no name contains it.
    ask(query) {
        if (query === this.query) {
            return;
        }
        if (this.isBusy) {
            this.dismissWorker();
        }
        const last = this.result;
        Object.assign(this, {query, result: null});
        if (!query) {
            return;
        }
        const ignoresCase = query === query.toLowerCase();
        this.smallNames = this.smallNames || this.names.map(name => name.toLowerCase());
        const names = ignoresCase ? this.smallNames : this.names;
        const marks = Uint8Array.from(names, name => name.includes(query));
        const pattern = marks.includes(1) ? null : patternFor(query, ignoresCase);
        if (pattern) {
            this.startPattern(pattern);
        } else {
            // The last letters of a word seldom change anything, and then nothing is redone.
            const isSame = last && last.marks.every((mark, func) => mark === marks[func]);
            this.result = {marks: isSame ? last.marks : marks, remark: ""};
        }
    }

    startPattern(pattern) {
        const names = this.worker ? null : this.names;
        this.script = this.script || URL.createObjectURL(new Blob([`(${servePatterns})()`]));
        this.worker = this.worker || new Worker(this.script);
        this.isBusy = true;
        this.worker.onerror = () => this.giveUp("pattern cannot be run here");
        this.worker.onmessage = ({data}) => {
            if (data === "started") {
                this.timer =
                    setTimeout(() => this.giveUp("pattern is too slow"), PATTERN_PATIENCE_MS);
            } else {
                this.finish(data, "as a pattern");
            }
        };
        this.worker.postMessage({names, pattern});
    }

    giveUp(remark) {
        this.dismissWorker();
        this.finish(new Uint8Array(this.names.length), remark);
    }

    finish(marks, remark) {
        clearTimeout(this.timer);
        Object.assign(this, {isBusy: false, result: {marks, remark}});
        this.onLateResult();
    }

    dismissWorker() {
        clearTimeout(this.timer);
        this.worker.onmessage = this.worker.onerror = null;
        this.worker.terminate();
        Object.assign(this, {worker: null, isBusy: false});
    }
}
