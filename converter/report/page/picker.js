// A menu of a label's values, such as processes: grouped by name, heaviest first, with a search.
/* global element, make, percent, plural */
/* exported Picker */
"use strict";

const MOST_CHOICES_SHOWN = 200;

function titleOf(name, number) {
    return [name, number && `(${number})`].filter(Boolean).join(" ") || "(none)";
}

class Picker {
    // `keys` are those of a task's name and of its number, if it has one. `inner` are the keys that
    // a choice here clears. `onChoose` gets the new values by key.
    constructor(title, keys, inner, onChoose) {
        Object.assign(this, {keys, inner, onChoose, noun: title.toLowerCase(), opened: new Set()});
        this.button = make("button", {type: "button", ariaHasPopup: "true", ariaExpanded: "false",
            onclick: () => this.setOpen(this.popup.hidden)});
        this.query = make("input", {type: "search", placeholder: "Name or number",
            spellcheck: false, autocomplete: "off", ariaLabel: `Find a ${this.noun}`,
            oninput: () => this.fill()});
        this.list = make("div", {className: "choices"});
        this.popup = make("div", {className: "popup", hidden: true}, this.query, this.list);
        this.box = make("div", {id: keys[0], className: "picker"},
            make("label", {}, make("span", {}, `${title} `), this.button), this.popup);
        element("pickers").append(this.box);
        this.box.addEventListener("keydown", event => this.press(event));
        for (const type of ["pointerdown", "focusin"]) {
            document.addEventListener(type, ({target}) =>
                this.box.contains(target) || this.setOpen(false));
        }
    }

    show(selection) {
        const [name, number] = this.keys.map(key => selection.labels[key]);
        const isChosen = name !== null || Boolean(number);
        this.selection = selection;
        this.button.replaceChildren(isChosen ? titleOf(name, number) : "all");
        this.button.classList.toggle("chosen", isChosen);
        this.box.hidden =
            !isChosen && !selection.profile.tasks.some(task => this.keys.some(key => task[key]));
        this.setOpen(false);
    }

    // Shares are of the time range, and in a comparison the larger of the two sides'.
    findGroups() {
        const {selection, keys} = this;
        const sides = selection.sides.map((_, side) => selection.byTask(side));
        const wholes = sides.map(sums => sums.reduce((sum, weight) => sum + weight, 0));
        const entryIn = (map, key) => map.get(key) ||
            map.set(key, {key, shares: sides.map(() => 0), members: new Map()}).get(key);
        const groups = new Map();
        selection.profile.tasks.forEach((task, id) => {
            if (sides.some(sums => sums[id]) && selection.keeps(task, [...keys, ...this.inner])) {
                const group = entryIn(groups, task[keys[0]]);
                for (const {shares} of [group, entryIn(group.members, task[keys[1]] || "")]) {
                    sides.forEach((sums, side) => shares[side] += sums[id] / wholes[side] || 0);
                }
            }
        });
        const sorted = map => [...map.values()]
            .map(({key, shares, members}) =>
                ({key, share: Math.max(...shares), members: sorted(members)}))
            .sort((a, b) => b.share - a.share);
        return sorted(groups);
    }

    setOpen(isOpen) {
        this.popup.hidden = !isOpen;
        this.button.ariaExpanded = String(isOpen);
        if (isOpen) {
            this.groups = this.findGroups();
            this.query.value = "";
            this.fill();
            this.popup.style.left = "0";
            const overflow = this.popup.getBoundingClientRect().right - innerWidth + 8;
            this.popup.style.left = `${-Math.max(0, overflow)}px`;
            this.query.focus();
        }
    }

    makeChoice(values, title, note, share) {
        const changes = {};
        [...this.keys, ...this.inner].forEach((key, i) =>
            changes[key] = i < Math.min(values.length, this.keys.length) ? values[i] : null);
        const onclick = () => {
            this.setOpen(false);
            this.button.focus();
            this.onChoose(changes);
        };
        return make("button", {type: "button", className: "choice", title, onclick},
            make("span", {}, title), make("small", {}, note), make("span", {}, share));
    }

    toggle(name) {
        if (!this.opened.delete(name)) {
            this.opened.add(name);
        }
        this.fill();
        [...this.list.children].find(row => row.group === name).lastChild.focus();
    }

    makeRow({group: {key: name, share, members}, member, isOpen}) {
        if (member) {
            return make("div", {className: "member"}, this.makeChoice([name, member.key],
                titleOf(name, member.key), "", percent(member.share)));
        }
        if (members.length === 1) {
            return make("div", {},
                this.makeChoice([name], titleOf(name, members[0].key), "", percent(share)));
        }
        return make("div", {group: name, isOpen},
            make("button", {type: "button", className: "twist", tabIndex: -1,
                ariaLabel: `List each ${this.noun}`, ariaExpanded: String(isOpen),
                onclick: () => this.toggle(name)}, isOpen ? "▾" : "▸"),
            this.makeChoice([name], titleOf(name), plural(members.length, this.noun),
                percent(share)));
    }

    // A query that finds only some of a group, as a number does, lists just those.
    fill() {
        const query = this.query.value.toLowerCase();
        const rows = this.groups.flatMap(group => {
            const found = group.members.filter(member =>
                titleOf(group.key, member.key).toLowerCase().includes(query));
            const isOpen = found.length > 1 && this.opened.has(group.key);
            const members = found.map(member => ({group, member}));
            return found.length < group.members.length ? members
                : [{group, isOpen}, ...(isOpen ? members : [])];
        });
        const more = rows.length - MOST_CHOICES_SHOWN;
        this.list.replaceChildren(
            ...(query ? [] : [make("div", {}, this.makeChoice([], "all", "", ""))]),
            ...rows.slice(0, MOST_CHOICES_SHOWN).map(row => this.makeRow(row)),
            make("p", {}, more > 0 ? `${more} more; type to find them` : rows[0] ? "" : "None"));
    }

    press(event) {
        if (this.popup.hidden) {
            return;
        }
        const {key, target} = event;
        const stops = [this.query, ...this.list.querySelectorAll(".choice")];
        const row = target.parentElement;
        const next = stops[stops.indexOf(target) + (key === "ArrowUp" ? -1 : 1)] || target;
        event.stopPropagation();
        if (key === "ArrowDown" || key === "ArrowUp") {
            next.focus();
        } else if (key === "Enter" && target === this.query) {
            next.click();
        } else if (row.group !== undefined && key === (row.isOpen ? "ArrowLeft" : "ArrowRight")) {
            this.toggle(row.group);
        } else if (key === "Escape") {
            this.setOpen(false);
            this.button.focus();
        } else {
            return;
        }
        event.preventDefault();
    }
}
