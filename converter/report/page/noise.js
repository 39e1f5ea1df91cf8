// Telling a change in a share from sampling noise. A filter makes a new comparison, so the page
// needs the method of converter/diff/noise.c too. A test holds the two to the same verdicts.
/* exported proportionOf, pValueOf, cutoffFor, couldSeeDoubling */
"use strict";

const FALSE_ALARM_RATE = 0.01;
const LARGEST_EXACT_VARIANCE = 1e4;
const MOST_TRIALS = 1e10;
const NEGLIGIBLE = 1e-12;
const REFERENCE_SHARE = 0.1;

// The hits and trials that are as uncertain as a weighted share. `part` and `whole` each have a
// weight, and the sum of their samples' squared weights.
function proportionOf(part, whole) {
    if (!whole.weight) {
        return {hits: 0, trials: 0};
    }
    const share = part.weight / whole.weight;
    const variance = ((1 - share) ** 2 * part.squares +
                      share ** 2 * (whole.squares - part.squares)) / whole.weight ** 2;
    const trials = Math.round(Math.min(whole.weight ** 2 / whole.squares, MOST_TRIALS,
        variance > 0 && share < 1 ? share * (1 - share) / variance : Infinity));
    return {hits: Math.round(share * trials), trials};
}

// Stirling's series, which is exact enough from 16 up.
function logFactorial(n) {
    if (n < 16) {
        return n < 2 ? 0 : Math.log(n) + logFactorial(n - 1);
    }
    return n * Math.log(n) - n + Math.log(2 * Math.PI * n) / 2 +
        1 / (12 * n) - 1 / (360 * n ** 3) + 1 / (1260 * n ** 5);
}

function logChoose(n, k) {
    return logFactorial(n) - logFactorial(k) - logFactorial(n - k);
}

// By its continued fraction. That is rough near zero, but no verdict turns on such a value.
function erfc(x) {
    let denominator = x;
    for (let term = 60; term > 0; term--) {
        denominator = x + term / 2 / denominator;
    }
    return Math.min(1, Math.exp(-x * x) / Math.sqrt(Math.PI) / denominator);
}

function hypergeometricTail(high, low) {
    let sum = 0;
    for (let term = 1, moved = 0; term > sum * NEGLIGIBLE; moved++) {
        sum += term;
        term *= (high.trials - high.hits - moved) * (low.hits - moved) /
            ((high.hits + moved + 1) * (low.trials - low.hits + moved + 1));
    }
    return sum * Math.exp(logChoose(high.trials, high.hits) + logChoose(low.trials, low.hits) -
                          logChoose(high.trials + low.trials, high.hits + low.hits));
}

function pValueOf(a, b) {
    const [trials, hits] = [a.trials + b.trials, a.hits + b.hits];
    if (a.trials < 1 || b.trials < 1 || hits < 1 || hits >= trials) {
        return 1;
    }
    const excess = a.hits - a.trials * hits / trials;
    const variance = a.trials * b.trials * (hits / trials) * (1 - hits / trials) / (trials - 1);
    if (variance > LARGEST_EXACT_VARIANCE) {
        return Math.abs(excess) < 1 ? 1 : erfc((Math.abs(excess) - 0.5) / Math.sqrt(2 * variance));
    }
    return Math.min(1, 2 * (excess > 0 ? hypergeometricTail(a, b) : hypergeometricTail(b, a)));
}

// Holm's correction: of these tests, those with a p-value up to the result count.
function cutoffFor(pValues) {
    const sorted = Float64Array.from(pValues).sort();
    let passed = 0;
    while (passed < sorted.length &&
           sorted[passed] <= FALSE_ALARM_RATE / (sorted.length - passed)) {
        passed++;
    }
    return passed ? sorted[passed - 1] : 0;
}

// Whether it would count if a function at 10% doubled.
function couldSeeDoubling(baseWhole, newWhole, testCount) {
    const at = (share, whole) => {
        const {trials} = proportionOf(whole, whole);
        return {hits: Math.round(share * trials), trials};
    };
    return pValueOf(at(REFERENCE_SHARE, baseWhole), at(2 * REFERENCE_SHARE, newWhole)) <=
        FALSE_ALARM_RATE / Math.max(testCount, 1);
}
