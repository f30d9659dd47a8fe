"use strict";
// The table of URLs. Crawled text reaches the page only as text nodes, and as links only if it is http or https.
const PAGE_SIZE = 20;
const [URL_, STATE, REASON, TITLE, STATUS, DEPTH, INLINKS, PRIORITY, CRAWLER] = Array(9).keys();
const $ = id => document.getElementById(id);
const { strings, rows, lists, states, host, crawlers } = JSON.parse($("table-data").textContent);
const ORDERS = {
  "Priority": null,
  "Most inlinks": (a, b) => b[INLINKS] - a[INLINKS],
  "Fewest inlinks": (a, b) => a[INLINKS] - b[INLINKS],
  "Deepest": (a, b) => (b[DEPTH] ?? -1) - (a[DEPTH] ?? -1),
  "URL": (a, b) => (strings[a[URL_]] > strings[b[URL_]]) - (strings[a[URL_]] < strings[b[URL_]]),
};
const SOURCES = {
  seed: "It was given as a seed.", submitted: "It was submitted by hand.", views: "It was named in imported views.",
  link: "By a link on ", sitemap: "In the sitemap ", redirect: "By a redirect from ",
  canonical: "As the canonical that is declared on ", "robots.txt": "At the usual place for a sitemap, or through ",
};

const once = make => { let made; return () => made ??= make(); };
const stories = once(() => JSON.parse($("story-data").textContent));
const lowered = once(() => strings.map(text => text.toLowerCase()));
const placeOf = once(() => new Map(rows.map((row, place) => [`${row[CRAWLER]} ${row[URL_]}`, place])));
const number = value => value?.toLocaleString("en") ?? "–";
const moment = seconds => `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
const isWeb = url => /^https?:\/\//.test(url);
let matches = [], first = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) made.append(child);
  return made;
}

function short(url) {
  const at = url.indexOf("://");
  const path = host && url.startsWith(host, at) ? url.slice(at + host.length - 1) : url;
  return path === "/" ? "/ (home)" : path;
}

function stateOf(row) {
  const [name, colour] = states[strings[row[STATE]]];
  return element("span", { className: `key ${colour}` }, name);
}

function opener(place) {
  const label = short(strings[rows[place][URL_]]);
  return element("button", { className: "url", onclick: () => tell(place) }, label.length > 500 ? `${label.slice(0, 500)}…` : label);
}

// Each match is a row's place, and what the chosen list says of it.
function members(name) {
  const list = lists[name];
  return list ? list.rows.map((place, at) => [place, list.details[at]]) : rows.map((_, place) => [place, 0]);
}

function searchWords() {
  let typed = $("search").value;
  try { typed = typed.replace(/(%[89a-f][0-9a-f])+/gi, decodeURIComponent); } catch { /* it is searched for as typed */ }
  return typed.toLowerCase().split(/\s+/).filter(Boolean);
}

function filter() {
  const state = $("state").value, words = searchWords(), order = ORDERS[$("order").value];
  const texts = words.length ? lowered() : [];
  matches = members($("list").value).filter(([place, detail]) => {
    const row = rows[place];
    return (!state || strings[row[STATE]] === state)
      && words.every(word => [row[URL_], row[TITLE], row[REASON], detail].some(text => texts[text].includes(word)));
  });
  if (order) matches.sort(([a], [b]) => order(rows[a], rows[b]));
  show(0);
}

function show(from) {
  first = from;
  const some = matches.slice(first, first + PAGE_SIZE), name = $("list").value, list = lists[name];
  $("table").tBodies[0].replaceChildren(...some.map(([place, detail]) => {
    const row = rows[place];
    const figures = { Status: row[STATUS] === 0 ? "none" : row[STATUS], Depth: row[DEPTH], Inlinks: number(row[INLINKS]), Priority: row[PRIORITY]?.toFixed(2) };
    const said = strings[detail] || (strings[row[REASON]] === `HTTP ${row[STATUS]}` ? "" : strings[row[REASON]]);
    return element("tr", {},
      element("td", {}, opener(place), row[TITLE] && element("p", {}, strings[row[TITLE]])),
      element("td", {}, stateOf(row), crawlers > 1 && element("p", {}, strings[row[CRAWLER]]), said && element("p", {}, said.slice(0, 800))),
      ...Object.entries(figures).map(([label, value]) => {
        const cell = element("td", {}, `${value ?? "–"}`);
        cell.dataset.name = label;
        return cell;
      }));
  }));
  const range = some.length ? `${number(first + 1)} to ${number(first + some.length)} of ${number(matches.length)}.` : "No URL matches.";
  const cut = list && list.total > list.rows.length
    ? ` This file holds ${number(list.rows.length)} of the list's ${number(list.total)}; googlebotlike report --list ${name} writes all.` : "";
  $("count").textContent = range + cut;
  // Not `disabled`, which would take the keyboard's focus away.
  $("previous").ariaDisabled = first === 0;
  $("next").ariaDisabled = first + PAGE_SIZE >= matches.length;
}

