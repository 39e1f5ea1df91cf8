// The page's state, which is kept after the # of its address. perfport-page(7) lists the keys.
/* exported Address */
"use strict";

class Address {
    // `onChange` is called after every change, whether by `set`, by Back or by typing an address.
    constructor(onChange) {
        this.onChange = onChange;
        this.read();
        addEventListener("popstate", () => {
            this.read();
            onChange();
        });
    }

    read() {
        this.values = new URLSearchParams(location.hash.slice(1));
        this.gesture = null;
    }

    // Null if it is not set.
    get(key) {
        return this.values.get(key);
    }

    // A null value removes its key. Changes in a row with the same `gesture`, such as the letters
    // of a search, make one step for Back.
    set(changes, gesture = null) {
        const before = this.values.toString();
        for (const [key, value] of Object.entries(changes)) {
            if (value === null) {
                this.values.delete(key);
            } else {
                this.values.set(key, value);
            }
        }
        if (this.values.toString() !== before) {
            this.record(gesture && gesture === this.gesture ? "replaceState" : "pushState");
            this.gesture = gesture;
        }
        this.onChange();
    }

    record(method) {
        try {
            history[method](null, "", `#${this.values}`);
        } catch (refusal) {
            // A sandboxed frame may have no history, and browsers limit how fast it can change. The
            // page works without.
        }
    }
}
