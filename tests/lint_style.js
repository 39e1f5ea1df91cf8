// Checks a style sheet's syntax, and each declaration against the CSS grammar.
/* eslint-env node */
"use strict";

const fs = require("fs");
const css = require("css-tree");

const path = process.argv[2];

function complain(line, message) {
    console.error(`${path}:${line}: ${message}`);
    process.exitCode = 1;
}

const text = fs.readFileSync(path, "utf8");
const sheet = css.parse(text, {
    positions: true,
    onParseError: error => complain(error.line, error.message),
});

css.walk(sheet, {
    visit: "Declaration",
    enter({property, value, loc}) {
        if (property.startsWith("--")) {
            return;
        }
        const variables = css.generate(value).match(/--[\w-]+/g) || [];
        for (const variable of variables.filter(name => !text.includes(`${name}:`))) {
            complain(loc.start.line, `${variable} is never set`);
        }
        // A value with a variable in it has no grammar until the page runs.
        const error = variables.length
            ? css.lexer.checkPropertyName(property)
            : css.lexer.matchProperty(property, value).error;
        if (error) {
            complain(loc.start.line, error.message);
        }
    },
});
