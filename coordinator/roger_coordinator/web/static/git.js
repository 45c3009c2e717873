// What a result's daemon found in git. No model wrote it, so it stands apart from the body.

import { h } from "./dom.js";
import { faint } from "./parts.js";
import { count } from "./words.js";

/** @param {string[]} names @param {number} total @param {string} [tone] */
function fileList(names, total, tone) {
  const more = total > names.length && h("li", {}, faint(`and ${total - names.length} more`));
  return [
    names.map((name) => h("li", { class: tone }, h("code", {}, name), tone && " is outside the task's claims")),
    more,
  ];
}

/** @param {string} text */
function warning(text) {
  return h("span", { class: "warning" }, text);
}

/** @param {GitFacts} git */
export function gitFacts(git) {
  const { branch, commit, pushed, dirty, changed, changedOutside = 0, files = [], outsideClaims = [], broughtIn } = git;
  const summary = [
    branch && h("code", {}, branch),
    commit && h("code", { title: commit }, commit.slice(0, 8)),
    pushed !== undefined && (pushed ? "pushed" : warning("not pushed")),
    dirty && warning("uncommitted changes"),
    changed !== undefined && `${count(changed, "file")} changed`,
    changedOutside > 0 && warning(`${changedOutside} outside its claims`),
    broughtIn ? `${broughtIn} more brought in` : null,
  ].flatMap((fact) => (fact ? h("span", {}, fact) : []));
  const line = [h("span", { class: "tag", title: "Read from git by the sender's daemon" }, "git"), summary];
  const names = [fileList(outsideClaims, changedOutside, "warning"), fileList(files, (changed ?? 0) - changedOutside)];
  return h(
    "div",
    { class: "git" },
    changed ? h("details", {}, h("summary", {}, line), h("ul", {}, names)) : h("p", {}, line),
    git.note && h("p", { class: "faint" }, git.note),
  );
}
