// Fitting a function's name into a box.
/* exported fitName, hashOf */
"use strict";

const LONGEST_NAME_PARSED = 4000;
// A shorter end, such as Go's "func1", says too little while there is room for more.
const FEWEST_LETTERS = 7;
const LEAST_ROOM = 3;
// What follows the name proper: qualifiers, compilers' suffixes, and a script's file.
const TRAILERS = [
    /( \[clone [^\]]{1,40}\])+$/, /( const| volatile| &&?)+$/, /::h[0-9a-f]{16}$/,
    /(\.(isra|constprop|part|cold|llvm|lto_priv)(\.\d+)?)+$/, /[ :](file:\/\/)?\/\S{1,300}$/,
];

// FNV-1a.
function hashOf(text) {
    let hash = 0x811c9dc5;
    for (let i = 0; i < text.length; i++) {
        hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
    }
    return hash >>> 0;
}

// Without template arguments and parameters. A bracket opens those only directly after a name, so
// Go's (*T).Method and Rust's <T as U>::method stay. A name that does not balance stays whole.
function withoutArguments(name) {
    let [kept, depth] = ["", 0];
    for (const piece of name.match(/operator(\(\)|[<>=-]+)|->|[<(>)]|[^]/g) || []) {
        if ((piece === "<" || piece === "(") && (depth || /[\w)<>=\]]/.test(kept.slice(-1)))) {
            depth++;
        } else if (depth) {
            depth -= piece === ">" || piece === ")";
        } else {
            kept += piece;
        }
    }
    return depth ? name : kept;
}

function briefName(name) {
    if (name.length > LONGEST_NAME_PARSED) {
        return name;
    }
    return withoutArguments(TRAILERS.reduce((rest, trailer) => rest.replace(trailer, ""), name)) ||
        name;
}

// The longest end of the name that fits and starts at a scope, as in "…Lexer::next"; or "".
function wholeScopesOf(name, room) {
    if (name.length <= room) {
        return name;
    }
    const end = room > 1 && /[./:]([^:].*)$/.exec(name.slice(-room));
    return end ? `…${end[1]}` : "";
}

// The name and its marks in `room` characters. What tells functions apart is the end of the name
// proper, so the arguments go first, then the outer scopes, then the marks, and then more letters.
function fitName(func, marks, room) {
    if (func.name.length + marks.length <= room) {
        return func.name + marks;
    }
    const brief = func.briefName = func.briefName || briefName(func.name);
    const [marked, unmarked] = [room - marks.length, room].map(size => wholeScopesOf(brief, size));
    if (marked.length >= Math.min(brief.length, FEWEST_LETTERS)) {
        return marked + marks;
    }
    if (unmarked.length >= Math.min(brief.length, FEWEST_LETTERS, room)) {
        return unmarked;
    }
    return room > LEAST_ROOM ? `…${brief.slice(1 - room)}` : "";
}