function tell(place) {
  const row = rows[place], url = strings[row[URL_]];
  const [referrers, source, referrer, inSitemap, fetches, ours, googles, declared, target, rendering, due, whyDue, tier, hostState] = stories()[place];
  const named = text => {
    const known = placeOf().get(`${row[CRAWLER]} ${text}`);
    return known === undefined ? element("span", { className: "url" }, short(strings[text])) : opener(known);
  };
  const findings = Object.values(lists).flatMap(list => {
    const at = list.rows.indexOf(place);
    return at < 0 ? [] : [[element("b", {}, list.title), list.details[at] && `: ${strings[list.details[at]]}`]];
  });
  const topics = { State: [[stateOf(row), row[REASON] && `: ${strings[row[REASON]]}`]], Title: [row[TITLE] && strings[row[TITLE]]], "Listed under": findings };
  if (fetches) Object.assign(topics, {
    Found: [
      [SOURCES[strings[source]] ?? (referrer ? "The spider requested it after " : "The spider requested it."), referrer && named(referrer)],
      row[DEPTH] !== null && `Click depth: ${row[DEPTH]}.`,
      inSitemap && "A sitemap lists it.",
    ],
    Directives: [(ours || googles) && `${strings[ours] || "Nothing"} for us; ${strings[googles] || "nothing"} for Googlebot.`],
    Priority: [`${row[PRIORITY].toFixed(2)}; an average page has 1.`],
    Fetches: fetches.length ? [...fetches].reverse().map(([at, status, milliseconds, size, result]) =>
      `${moment(at)}, ${status ? `HTTP ${status}, ${number(size)} bytes, ${number(milliseconds)} ms` : "no answer"}: ${strings[result]}`) : ["None yet."],
    Rendering: [strings[rendering]],
    Canonical: [declared && ["Declared: ", declared === row[URL_] ? "this URL" : named(declared)]],
    "Leads to": [target && [named(target)]],
    "Next visit": [due ? `${moment(due)}: ${strings[whyDue]}` : "No date is set.", tier && `Its tier is a visit every ${strings[tier]}.`],
    Host: [strings[hostState]],
  });
  const more = row[INLINKS] - referrers.length;
  topics[`Linking pages (${number(row[INLINKS])})`] = [
    ...referrers.map(text => [named(text)]),
    more && `and ${number(more)} more, which googlebotlike export --links writes.`,
    !row[INLINKS] && "No crawled page links to it.",
  ];
  $("story-url").replaceChildren(isWeb(url) ? element("a", { className: "url", href: url, rel: "noreferrer nofollow" }, url) : url);
  $("story").querySelector("dl").replaceChildren(...Object.entries(topics).flatMap(([label, lines]) => {
    const said = element("dd", {});
    for (const line of lines) if (line) said.append(element("p", {}, ...[line].flat()));
    return said.firstChild ? [element("dt", {}, label), said] : [];
  }));
  if (!$("story").open) $("story").showModal();
  $("close").focus();
}

function csvCell(value) {
  const text = `${value ?? ""}`;
  const inert = typeof value === "string" && /^(\s*[=+\-@＝＋－＠]|[\t\r])/.test(text) ? `'${text}` : text;
  return /[",\n\r]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

// Where a fault is mended in links, each page to edit gets a line.
function save(name, chosen) {
  const byLink = lists[name]?.links;
  const lines = [["url", "state", "detail", "title", "status", "depth", "inlinks", "priority", ...byLink ? ["linked_from"] : []]];
  for (const [place, detail] of chosen) {
    const row = rows[place];
    const cells = [...[row[URL_], row[STATE], detail || row[REASON], row[TITLE]].map(text => strings[text]), ...row.slice(STATUS, CRAWLER)];
    if (!byLink) { lines.push(cells); continue; }
    const pages = stories()[place][0].map(text => strings[text]), more = row[INLINKS] - pages.length;
    if (more) pages.push(`and ${more} more: googlebotlike report --list ${name}`);
    for (const page of pages.length ? pages : [""]) lines.push([...cells, page]);
  }
  // The byte order mark tells Excel that this is UTF-8.
  const text = `\ufeff${lines.map(cells => cells.map(csvCell).join(",")).join("\r\n")}\r\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: `${name || "urls"}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function jumpTo(name, state) {
  $("list").value = name;
  $("state").value = state;
  $("search").value = "";
  filter();
  $("urls").scrollIntoView();
  $(name ? "list" : "state").focus({ preventScroll: true });
}

function turn(button, step) {
  if (button.ariaDisabled === "true") return;
  show(first + step);
  button.scrollIntoView({ block: "nearest" });
}

$("list").append(new Option("All URLs", ""), ...Object.entries(lists).map(([name, list]) => new Option(`${list.title} (${number(list.total)})`, name)));
$("state").append(new Option("Any", ""), ...Object.entries(states).map(([state, [name]]) => new Option(name, state)));
$("order").append(...Object.keys(ORDERS).map(name => new Option(name)));
for (const id of ["search", "list", "state", "order"]) $(id).oninput = filter;
$("previous").onclick = event => turn(event.target, -PAGE_SIZE);
$("next").onclick = event => turn(event.target, PAGE_SIZE);
$("save").onclick = () => save($("list").value, matches);
$("close").onclick = () => $("story").close();
for (const button of document.querySelectorAll("[data-show], [data-state], [data-save]")) {
  const { show: name = "", state = "", save: saved } = button.dataset;
  button.hidden = Boolean(name) && !lists[name];
  button.onclick = () => saved ? save(saved, members(saved)) : jumpTo(name, state);
}
addEventListener("hashchange", () => { const target = $(location.hash.slice(1)); if (target?.tagName === "DETAILS") target.open = true; });
document.body.classList.add("ready");
filter();
