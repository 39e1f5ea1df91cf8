// Writes, parses, sorts, sums and compresses orders. gate.py edits this text, and runs it again.
const zlib = require('zlib');

const ROWS = 2000;
let seed = 1;
let sink = 0;

function writeRows() {
    return Array.from({length: ROWS}, () => {
        seed = seed * 48271 % 2147483647;
        return JSON.stringify({customer: `Customer${seed % 500}`, price: seed % 900000 / 100});
    });
}

function parseRow(row) {
    const order = JSON.parse(row);
    order.customer = order.customer.toLowerCase();
    return order;
}

function rank(prices) {
    for (let i = 0; i < prices.length; i++) {
        let dearer = 0;
        for (let j = 0; j < prices.length; j++)
            dearer += prices[j] > prices[i];
        sink += dearer * i;
    }
}

function archive(rows) {
    sink += zlib.deflateSync(rows.join('\n'), {level: 1}).length;
}

// AUDIT

function processBatch() {
    const rows = writeRows();
    const orders = rows.map(row => parseRow(row));
    orders.sort((a, b) => a.customer < b.customer ? -1 : a.customer > b.customer ? 1 : 0);
    rank(Float64Array.from(orders.slice(0, ROWS * 6 / 10), order => order.price));
    archive(rows);
}

for (let batch = Number(process.argv[2]); batch > 0; batch--)
    processBatch();
process.exitCode = sink ? 0 : 1;
