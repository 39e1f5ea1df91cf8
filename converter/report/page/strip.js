// The weight over time, and choosing a range of it. A range is [first, end) of the intervals.
/* global amount, element, hideTooltip, hsl, prepareCanvas, readPalette, showTooltip */
/* exported TimeStrip */
"use strict";

const AXIS_HEIGHT = 14;
const AXIS_FONT = "10px system-ui, sans-serif";
const LEAST_TICK_DISTANCE = 70;

class TimeStrip {
    // `onChoose` gets a range, or null for all the time; and whether a key moved it by a step.
    constructor(time, onChoose) {
        Object.assign(this, {time, onChoose, range: null, anchor: null, sums: null});
        this.box = element("time");
        this.box.hidden = time.count < 2;
        const on = (type, listener) => this.box.addEventListener(type, listener);
        on("pointerdown", event => event.button || this.grab(event));
        on("pointermove", event => this.drag(event));
        on("pointerup", () => this.release());
        on("pointercancel", () => this.show(this.selection, this.keeps));
        on("pointerleave", hideTooltip);
        this.keys = new Map([
            ["ArrowLeft", event => this.step(-1, event.shiftKey)],
            ["ArrowRight", event => this.step(1, event.shiftKey)],
            ["Escape", () => onChoose(null)],
        ]);
        new ResizeObserver(() => this.sums && this.draw()).observe(this.box);
    }

    secondsAt(interval) {
        return (this.time.start + interval * this.time.step) / 1e9;
    }

    // Seconds since the first sample, as in "1.5,2".
    format(range) {
        return range && range.map(interval => this.secondsAt(interval)).join(",");
    }

    parse(text) {
        const {start, step, count} = this.time;
        const [first, end] = (text || "").split(",").map(seconds =>
            Math.max(0, Math.min(count, Math.round((parseFloat(seconds) * 1e9 - start) / step))));
        return first < end ? [first, end] : null;
    }

    describe([first, end]) {
        return `${this.secondsAt(first)} s to ${this.secondsAt(end)} s`;
    }

    // `keeps` picks the stacks that match a search, or is null.
    show(selection, keeps) {
        if (this.box.hidden) {
            return;
        }
        if (selection !== this.selection || keeps !== this.keeps) {
            this.sums = selection.byInterval(null);
            this.matched = keeps ? selection.byInterval(keeps) : [];
        }
        Object.assign(this, {selection, keeps, range: selection.range, anchor: null});
        this.draw();
    }

    intervalAt({clientX}) {
        const {left, width} = this.box.getBoundingClientRect();
        const {count} = this.time;
        return Math.max(0, Math.min(count - 1, Math.floor((clientX - left) / width * count)));
    }

    grab(event) {
        this.box.setPointerCapture(event.pointerId);
        this.anchor = this.intervalAt(event);
        this.drag(event);
    }

    drag(event) {
        const at = this.intervalAt(event);
        let range = [at, at + 1];
        if (this.anchor !== null) {
            range = this.range = [Math.min(at, this.anchor), Math.max(at, this.anchor) + 1];
            this.draw();
        }
        const {type} = this.selection;
        const weight = this.sums.subarray(...range).reduce((sum, more) => sum + more, 0);
        const {top, bottom} = this.box.getBoundingClientRect();
        showTooltip([this.describe(range), `${amount(weight, type)} ${type.name}`],
            {x: event.clientX, top, bottom: bottom - AXIS_HEIGHT});
    }

    // A click chooses one interval, or if there is a range already, clears it.
    release() {
        if (this.anchor !== null) {
            const isClick = this.range[1] - this.range[0] === 1;
            this.anchor = null;
            this.onChoose(isClick && this.selection.range ? null : this.range);
        }
    }

    // Moves the range, or only its end.
    step(direction, movesEndAlone) {
        const {count} = this.time;
        const [first, end] = this.range || (direction > 0 ? [-1, 0] : [count, count + 1]);
        const range = [movesEndAlone && this.range ? first : first + direction, end + direction];
        if (range[0] >= 0 && range[0] < range[1] && range[1] <= count) {
            this.onChoose(range, true);
        }
    }

    drawAxis(context, palette, barWidth, y) {
        const {start, step, count} = this.time;
        const least = LEAST_TICK_DISTANCE / barWidth * step;
        const power = 10 ** Math.floor(Math.log10(least));
        const spacing = [1, 2, 5, 10].map(factor => factor * power).find(size => size >= least);
        Object.assign(context, {font: AXIS_FONT, fillStyle: palette.faint, textBaseline: "bottom"});
        for (let tick = 0; tick * spacing < count * step; tick++) {
            const nanos = (Math.ceil(start / spacing) + tick) * spacing;
            const [x, label] = [Math.round((nanos - start) / step * barWidth), `${nanos / 1e9} s`];
            if (x + 3 + context.measureText(label).width < count * barWidth) {
                context.fillRect(x, y, 1, 5);
                context.fillText(label, x + 3, y + AXIS_HEIGHT);
            }
        }
    }

    draw() {
        const {clientWidth, clientHeight} = this.box;
        const context = prepareCanvas(this.box.firstElementChild, clientWidth, clientHeight);
        const [palette, floor] = [readPalette(), clientHeight - AXIS_HEIGHT];
        const barWidth = clientWidth / this.time.count;
        const edge = interval => Math.round(interval * barWidth);
        const [first, end] = this.range || [0, this.time.count];
        const most = Math.max(...this.sums);
        const drawBars = (sums, colour) => sums.forEach((sum, i) => {
            context.fillStyle = hsl(colour, i >= first && i < end ? 1 : 0.3);
            context.fillRect(edge(i), floor, edge(i + 1) - edge(i),
                sum && -Math.max(1, sum / most * (floor - 2)));
        });
        drawBars(this.sums, palette.user);
        drawBars(this.matched, palette.tick);
        context.fillStyle = palette.rule;
        context.fillRect(0, floor, clientWidth, 1);
        this.drawAxis(context, palette, barWidth, floor);
        if (this.range) {
            context.strokeStyle = palette.ink;
            context.strokeRect(edge(first) + 0.5, 0.5, edge(end) - edge(first) - 1, floor);
        }
    }
}
